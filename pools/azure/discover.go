package azure

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/ebb-autoscaler/ebb/pools"
)

// discover finds every pool, without its machines.
func (b *backend) discover(ctx context.Context) ([]*group, error) {
	if b.onAKS() {
		agentPools, err := b.api.agentPools(ctx)
		if err != nil {
			return nil, err
		}
		return b.groupsOf(ctx, agentPools...)
	}
	sets, err := b.api.scaleSets(ctx, b.config.ResourceGroup)
	if err != nil {
		return nil, err
	}
	var groups []*group
	for _, set := range sets {
		if b.owns(set) {
			groups = append(groups, b.plainGroup(set))
		}
	}
	return groups, nil
}

func (b *backend) reportUnmatchedNames(groups []*group) {
	if len(groups) == 0 && !b.onAKS() {
		b.config.Logger.Info("No scale set has the cluster's tag", "resourceGroup", b.config.ResourceGroup, "tag", clusterTag+"="+b.config.ClusterTag)
	}
	for id := range b.config.Autoscale {
		if !slices.ContainsFunc(groups, func(g *group) bool { return g.id == id }) {
			b.config.Logger.Info("A pool that is to be autoscaled is not among the cluster's", "pool", id)
		}
	}
}

// find reads one pool, without its machines.
func (b *backend) find(ctx context.Context, id pools.ID) (*group, error) {
	unknown := fmt.Errorf("%w %q", pools.ErrUnknownPool, id)
	if id == "" {
		return nil, unknown
	}
	g, err := b.lookUp(ctx, string(id))
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil, fmt.Errorf("%w: %w", unknown, err)
	case err != nil:
		return nil, err
	// Azure finds a name in any case, but a pool has one ID.
	case g.id != id || g.agentPool == nil && !b.owns(g.sets[0]):
		return nil, unknown
	}
	return g, nil
}

func (b *backend) lookUp(ctx context.Context, name string) (*group, error) {
	if !b.onAKS() {
		set, err := b.api.scaleSet(ctx, b.config.ResourceGroup, name)
		if err != nil {
			return nil, err
		}
		return b.plainGroup(set), nil
	}
	pool, err := b.api.agentPool(ctx, name)
	if err != nil {
		return nil, err
	}
	groups, err := b.groupsOf(ctx, *pool)
	if err != nil {
		return nil, err
	}
	return groups[0], nil
}

func (b *backend) owns(set scaleSet) bool {
	return set.tags.get(clusterTag) == b.config.ClusterTag
}

func (b *backend) plainGroup(set scaleSet) *group {
	g := &group{id: pools.ID(set.name), sets: []scaleSet{set}, resourceGroup: set.resourceGroup}
	g.management = g.manage(b.config.Autoscale[g.id])
	return g
}

// groupsOf pairs agent pools with their scale sets.
func (b *backend) groupsOf(ctx context.Context, agentPools ...agentPool) ([]*group, error) {
	resourceGroup, err := b.nodeResourceGroup.Get(struct{}{}, func() (string, error) { return b.api.nodeResourceGroup(ctx) })
	if err != nil {
		return nil, err
	}
	sets, err := b.api.scaleSets(ctx, resourceGroup)
	if err != nil {
		return nil, err
	}
	setsOf := map[string][]scaleSet{}
	for _, set := range sets {
		setsOf[set.tags.agentPool()] = append(setsOf[set.tags.agentPool()], set)
	}
	groups := make([]*group, len(agentPools))
	for i, pool := range agentPools {
		g := &group{id: pools.ID(pool.name), agentPool: &pool, sets: setsOf[pool.name], resourceGroup: resourceGroup}
		g.management = g.manage(b.config.Autoscale[g.id])
		groups[i] = g
	}
	return groups, nil
}

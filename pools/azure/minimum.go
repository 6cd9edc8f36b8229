package azure

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"github.com/ebb-autoscaler/ebb/pools"
)

// SetMinimum changes the minCount of a pool that AKS autoscales, or else the
// pool's min tag. AKS adds machines to a pool that it finds below its minCount.
func (b *backend) SetMinimum(ctx context.Context, id pools.ID, size int) error {
	return b.change(ctx, id, func(g *group) (*pendingWrite, error) {
		if err := g.checkMinimum(size); err != nil || size == g.minSize {
			return nil, err
		}
		started, err := b.storeMinimum(ctx, g, size)
		return &pendingWrite{operation: started}, err
	})
}

func (g *group) checkMinimum(size int) error {
	if g.agentPool != nil && g.agentPool.hasFailed() && g.minimumStore != storedNowhere {
		return fmt.Errorf("the last operation on %s ended as %s, and a change would run it again: mend the pool with az aks nodepool update",
			g, g.agentPool.ProvisioningState)
	}
	if err := g.pool().CheckMinimum(size); err != nil {
		return err
	}
	if lowest := g.lowestMinimum(); size < lowest && size < g.minSize {
		return fmt.Errorf("%w: %s is a system pool, which needs %d nodes", pools.ErrOutOfBounds, g, lowest)
	}
	return nil
}

func (b *backend) storeMinimum(ctx context.Context, g *group, size int) (operation, error) {
	own := g.ownTags()
	changed := tags{own.spelling(minimumTag): strconv.Itoa(size)}
	if g.agentPool == nil {
		return b.api.mergeTags(ctx, g.sets[0], changed)
	}
	if err := g.checkIdle(); err != nil {
		return nil, err
	}
	// The PUT carries the count too, and an autoscaler changes the scale set without touching the pool's ETag.
	if count, target := g.agentPool.Count, g.targetSize(); count != target && (count != g.capacity() || g.count(machine.isDeleting) > 0) {
		return nil, fmt.Errorf("AKS counts %d machines in %s and its scale set %d, so a change now could resize it", count, g, target)
	}
	if g.minimumStore == storedInMinCount {
		return setAgentPoolProperty(ctx, b.api, g.agentPool, "minCount", size)
	}
	merged := maps.Clone(own)
	maps.Copy(merged, changed)
	return setAgentPoolProperty(ctx, b.api, g.agentPool, "tags", merged)
}

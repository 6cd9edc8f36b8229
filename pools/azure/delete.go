package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// DeleteNodes deletes the nodes' machines by name, and Azure lowers the pool's
// size by as many. It passes over a machine that is going or gone, and deletes
// none if one is foreign or the pool would fall below its minimum.
func (b *backend) DeleteNodes(ctx context.Context, id pools.ID, nodes []pools.Node) error {
	if err := kit.CheckNamed(id, nodes); err != nil {
		return err
	}
	return b.change(ctx, id, func(g *group) (*pendingWrite, error) {
		selected, err := b.selectMachines(ctx, g, nodes)
		if err != nil {
			return nil, err
		}
		return b.remove(ctx, g, selected)
	})
}

// remove deletes machines. For placeholders, it withdraws whatever capacity is left of their request.
func (b *backend) remove(ctx context.Context, g *group, selected []machine) (write *pendingWrite, err error) {
	existing := slices.DeleteFunc(slices.Clone(selected), machine.isPlaceholder)
	if len(existing) > 0 {
		write, err = b.deleteMachines(ctx, g, existing)
	} else if spare := min(len(selected), g.spareCapacity()); spare > 0 {
		write, err = b.resize(ctx, g, -spare)
	}
	if err == nil {
		b.memoryOf(g.id).dropPlaceholders(selected)
	}
	return write, err
}

// selectMachines matches by providerID, because the autoscaler makes up the
// name of a machine that has not registered.
func (b *backend) selectMachines(ctx context.Context, g *group, nodes []pools.Node) (selected []machine, _ error) {
	members := make(map[machineKey]machine, len(g.machines))
	for _, member := range g.machines {
		members[member.key()] = member
	}
	for _, node := range nodes {
		switch member, listed := members[keyOf(node.ProviderID)]; {
		case !listed:
			if err := b.checkGone(ctx, g, node); err != nil {
				return nil, err
			}
		case member.ID != node.ProviderID:
			// This is how the autoscaler would ask for a working node that it took for unregistered.
			return nil, fmt.Errorf("%w: %s lists the machine %q as %q", pools.ErrInvalid, g, node.ProviderID, member.ID)
		case !member.isDeleting() && !slices.Contains(selected, member):
			selected = append(selected, member)
		}
	}
	return selected, nil
}

// checkGone tells a machine that the pool has lost from one that was never its own.
func (b *backend) checkGone(ctx context.Context, g *group, node pools.Node) error {
	set, key := g.sets[0], string(keyOf(node.ProviderID))
	if strings.HasPrefix(key, string(keyOf(providerID(set.id+"/virtualMachines/")))) {
		return nil
	}
	// The ID of a flexible set's machine does not name the set.
	resource, err := arm.ParseResourceID(strings.TrimPrefix(key, providerIDScheme))
	if err == nil && set.flexible && strings.EqualFold(resource.ResourceType.String(), "Microsoft.Compute/virtualMachines") &&
		strings.EqualFold(resource.SubscriptionID, b.config.Subscription) && strings.EqualFold(resource.ResourceGroupName, set.resourceGroup) {
		if exists, err := b.api.virtualMachineExists(ctx, set.resourceGroup, resource.Name); !exists {
			return err
		}
	}
	return fmt.Errorf("%w: node %q is not in %s: its providerID is %q", pools.ErrInvalid, node.Name, g, node.ProviderID)
}

func (b *backend) deleteMachines(ctx context.Context, g *group, doomed []machine) (_ *pendingWrite, err error) {
	if err := g.checkDeletion(doomed); err != nil {
		return nil, err
	}
	write := &pendingWrite{delta: -len(doomed), deleted: doomed}
	names := make([]string, len(doomed))
	for i, member := range doomed {
		if names[i] = member.instanceID(); g.agentPool != nil {
			names[i] = member.computerName
		}
		if names[i] == "" {
			return nil, fmt.Errorf("instance %s of %s has no computer name yet, which AKS needs to delete it", member.instanceID(), g)
		}
	}
	if g.agentPool != nil {
		write.operation, err = b.api.deleteMachines(ctx, g.agentPool.name, names)
	} else {
		write.operation, err = b.api.deleteInstances(ctx, g.sets[0], names)
	}
	return write, err
}

func (g *group) checkDeletion(doomed []machine) error {
	if err := g.checkIdle(); err != nil {
		return err
	}
	if i := slices.IndexFunc(doomed, func(m machine) bool { return m.protected }); i >= 0 {
		return fmt.Errorf("%w: instance %s of %s has scale-in protection", pools.ErrUnsupported, doomed[i].instanceID(), g)
	}
	floor := g.minSize
	if g.scaling == pools.Fixed {
		floor = g.lowestMinimum()
	}
	// No minimum keeps a failed launch, which would otherwise hold its place for ever.
	if !slices.ContainsFunc(doomed, func(m machine) bool { return m.Error == nil }) {
		return nil
	}
	return kit.CheckShrink(g.id, g.targetSize(), len(doomed), floor)
}

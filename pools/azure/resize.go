package azure

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb-autoscaler/ebb/pools"
)

// IncreaseSize asks for delta more machines.
func (b *backend) IncreaseSize(ctx context.Context, id pools.ID, delta int) error {
	return b.change(ctx, id, func(g *group) (*pendingWrite, error) {
		if err := g.pool().CheckIncrease(delta); err != nil {
			return nil, err
		}
		return b.resize(ctx, g, delta)
	})
}

// DecreaseTargetSize withdraws requests for which Azure had no room, or has no
// machine yet. It refuses for one that is being created: given a smaller
// capacity, Azure chooses for itself which machine goes.
func (b *backend) DecreaseTargetSize(ctx context.Context, id pools.ID, delta int) error {
	return b.change(ctx, id, func(g *group) (*pendingWrite, error) {
		if err := g.pool().CheckDecrease(delta); err != nil {
			return nil, err
		}
		unplaced := slices.DeleteFunc(slices.Clone(g.machines), func(m machine) bool {
			return !m.placeholder && (m.Error == nil || !m.Error.OutOfResources)
		})
		switch {
		case -delta <= len(unplaced):
			return b.remove(ctx, g, unplaced[:-delta])
		case -delta <= g.spareCapacity():
			return b.resize(ctx, g, delta)
		}
		return nil, fmt.Errorf("%w: withdrawing %d requests from %s would let Azure choose a machine to delete", pools.ErrOutOfBounds, -delta, g)
	})
}

// spareCapacity is how far the capacity can fall without costing a machine. It
// counts those being deleted, since the capacity may yet fall for them.
func (g *group) spareCapacity() int {
	return max(g.capacity()-g.count(func(m machine) bool { return !m.placeholder }), 0)
}

// resize starts from Azure's capacity, not from the target. While a deletion
// has not lowered it yet, the target plus delta could be a smaller capacity.
func (b *backend) resize(ctx context.Context, g *group, delta int) (_ *pendingWrite, err error) {
	if g.scaling == pools.CloudAutoscaled {
		return nil, fmt.Errorf("%w: the AKS autoscaler resizes %s", pools.ErrUnsupported, g)
	}
	write := &pendingWrite{delta: delta, capacity: g.capacity() + delta, wanted: g.targetSize() + delta}
	if g.agentPool == nil {
		write.operation, err = b.api.setCapacity(ctx, g.sets[0], write.capacity)
		return write, err
	}
	if err := g.checkIdle(); err != nil {
		return nil, err
	}
	write.operation, err = setAgentPoolProperty(ctx, b.api, g.agentPool, "count", write.capacity)
	return write, err
}

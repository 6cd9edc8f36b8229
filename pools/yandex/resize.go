package yandex

import (
	"context"
	"fmt"
	"time"

	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"

	"github.com/ebb-autoscaler/ebb/pools"
)

// readsWhileWaiting is how often a write reads a group again within [backendConfig.Patience].
const readsWhileWaiting = 6

// IncreaseSize raises the size of a fixed_scale group.
func (b *backend) IncreaseSize(ctx context.Context, id pools.ID, delta int) error {
	defer b.writing.Lock(id)()
	g, err := b.readForResize(ctx, id)
	if err != nil {
		return err
	}
	if err := b.describe(g).CheckIncrease(delta); err != nil {
		return err
	}
	size := g.target() + delta
	if size == g.size() && g.hasStaleSize() {
		// Setting the size to what it is may start nothing.
		if err := b.setSize(ctx, id, g.liveTarget()); err != nil {
			return err
		}
		if _, err := b.await(ctx, id, func(g *group) bool { return g.spec.GetStatus() == k8s.NodeGroup_RUNNING }); err != nil {
			return err
		}
	}
	return b.setSize(ctx, id, size)
}

// DecreaseTargetSize lowers the size of a fixed_scale group, never below its live machines.
func (b *backend) DecreaseTargetSize(ctx context.Context, id pools.ID, delta int) error {
	defer b.writing.Lock(id)()
	g, err := b.readForResize(ctx, id)
	if err != nil {
		return err
	}
	if err := b.describe(g).CheckDecrease(delta); err != nil {
		return err
	}
	if g.spansZones() {
		return fmt.Errorf("%w: node group %s spans several zones, and the cloud might meet a lower size by deleting a running machine", pools.ErrUnsupported, id)
	}
	return b.setSize(ctx, id, g.target()+delta)
}

func (b *backend) readForResize(ctx context.Context, id pools.ID) (*group, error) {
	// A size set before a deletion has lowered the target would be lowered again.
	g, err := b.await(ctx, id, func(g *group) bool { return !g.isDeletionUnderway() })
	switch {
	case err != nil:
		return nil, err
	case g.scaling == scaledByCloud:
		return nil, fmt.Errorf("%w: Yandex's own autoscaler sets the size of node group %s", pools.ErrUnsupported, id)
	case g.halt() != "":
		return nil, fmt.Errorf("node group %s cannot be resized, because %s", id, g.halt())
	case g.isDeletionUnderway():
		return nil, fmt.Errorf("node group %s cannot be resized until its target shows an earlier deletion", id)
	}
	return g, nil
}

// await reads a group until it meets a condition or patience runs out. Either
// way it returns the last read.
func (b *backend) await(ctx context.Context, id pools.ID, met func(*group) bool) (*group, error) {
	deadline := time.Now().Add(b.config.Patience)
	for {
		g, err := b.readGroup(ctx, id)
		if err != nil || met(g) || time.Now().After(deadline) {
			return g, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(b.config.Patience / readsWhileWaiting):
		}
	}
}

func (b *backend) setSize(ctx context.Context, id pools.ID, size int) error {
	return b.update(ctx, id, update{size: &size})
}

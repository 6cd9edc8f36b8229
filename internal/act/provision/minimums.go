package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/pools"
)

// AdjustMinimum keeps a pool's minimum as low as its leaving nodes need and no
// lower. The record changes first, and the back end follows it.
func (p *Pools) AdjustMinimum(ctx context.Context, v *decide.View, pool *decide.Pool) (bool, error) {
	lowering := pool.Stored.Lowering
	touchesBackend := lowering != nil && lowering.TouchesBackend()
	switch foreign := lowering.IsForeign(pool.MinSize); {
	case touchesBackend && !pool.MinimumLowerable:
		// Ebb has no back end, or that cannot read the pool's limits just now. The original must outlast both.
		return false, nil
	case foreign && !touchesBackend && pool.Reported != nil:
		return true, p.storeLowering(ctx, pool.Name, lowering, nil)
	case foreign:
		return p.yieldMinimum(ctx, v, pool, lowering)
	}
	next := p.nextLowering(v, pool)
	if next == nil && touchesBackend {
		// The record holds the only copy of the original, so a stale read must not erase it.
		if actual, err := p.readMinimum(ctx, pool); err != nil || actual != pool.MinSize {
			return true, err
		}
	}
	if !ptr.Equal(next, lowering) {
		return true, p.storeLowering(ctx, pool.Name, lowering, next)
	}
	if next == nil || next.Requested == pool.MinSize {
		delete(p.refusals, pool.Name)
		return false, nil
	}
	if !pool.MinimumLowerable || next.Requested < pool.MinSize && !isShielded(v, pool) {
		return false, nil
	}
	return p.requestMinimum(ctx, v, pool, next.Requested)
}

func (p *Pools) nextLowering(v *decide.View, pool *decide.Pool) *state.Lowering {
	stored, refused := pool.Stored, p.unheard.Has(pool.Name)
	// A minimum that went up under a node that is being deleted would fail that deletion.
	if v.State.Disconnected.Restores(pool.Name) && !pool.HasClaims() {
		return stored.Lowering.Restore(pool.PoolFacts, refused, v.Now)
	}
	return stored.Lowering.Next(pool.Sizes(), pool.Departures(), state.Leeway{
		MayLower:        v.Settings.LowerMinimums && v.State.Disconnected == nil,
		MayLowerBackend: pool.MinimumLowerable && !stored.LoweringBarred.IsActive(v.Now),
		Refused:         refused,
	}, v.Now)
}

func (p *Pools) requestMinimum(ctx context.Context, v *decide.View, pool *decide.Pool, size int) (bool, error) {
	id, asked := pools.ID(pool.Name), request{pool.Name, size}
	if !p.asked.Due(asked, backendRetry, v.Now) {
		return false, nil
	}
	callCtx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	err := p.backend.SetMinimum(callCtx, id, size)
	if p.refusals[pool.Name] = err; !pools.IsRefusal(err) {
		p.unheard.Delete(pool.Name)
	}
	if errors.Is(err, pools.ErrDenied) && size < pool.MinSize {
		// The bar is an obstacle, which puts the nodes that wait for this minimum back in service.
		bar := state.Bar(pool.Advice.MinimumDenied(err), v.Now)
		err = errors.Join(err, p.editPool(ctx, pool.Name, func(stored *state.Pool) { stored.LoweringBarred = bar }))
	}
	if err != nil {
		return false, fmt.Errorf("setting the minimum of pool %s to %d: %w", pool.Name, size, err)
	}
	// Most back ends show it at once. The pause is for asking a slow one again.
	if fresh, err := p.backend.Pool(id); err == nil && fresh.MinSize == size {
		delete(p.asked, asked)
	}
	return true, nil
}

// storeLowering changes the record only from the one that was read, since `ebb disconnect` writes it too.
func (p *Pools) storeLowering(ctx context.Context, pool string, before, after *state.Lowering) error {
	var current bool
	err := p.UpdateState(ctx, func(s *state.State) {
		if current = ptr.Equal(s.Pools[pool].Lowering, before); current {
			s.EditPool(pool, func(stored *state.Pool) { stored.Lowering = after })
		}
	})
	if err != nil || !current {
		return err
	}
	if before == nil || before.Lowest == before.Highest {
		p.unheard.Insert(pool) // Any request on record now is new.
	}
	p.recordMinimum(pool, before, after)
	return nil
}

func (p *Pools) recordMinimum(pool string, before, after *state.Lowering) {
	switch {
	case after != nil && (before == nil || after.Floor < before.Floor):
		p.Journal.Record(ebbv1.Event{Kind: ebbv1.EventMinimumLowered, Pool: pool, Message: fmt.Sprintf("Minimum lowered to %d. The original is %d.", after.Floor, after.Original())})
	case after != nil && after.Floor > before.Floor:
		p.Journal.Record(ebbv1.Event{Kind: ebbv1.EventMinimumRestored, Pool: pool, Message: fmt.Sprintf("Minimum raised back to %d.", after.Floor)})
	case after == nil && before.Floor < before.Original():
		p.Journal.Record(ebbv1.Event{Kind: ebbv1.EventMinimumRestored, Pool: pool, Message: "The minimum is the operator's own again."})
	}
}

// yieldMinimum accepts a minimum that someone else has set, instead of fighting over it.
func (p *Pools) yieldMinimum(ctx context.Context, v *decide.View, pool *decide.Pool, lowering *state.Lowering) (bool, error) {
	// Here too, only a fresh read may erase the record.
	if !p.asked.Due(request{pool.Name, reread}, time.Second, v.Now) {
		return false, nil
	}
	actual, err := p.readMinimum(ctx, pool)
	if err != nil || !lowering.IsForeign(actual) {
		return true, err
	}
	cause := fmt.Sprintf("Someone changed the minimum from Ebb's %d to %d.", lowering.Applied, actual)
	putBack := actual > lowering.Applied && lowering.Applied < lowering.BackendOriginal
	if putBack {
		cause += " " + cmp.Or(pool.Advice.KeepMinimum, "If that was Terraform, add the pool's minimum to ignore_changes.")
	}
	err = p.editPool(ctx, pool.Name, func(stored *state.Pool) {
		if stored.Lowering = nil; putBack {
			stored.LoweringBarred = state.Bar(cause, v.Now)
		}
	})
	if err == nil {
		p.Journal.Record(ebbv1.Event{Kind: ebbv1.EventMinimumRestored, Pool: pool.Name, Message: cause})
	}
	return true, err
}

func (p *Pools) readMinimum(ctx context.Context, pool *decide.Pool) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	if err := pools.ErrorFor(pools.ID(pool.Name), p.backend.Refresh(ctx)); err != nil {
		return 0, err
	}
	fresh, err := p.backend.Pool(pools.ID(pool.Name))
	return fresh.MinSize, err
}

// RestoreMinimums takes each minimum that the operator agreed to one step towards
// its original. With no back end it takes only those that exist in Ebb's answers alone.
func (p *Pools) RestoreMinimums(ctx context.Context, v *decide.View) (changed bool, err error) {
	for name, stored := range v.State.Pools {
		var (
			moved   bool
			poolErr error
		)
		pool := v.Pool(name)
		switch agreed := v.State.Disconnected.Restores(name); {
		case stored.Lowering == nil || pool.HasClaims():
		case agreed && !stored.Lowering.TouchesBackend():
			moved, poolErr = true, p.storeLowering(ctx, name, stored.Lowering, nil)
		case pool != nil && p.backend != nil && (agreed || stored.Lowering.IsForeign(pool.MinSize)):
			// Of a minimum that someone else has set, only the record goes.
			moved, poolErr = p.AdjustMinimum(ctx, v, pool)
		}
		changed, err = changed || moved && poolErr == nil, errors.Join(err, poolErr)
	}
	return changed, err
}

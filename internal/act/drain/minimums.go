package drain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/pools"
)

func sizesOf(view *planner.View, pool state.PoolFacts) state.Sizes {
	return state.Sizes{Backend: pool.MinSize, Configured: view.Settings.Pool(pool.Name).MinSize, Target: pool.TargetSize}
}

func departuresOf(view *planner.View, pool state.PoolFacts) state.Departures {
	nodes := state.Departures{Staying: len(pool.Nodes)}
	for _, claimed := range view.Claims() {
		if claim := claimed.Claim; claimed.Pool == pool.Name && claim != nil && claim.By == marks.NodeOptimization &&
			(claim.Step == marks.HandingOver || claim.Step == marks.HandedOver) {
			nodes.Leaving++
			nodes.Staying--
		}
	}
	return nodes
}

// minimumHasGivenWay reports whether all of a pool's leaving nodes could be deleted now.
func minimumHasGivenWay(view *planner.View, name string) bool {
	pool, _ := view.Pool(name)
	nodes := departuresOf(view, pool)
	return view.State.Pools[name].Lowering.HandedOverMinimum(sizesOf(view, pool)) <= max(nodes.Staying, pool.TargetSize-nodes.Leaving)
}

// adjustMinimum keeps a pool's minimum as low as its leaving nodes need and no
// lower. The record changes first, and the back end follows it.
func (d *Drainer) adjustMinimum(ctx context.Context, view *planner.View, pool state.PoolFacts) (bool, error) {
	lowering := view.State.Pools[pool.Name].Lowering
	touchesBackend := lowering != nil && lowering.TouchesBackend()
	switch foreign := lowering.IsForeign(pool.MinSize); {
	case touchesBackend && !pool.MinimumLowerable:
		// Ebb has no back end, or that cannot read the pool's limits just now. The original must outlast both.
		return false, nil
	case foreign && !touchesBackend && pool.Reported != nil:
		return true, d.storeLowering(ctx, pool.Name, lowering, nil)
	case foreign:
		return d.yieldMinimum(ctx, view, pool, lowering)
	}
	next := d.nextLowering(view, pool)
	if next == nil && touchesBackend {
		// The record holds the only copy of the original, so a stale read must not erase it.
		if actual, err := d.readMinimum(ctx, pool); err != nil || actual != pool.MinSize {
			return true, err
		}
	}
	if !ptr.Equal(next, lowering) {
		return true, d.storeLowering(ctx, pool.Name, lowering, next)
	}
	if next == nil || next.Requested == pool.MinSize {
		delete(d.minimumErrors, pool.Name)
		return false, nil
	}
	if !pool.MinimumLowerable || next.Requested < pool.MinSize && !isShielded(view, pool) {
		return false, nil
	}
	return d.requestMinimum(ctx, view, pool.Name, next.Requested)
}

func (d *Drainer) nextLowering(view *planner.View, pool state.PoolFacts) *state.Lowering {
	stored, refused := view.State.Pools[pool.Name], d.unheard.Has(pool.Name)
	// A minimum that went up under a node that is being deleted would fail that deletion.
	if view.State.Disconnected.Restores(pool.Name) && !hasClaims(view, pool.Name) {
		return stored.Lowering.Restore(pool, refused, view.Now)
	}
	return stored.Lowering.Next(sizesOf(view, pool), departuresOf(view, pool), state.Leeway{
		MayLower:        view.Settings.LowerMinimums && view.State.Disconnected == nil,
		MayLowerBackend: pool.MinimumLowerable && !stored.LoweringBarred.IsActive(view.Now),
		Refused:         refused,
	}, view.Now)
}

func hasClaims(view *planner.View, pool string) bool {
	return slices.ContainsFunc(view.Claims(), func(c planner.Claimed) bool { return c.Claim != nil && c.Pool == pool })
}

func (d *Drainer) requestMinimum(ctx context.Context, view *planner.View, pool string, size int) (bool, error) {
	request := timer{name: "minimum " + pool + " " + strconv.Itoa(size)}
	if !d.timers.due(request, backendRetry, view.Now) {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(d.onBehalfOf(ctx, view, pool), backendTimeout)
	defer cancel()
	err := d.Backend.SetMinimum(ctx, pools.ID(pool), size)
	if !pools.IsRefusal(err) {
		d.unheard.Delete(pool)
	}
	if d.minimumErrors[pool] = err; err != nil {
		return false, fmt.Errorf("setting the minimum of pool %s to %d: %w", pool, size, err)
	}
	// Most back ends show it at once. The pause is for asking a slow one again.
	if fresh, err := d.Backend.Pool(pools.ID(pool)); err == nil && fresh.MinSize == size {
		delete(d.timers, request)
	}
	return true, nil
}

// onBehalfOf makes a change of minimum part of the drain that waits for it, if one does.
func (d *Drainer) onBehalfOf(ctx context.Context, view *planner.View, pool string) context.Context {
	for _, claimed := range view.Claims() {
		if claimed.Pool == pool && claimed.Claim != nil && claimed.Claim.Step == marks.HandingOver {
			return d.InDrain(ctx, claimed)
		}
	}
	return ctx
}

// storeLowering changes the record only from the one that was read, since `ebb disconnect` writes it too.
func (d *Drainer) storeLowering(ctx context.Context, pool string, before, after *state.Lowering) error {
	var current bool
	err := d.UpdateState(ctx, func(s *state.State) {
		if current = ptr.Equal(s.Pools[pool].Lowering, before); current {
			s.EditPool(pool, func(p *state.Pool) { p.Lowering = after })
		}
	})
	if err != nil || !current {
		return err
	}
	if before == nil || before.Lowest == before.Highest {
		d.unheard.Insert(pool) // Any request on record now is new.
	}
	d.recordMinimum(pool, before, after)
	return nil
}

func (d *Drainer) recordMinimum(pool string, before, after *state.Lowering) {
	switch {
	case after != nil && (before == nil || after.Floor < before.Floor):
		d.Journal.Record(journal.Entry{Kind: journal.MinimumLowered, Pool: pool, Message: fmt.Sprintf("Minimum lowered to %d. The original is %d.", after.Floor, after.Original())})
	case after != nil && after.Floor > before.Floor:
		d.Journal.Record(journal.Entry{Kind: journal.MinimumRestored, Pool: pool, Message: fmt.Sprintf("Minimum raised back to %d.", after.Floor)})
	case after == nil && before.Floor < before.Original():
		d.Journal.Record(journal.Entry{Kind: journal.MinimumRestored, Pool: pool, Message: "The minimum is the operator's own again."})
	}
}

// yieldMinimum accepts a minimum that someone else has set, instead of fighting over it.
func (d *Drainer) yieldMinimum(ctx context.Context, view *planner.View, pool state.PoolFacts, lowering *state.Lowering) (bool, error) {
	// Here too, only a fresh read may erase the record.
	if !d.timers.due(timer{name: "confirm " + pool.Name}, time.Second, view.Now) {
		return false, nil
	}
	actual, err := d.readMinimum(ctx, pool)
	if err != nil || !lowering.IsForeign(actual) {
		return true, err
	}
	cause := fmt.Sprintf("Someone changed the minimum from Ebb's %d to %d.", lowering.Applied, actual)
	putBack := actual > lowering.Applied && lowering.Applied < lowering.BackendOriginal
	if putBack {
		cause += " " + cmp.Or(pool.Advice.KeepMinimum, "If that was Terraform, add the pool's minimum to ignore_changes.")
	}
	err = d.UpdateState(ctx, func(s *state.State) {
		s.EditPool(pool.Name, func(p *state.Pool) {
			if p.Lowering = nil; putBack {
				p.LoweringBarred = state.Bar(cause, view.Now)
			}
		})
	})
	if err == nil {
		d.Journal.Record(journal.Entry{Kind: journal.MinimumRestored, Pool: pool.Name, Message: cause})
	}
	return true, err
}

func (d *Drainer) readMinimum(ctx context.Context, pool state.PoolFacts) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	if err := pools.ErrorFor(pools.ID(pool.Name), d.Backend.Refresh(ctx)); err != nil {
		return 0, err
	}
	fresh, err := d.Backend.Pool(pools.ID(pool.Name))
	return fresh.MinSize, err
}

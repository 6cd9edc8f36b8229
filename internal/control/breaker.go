package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// inheritLeaving finds, in the event log, the nodes that the last leader had lately claimed. One may have gone while nobody led.
func (l *loop) inheritLeaving(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	log, err := journal.Read(ctx, l.config.Client, l.config.Namespace, journal.Filter{Since: time.Now().Add(-decide.BuyBackTime)})
	l.leaving = map[string]string{}
	for _, entry := range slices.Backward(log.Events) {
		switch {
		case entry.Kind == ebbv1.EventRemoved || entry.Kind == ebbv1.EventUndone && entry.Pod == "":
			delete(l.leaving, entry.Node)
		case entry.Kind == ebbv1.EventClaimed || entry.Kind == ebbv1.EventHandedOver:
			l.leaving[entry.Node] = entry.Pool
		}
	}
	for _, entry := range missedEnds(log.Actions, l.watcher.Snapshot(), l.leaving) {
		l.journal.Record(entry)
	}
	return err
}

// missedEnds closes the drains that ended while nobody led, but for the recent removals, which count towards the breaker.
func missedEnds(actions []ebbv1.Action, c *cluster.Cluster, recent map[string]string) (entries []ebbv1.Event) {
	for _, action := range actions {
		_, isRecent := recent[action.Node]
		switch node := c.Node(action.Node); {
		case action.Outcome != ebbv1.OutcomeInProgress:
		case node == nil && !isRecent:
			entries = append(entries, ebbv1.Event{Kind: ebbv1.EventRemoved, Node: action.Node, Pool: action.Pool, Message: "The node went while no Ebb was running."})
		case node != nil && !marks.IsClaimed(node) && !marks.HasTaint(node, marks.ClaimTaint):
			entries = append(entries, ebbv1.Event{Kind: ebbv1.EventUndone, Node: action.Node, Pool: action.Pool, Message: "Back in service. No Ebb recorded when or why."})
		}
	}
	return entries
}

// learn notes the claimed nodes that have gone, and the pools that grew again straight after.
func (l *loop) learn(ctx context.Context, view *decide.View) error {
	var errs []error
	for node, pool := range l.leaving {
		if view.Cluster.Node(node) != nil {
			continue
		}
		l.nextPlan = time.Time{}
		l.journal.Record(ebbv1.Event{Kind: ebbv1.EventRemoved, Node: node, Pool: pool, Message: "The node is gone."})
		errs = append(errs, l.client.UpdateState(ctx, func(s *state.State) {
			delete(s.BackOffs, node)
			s.EditPool(pool, func(p *state.Pool) { p.ExpiredHandOvers, p.LastRemoval = 0, view.Now })
		}))
	}
	l.leaving = map[string]string{}
	for _, claimed := range view.Claimed {
		if claimed.Claim != nil {
			l.leaving[claimed.Name] = claimed.Claim.Pool
		}
	}
	for _, pool := range view.Pools {
		if wasBoughtBack(view, pool) {
			errs = append(errs, l.countBuyBack(ctx, view, pool.Name))
		}
	}
	return errors.Join(errs...)
}

func wasBoughtBack(view *decide.View, pool *decide.Pool) bool {
	removed := view.State.Pools[pool.Name].LastRemoval
	return !removed.IsZero() && !view.State.Replacement.Awaits(pool.Name) && slices.ContainsFunc(pool.Members, func(n *decide.Node) bool {
		// Creation times have whole seconds.
		after := n.CreationTimestamp.Sub(removed.Truncate(time.Second))
		return after >= 0 && after < decide.BuyBackTime && !view.WasLaunched(n)
	})
}

// countBuyBack trips the breaker when removing a pool's nodes only makes work for the autoscaler.
func (l *loop) countBuyBack(ctx context.Context, view *decide.View, pool string) error {
	breaker := view.Settings.NodeOptimization.Breaker
	var pause *ebbv1.Pause
	err := l.client.UpdateState(ctx, func(s *state.State) {
		s.EditPool(pool, func(p *state.Pool) {
			if pause = nil; !p.LastRemoval.Equal(view.State.Pools[pool].LastRemoval) {
				return // It has been counted, or a later removal has taken its place.
			}
			p.LastRemoval = time.Time{}
			p.BuyBacks = slices.DeleteFunc(append(p.BuyBacks, view.Now), func(t time.Time) bool { return view.Now.Sub(t) > breaker.Window.Duration })
			if breaker.BuyBacks > 0 && len(p.BuyBacks) >= breaker.BuyBacks && p.Paused == nil {
				cause := fmt.Sprintf("a removed node was bought back %s within %s", text.Count(len(p.BuyBacks), "time"), text.Duration(breaker.Window.Duration))
				pause = &ebbv1.Pause{Since: view.Now, Cause: cause}
				p.Paused = pause
			}
		})
	})
	if err == nil && pause != nil {
		l.journal.Record(ebbv1.Event{Kind: ebbv1.EventPaused, Pool: pool, Message: "Paused, because " + pause.Cause + "."})
	}
	return err
}

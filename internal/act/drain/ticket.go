package drain

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// ticketFor returns nil if the pod's replacement is not to be steered.
func (w work) ticketFor(pod *corev1.Pod, to string) *state.Ticket {
	owner, owned := cluster.ControllerOf(pod)
	if !w.view.Steered || to == "" || !owned || holds.IsEbb(pod) {
		return nil
	}
	life := w.drainTimeout() + time.Duration(graceSeconds(pod, owner))*time.Second
	ticket := &state.Ticket{Replaces: pod.UID, Owner: owner, To: to, Expires: w.view.Now.Add(life).UTC()}
	if owner.GroupKind() == cluster.StatefulSetKind {
		ticket.Name = pod.Name
	}
	return ticket
}

// offer stores the ticket for the coming eviction, which may be nil. It reports
// false while a pod holds the last one, as that pod may still have the gate.
func (w work) offer(ctx context.Context, ticket *state.Ticket) (offered bool, err error) {
	if ticket == nil {
		return true, w.withdrawTicket(ctx, w.view, "")
	}
	err = w.UpdateState(ctx, func(s *state.State) {
		if offered = !s.Steering.Ticket.IsTaken(); offered {
			s.Steering.Ticket = ticket
		}
	})
	return offered && err == nil, err
}

// takeBackOffer is for an eviction that did not happen. The ticket would otherwise
// go to the replacement of a sibling, which was never checked against that node.
func (w work) takeBackOffer(ctx context.Context) error {
	if !w.view.Steered {
		return nil
	}
	return w.UpdateState(ctx, func(s *state.State) { s.Steering.Withdraw() })
}

// withdrawTicket takes back an open ticket. A miss says how its replacement got past it, or is empty.
func (d *Drainer) withdrawTicket(ctx context.Context, view *planner.View, miss string) error {
	if !view.State.Steering.Ticket.IsOpen() {
		return nil
	}
	return d.endTicket(ctx, view, miss, (*state.Steering).Withdraw)
}

// endTicket counts the miss, if there is one, only when end reports that the ticket was still as the view has it.
func (d *Drainer) endTicket(ctx context.Context, view *planner.View, miss string, end func(*state.Steering) bool) error {
	var (
		missed bool
		bar    *state.BackOff
	)
	err := d.UpdateState(ctx, func(s *state.State) {
		if missed = end(&s.Steering) && miss != ""; missed {
			s.Steering.NoteMiss(miss, view.Now)
		}
		bar = s.Steering.Barred
	})
	if err != nil || !missed {
		return err
	}
	d.Journal.Record(journal.Entry{Kind: journal.SteeringMissed, Message: miss})
	if bar.IsActive(view.Now) {
		d.Journal.Record(journal.Entry{
			Kind:    journal.SteeringStopped,
			Message: fmt.Sprintf("Replacements keep missing their planned nodes, so plans go by the scheduler's own scores until %s.", verdict.Time(bar.Until)),
		})
	}
	return nil
}

// isLive reports whether a drain is still making the move that the ticket is for.
func isLive(view *planner.View, ticket *state.Ticket) bool {
	return view.Now.Before(ticket.Expires) && slices.ContainsFunc(view.Claims(), func(c planner.Claimed) bool {
		return c.Claim != nil && c.Claim.Moving != nil && c.Claim.Moving.UID == ticket.Replaces
	})
}

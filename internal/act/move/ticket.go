package move

import (
	"cmp"
	"context"
	"fmt"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// offerTicket stores the ticket that the coming replacement takes, if it is to be steered.
func (m *Mover) offerTicket(ctx context.Context, v *decide.View, step lifecycle.MoveStep) error {
	move := step.Record
	switch {
	case move.Owner == nil:
		return nil
	case !step.Steered:
		return m.withdrawTicket(ctx, v, *move.Owner, "")
	}
	life := v.Settings.NodeOptimization.DrainTimeout.Duration + move.Grace()
	ticket := state.Ticket{Replaces: move.UID, Owner: *move.Owner, To: move.To, Expires: v.Now.Add(life).UTC()}
	if move.Owner.GroupKind() == cluster.StatefulSetKind {
		ticket.Name = move.Name
	}
	var offered bool
	if err := m.UpdateState(ctx, func(s *state.State) { offered = s.Steering.Offer(ticket) }); err != nil || offered {
		return err
	}
	return &Setback{Kind: TicketTaken, Cause: "An earlier replacement of its workload was still being steered."}
}

// takeBackTicket is for a step that did not happen. The ticket would otherwise
// go to the replacement of a sibling, which was never checked against that node.
func (m *Mover) takeBackTicket(ctx context.Context, v *decide.View, step lifecycle.MoveStep) error {
	if !step.Steered || step.Record.Owner == nil {
		return nil
	}
	// The ticket's two writes would wake the loop for another try at once.
	m.retryAt[step.Record.UID] = cmp.Or(m.retryAt[step.Record.UID], v.Now.Add(evictionRetry))
	return m.UpdateState(ctx, func(s *state.State) { s.Steering.Withdraw(*step.Record.Owner) })
}

// withdrawTicket takes back an owner's open ticket. A miss says how its replacement got past it, or is empty.
func (m *Mover) withdrawTicket(ctx context.Context, v *decide.View, owner cluster.Ref, miss string) error {
	if !v.State.Steering.TicketOf(owner).IsOpen() {
		return nil
	}
	return m.endTickets(ctx, v, ticketEnd{miss, func(s *state.Steering) bool { return s.Withdraw(owner) }})
}

// ticketEnd is one way for a ticket to end.
type ticketEnd struct {
	// miss says how the replacement went astray. It counts only if apply reports that the ticket was still as the view has it.
	miss  string
	apply func(*state.Steering) bool
}

func (m *Mover) endTickets(ctx context.Context, v *decide.View, ends ...ticketEnd) error {
	var (
		misses []string
		bar    *state.BackOff
	)
	err := m.UpdateState(ctx, func(s *state.State) {
		misses = nil
		for _, end := range ends {
			if end.apply(&s.Steering) && end.miss != "" {
				s.Steering.NoteMiss(end.miss, v.Now)
				misses = append(misses, end.miss)
			}
		}
		bar = s.Steering.Barred
	})
	if err != nil || len(misses) == 0 {
		return err
	}
	for _, miss := range misses {
		m.Journal.Record(ebbv1.Event{Kind: ebbv1.EventSteeringMissed, Message: miss})
	}
	if bar.IsActive(v.Now) {
		m.Journal.Record(ebbv1.Event{
			Kind:    ebbv1.EventSteeringStopped,
			Message: fmt.Sprintf("Replacements keep missing their planned nodes, so plans go by the scheduler's own scores until %s.", text.Time(bar.Until)),
		})
	}
	return nil
}

package state

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// CreationLimit is how long after the webhook's answer a pod may yet be stored:
	// the 34 s after which an API server gives up a write, and a margin for clocks.
	CreationLimit = 45 * time.Second
	// missLimit is how many replacements in a row may go astray before plans stop counting on steering.
	missLimit = 3
	// steeringBar is how long they then stop.
	steeringBar = time.Hour
)

// Steering is the state of the work that sends replacements to their planned nodes.
type Steering struct {
	// Tickets stay until their pods have neither the gate nor the nomination.
	Tickets []Ticket `json:"tickets,omitempty"`
	// Misses counts the latest replacements in a row that went to another node.
	Misses int      `json:"misses,omitempty"`
	Barred *BackOff `json:"barred,omitempty"`
}

// Ticket lets the webhook gate one pod. Each owner has one at most, and it is
// taken by a guarded write, so no number of replicas and reviews can gate two.
type Ticket struct {
	// Replaces is the pod that a drain is moving.
	Replaces types.UID   `json:"replaces"`
	Owner    cluster.Ref `json:"owner"`
	// Name is the replacement's, where that is known beforehand.
	Name string `json:"name,omitempty"`
	// To is the planned node.
	To string `json:"to"`
	// Expires is when the drain times out.
	Expires time.Time `json:"expires"`
	// Stamp is empty until the webhook takes the ticket. It then marks the pod too.
	Stamp   string    `json:"stamp,omitempty"`
	TakenAt time.Time `json:"takenAt,omitzero"`
}

// IsOpen reports whether the ticket is still to be taken. It may be nil.
func (t *Ticket) IsOpen() bool { return t != nil && t.Stamp == "" }

// IsTaken reports whether a pod has been given the gate for the ticket. It may be nil.
func (t *Ticket) IsTaken() bool { return t != nil && t.Stamp != "" }

// IsFresh reports whether the ticket was taken so lately that its pod may yet be stored, and be nominated. It may be nil.
func (t *Ticket) IsFresh(now time.Time) bool {
	return t.IsTaken() && now.Sub(t.TakenAt) < CreationLimit
}

// Admits reports whether a new pod may take the ticket. It may be nil.
func (t *Ticket) Admits(pod *corev1.Pod, now time.Time) bool {
	owner, _ := cluster.ControllerOf(pod)
	return t.IsOpen() && now.Before(t.Expires) && owner == t.Owner && (t.Name == "" || t.Name == pod.Name)
}

// TicketOf returns an owner's ticket, which can be edited in place, or nil.
func (s *Steering) TicketOf(owner cluster.Ref) *Ticket {
	if i := slices.IndexFunc(s.Tickets, func(t Ticket) bool { return t.Owner == owner }); i >= 0 {
		return &s.Tickets[i]
	}
	return nil
}

// TicketFor returns the ticket of a pod's owner, or nil.
func (s *Steering) TicketFor(pod *corev1.Pod) *Ticket {
	owner, _ := cluster.ControllerOf(pod)
	return s.TicketOf(owner)
}

// Stamped returns the ticket that was taken with a stamp, or nil.
func (s *Steering) Stamped(stamp string) *Ticket {
	if i := slices.IndexFunc(s.Tickets, func(t Ticket) bool { return t.IsTaken() && t.Stamp == stamp }); i >= 0 {
		return &s.Tickets[i]
	}
	return nil
}

// Offer adds a ticket. It reports false while a pod holds the owner's last one, as that pod may still have the gate.
func (s *Steering) Offer(ticket Ticket) bool {
	if s.Withdraw(ticket.Owner); s.TicketOf(ticket.Owner) != nil {
		return false
	}
	s.Tickets = append(s.Tickets, ticket)
	return true
}

// Withdraw takes back an owner's ticket if no pod has taken it, and reports whether it did.
func (s *Steering) Withdraw(owner cluster.Ref) bool { return s.End(Ticket{Owner: owner}) }

// End removes a ticket, unless it has been taken or replaced since, and reports whether it did.
func (s *Steering) End(ticket Ticket) bool {
	before := len(s.Tickets)
	s.Tickets = slices.DeleteFunc(s.Tickets, func(t Ticket) bool { return t.Owner == ticket.Owner && t.Stamp == ticket.Stamp })
	if len(s.Tickets) == 0 {
		s.Tickets = nil
	}
	return len(s.Tickets) < before
}

// NoteMiss counts a replacement that did not reach its planned node, and bars steering after too many.
func (s *Steering) NoteMiss(cause string, now time.Time) {
	if s.Misses++; s.Misses >= missLimit {
		s.Rest(cause, now)
	}
}

// Rest bars steering for a while.
func (s *Steering) Rest(cause string, now time.Time) {
	s.Misses, s.Barred = 0, &BackOff{Until: now.Add(steeringBar), Cause: cause}
}

// MaySteer reads every switch that stands between a drain and a gate.
func (s *State) MaySteer(configured *settings.Settings) bool {
	return configured.Steering && !configured.DryRun && !s.IsStopped()
}

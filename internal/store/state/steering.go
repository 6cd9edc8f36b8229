package state

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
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

// Ticket sends one pod to a node. Each owner has one at most, and the webhook gates its new pods while
// that is open. A stored pod takes it by a guarded write, so no number of replicas can steer two.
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
	// Stamp is empty until the ticket is taken, and then the one in its pod's mark.
	Stamp   string    `json:"stamp,omitempty"`
	TakenAt time.Time `json:"takenAt,omitzero"`
	// Holder is the pod that took the ticket. Without it, the ticket is kept for a pod with the stamp that may yet be stored.
	Holder types.UID `json:"holder,omitempty"`
}

// IsOpen reports whether the ticket is still to be taken. It may be nil.
func (t *Ticket) IsOpen() bool { return t != nil && t.Stamp == "" }

// IsTaken reports whether the ticket is held by a pod, or kept for one. It may be nil.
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

// Mark returns the record for the pods that are gated while the ticket is open.
func (t *Ticket) Mark() marks.Steered { return marks.Steered{Stamp: string(t.Replaces), To: t.To} }

// IsHeldBy reports whether a pod has taken the ticket. It may be nil.
func (t *Ticket) IsHeldBy(pod *corev1.Pod) bool {
	return t.IsTaken() && marks.SteeredOf(pod).Stamp == t.Stamp && (t.Holder == "" || t.Holder == pod.UID)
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

// Take gives an open ticket to a stored pod that was gated for it.
func (s *Steering) Take(pod *corev1.Pod, now time.Time) {
	if t := s.TicketFor(pod); t.Admits(pod, now) && marks.SteeredOf(pod).Stamp == t.Mark().Stamp {
		t.Stamp, t.TakenAt, t.Holder = t.Mark().Stamp, now, pod.UID
	}
}

// Close ends all gating, and keeps each open ticket for a pod that has been gated and not yet stored.
func (s *Steering) Close(now time.Time) {
	for i := range s.Tickets {
		if t := &s.Tickets[i]; t.IsOpen() {
			t.Stamp, t.TakenAt = t.Mark().Stamp, now
		}
	}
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

package state

import (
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
	// Ticket stays until its pod has neither the gate nor the nomination.
	Ticket *Ticket `json:"ticket,omitempty"`
	// Misses counts the latest replacements in a row that went to another node.
	Misses int      `json:"misses,omitempty"`
	Barred *BackOff `json:"barred,omitempty"`
}

// Ticket lets the webhook gate one pod. There is one at most, and it is taken
// by a guarded write, so no number of replicas and reviews can gate two.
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

// Withdraw takes back a ticket that no pod has taken, and reports whether there was one.
func (s *Steering) Withdraw() bool {
	if !s.Ticket.IsOpen() {
		return false
	}
	s.Ticket = nil
	return true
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

// PublishedSteering says whether the leader's plans count on steering.
type PublishedSteering struct {
	Works bool `json:"works"`
	// Obstacle says why not.
	Obstacle string `json:"obstacle,omitempty"`
}

// MaySteer reads every switch that stands between a drain and a gate.
func (s *State) MaySteer(configured *settings.Settings) bool {
	return configured.Steering && !configured.DryRun && !s.IsStopped()
}

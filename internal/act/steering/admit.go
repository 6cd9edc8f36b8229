package steering

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// takeTimeout is half of what the API server gives the webhook.
const takeTimeout = time.Second

// Admit gates a new pod if it can take its owner's ticket. The known tickets come from a
// cache, and spare all other pods a call. Admit is safe for concurrent use.
func (s *Steerer) Admit(ctx context.Context, pod *corev1.Pod, known *state.Steering) error {
	if pod.Spec.NodeName != "" {
		// A later webhook may have chosen the node, and a pod with both is refused.
		marks.UngatePod(pod, s.namespace)
		return nil
	}
	offered := known.TicketFor(pod)
	if len(pod.Spec.SchedulingGates) > 0 || !offered.Admits(pod, time.Now()) || !s.running.TryRLock() {
		return nil
	}
	defer s.running.RUnlock()
	// Of an owner's pods that come at once, one tries and the rest do not wait for it.
	if _, busy := s.taking.LoadOrStore(offered.Owner, true); busy {
		return nil
	}
	defer s.taking.Delete(offered.Owner)
	ticket, err := s.take(ctx, pod)
	if ticket != nil {
		s.awaited.add(ticket.Stamp, ticket.TakenAt.Add(state.CreationLimit))
		marks.GatePod(pod, s.namespace, marks.Steered{Stamp: ticket.Stamp, To: ticket.To})
	}
	return err
}

// take returns nil unless this very call has stamped the stored ticket.
func (s *Steerer) take(ctx context.Context, pod *corev1.Pod) (*state.Ticket, error) {
	ctx, cancel := context.WithTimeout(ctx, takeTimeout)
	defer cancel()
	var taken *state.Ticket
	_, err := state.Store{Client: s.client, Namespace: s.namespace}.Update(ctx, func(stored *state.State) {
		taken = nil
		if now, ticket := time.Now().UTC(), stored.Steering.TicketFor(pod); ticket.Admits(pod, now) && !stored.IsStopped() {
			taken = ticket
			taken.Stamp, taken.TakenAt = rand.Text(), now
		}
	})
	if err != nil {
		return nil, fmt.Errorf("taking the ticket to steer it: %w", err)
	}
	return taken, nil
}

// awaitedPods are those that this process has gated, and that the API server may yet store.
type awaitedPods struct {
	mu sync.Mutex
	// until is by stamp.
	until map[string]time.Time
}

func (a *awaitedPods) add(stamp string, until time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.until[stamp] = until
}

func (a *awaitedPods) noteSeen(pod *corev1.Pod) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.until, marks.SteeredOf(pod).Stamp)
}

func (a *awaitedPods) mayYetCome() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.until, func(_ string, until time.Time) bool { return !time.Now().Before(until) })
	return len(a.until) > 0
}

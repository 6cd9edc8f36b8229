package steering

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// confirmTimeout is half of what the API server gives the webhook.
const confirmTimeout = time.Second

// Admit gates a new pod while its owner's ticket is open. It takes nothing, since anyone can send
// a review, and a later step of admission can refuse the pod. The known tickets come from a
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
	stored, err := s.confirm(ctx, offered)
	if err != nil {
		return fmt.Errorf("confirming the ticket to steer it: %w", err)
	}
	if now, ticket := time.Now(), stored.Steering.TicketFor(pod); ticket.Admits(pod, now) && !stored.IsStopped() {
		mark := ticket.Mark()
		s.awaited.add(mark.Stamp, now.Add(state.CreationLimit))
		marks.GatePod(pod, s.namespace, mark)
	}
	return nil
}

// confirm asks the API server for the state, so that a replica that could not take a gate off puts none on.
// The reviews for a ticket share a call, which none of them can cancel, so a flood of them delays no other work.
func (s *Steerer) confirm(ctx context.Context, offered *state.Ticket) (*state.State, error) {
	stored, err, _ := s.confirming.Do(string(offered.Replaces), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), confirmTimeout)
		defer cancel()
		return s.store().Get(ctx)
	})
	if err != nil {
		return nil, err
	}
	return stored.(*state.State), nil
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

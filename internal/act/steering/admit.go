package steering

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// takeTimeout is half of what the API server gives the webhook.
const takeTimeout = time.Second

// awaitedPod is a pod that this process has gated, and that the API server may yet store.
type awaitedPod struct {
	stamp string
	until time.Time
}

// Admit gates a new pod if it can take the ticket. The known ticket comes from a
// cache and may be nil: it spares all other pods a call. Admit is safe for concurrent use.
func (s *Steerer) Admit(ctx context.Context, pod *corev1.Pod, known *state.Ticket) error {
	if pod.Spec.NodeName != "" {
		// A later webhook may have chosen the node, and a pod with both is refused.
		marks.UngatePod(pod, s.namespace)
		return nil
	}
	// Of many pods that come at once, one tries and the rest do not wait for it.
	if len(pod.Spec.SchedulingGates) > 0 || !known.Admits(pod, time.Now()) || !s.taking.TryLock() {
		return nil
	}
	defer s.taking.Unlock()
	ticket, err := s.take(ctx, pod)
	if ticket != nil {
		s.awaited.Store(&awaitedPod{stamp: ticket.Stamp, until: ticket.TakenAt.Add(state.CreationLimit)})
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
		if now := time.Now().UTC(); stored.Steering.Ticket.Admits(pod, now) && !stored.IsStopped() {
			taken = stored.Steering.Ticket
			taken.Stamp, taken.TakenAt = rand.Text(), now
		}
	})
	if err != nil {
		return nil, fmt.Errorf("taking the ticket to steer it: %w", err)
	}
	return taken, nil
}

func (s *Steerer) isAwaiting() bool {
	awaited := s.awaited.Load()
	return awaited != nil && time.Now().Before(awaited.until)
}

func (s *Steerer) noteSeen(pod *corev1.Pod) {
	if awaited := s.awaited.Load(); awaited != nil && awaited.stamp == marks.SteeredOf(pod).Stamp {
		s.awaited.CompareAndSwap(awaited, nil)
	}
}

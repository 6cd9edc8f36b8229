// Package move takes one pod through its phases: surge, steer, evict, bound and Ready. It is the only
// code that evicts. Drains and restarts keep the record of a move, and [lifecycle] says which step is due.
package move

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/act/timers"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// evictionRetry is the pause before a pod is tried again.
	evictionRetry = 2 * time.Second
	// viewRetry is the pause if only the view was behind, which the next is unlikely to be.
	viewRetry = 250 * time.Millisecond
)

// Webhook finds out, there and then, whether new pods are sized and steered as a view expects.
type Webhook interface {
	Confirm(ctx context.Context, v *decide.View) error
}

// Mover is not safe for concurrent use.
type Mover struct {
	*guarded.Client
	evict   EvictFunc
	webhook Webhook
	// retryAt has when each pod may be tried again, and refused since when the scheduler refuses each ticket's pod.
	retryAt map[types.UID]time.Time
	refused timers.Set[string]
	// overdue has since when each moving pod's replacement is due, and has not taken its ticket.
	overdue timers.Set[types.UID]
	// steersAsOf is the time of the last view for which the webhook was confirmed.
	steersAsOf time.Time
}

// New returns a Mover. The webhook may be nil if no view counts on it.
func New(client *guarded.Client, evict EvictFunc, webhook Webhook) *Mover {
	return &Mover{
		Client: client, evict: evict, webhook: webhook,
		retryAt: map[types.UID]time.Time{}, refused: timers.Set[string]{}, overdue: timers.Set[types.UID]{},
	}
}

// Setback is an error that has left the pod as it was.
type Setback struct {
	Kind SetbackKind
	// Cause is a sentence, and Err the answer behind it, if there is one.
	Cause string
	Err   error
}

// SetbackKind says what stood in the way.
type SetbackKind int

// The kinds. All but the last may pass.
const (
	WebhookUnproven SetbackKind = iota
	TicketTaken
	ViewBehind
	EvictionRefused
	ReleaseForbidden
)

func (s *Setback) Error() string { return s.Cause }
func (s *Setback) Unwrap() error { return s.Err }

// ErrInDoubt marks a release or an eviction that failed, and may have happened all the same.
var ErrInDoubt = errors.New("it may have happened")

// Take carries a step out, and reports whether it did. It calls store to record the step, before it touches the pod.
func (m *Mover) Take(ctx context.Context, v *decide.View, step lifecycle.MoveStep, store func(context.Context) error) (taken bool, err error) {
	maps.DeleteFunc(m.retryAt, func(_ types.UID, at time.Time) bool { return !v.Now.Before(at) })
	if _, triedLately := m.retryAt[step.Record.UID]; triedLately && step.Pod != nil {
		return false, nil
	}
	if step.Do == lifecycle.End && step.Record.Owner != nil {
		if err := m.withdrawTicket(ctx, v, *step.Record.Owner, step.Miss); err != nil {
			return false, err
		}
	}
	if err := store(ctx); err != nil || step.Pod == nil {
		return err == nil, err
	}
	if step.CausesReplacement {
		if err := m.prepareReplacement(ctx, v, step); err != nil {
			return false, err
		}
	}
	if taken, err = m.touch(ctx, v, step); !taken && step.CausesReplacement && !errors.Is(err, ErrInDoubt) {
		if takeBackErr := m.takeBackTicket(ctx, v, step); takeBackErr != nil {
			return false, takeBackErr
		}
	}
	return taken, err
}

// prepareReplacement makes sure that the webhook will treat the replacement as the plan did.
func (m *Mover) prepareReplacement(ctx context.Context, v *decide.View, step lifecycle.MoveStep) error {
	// A replacement that is not steered after all still fits. One that is not sized may not, so that is confirmed each time.
	if step.Record.To != "" && (v.CountsOnWebhook() || v.Steered && !m.steersAsOf.Equal(v.Now)) {
		// If this fails, the next view has the templates' sizes and is not steered.
		if err := m.webhook.Confirm(ctx, v); err != nil {
			return &Setback{WebhookUnproven, fmt.Sprintf("The webhook was not known to work for the replacement of pod %s: %v.", step.Record.Pod(), err), err}
		}
		m.steersAsOf = v.Now
	}
	return m.offerTicket(ctx, v, step)
}

// touch releases or evicts the pod, if the API server still has what the step rests on.
func (m *Mover) touch(ctx context.Context, v *decide.View, step lifecycle.MoveStep) (bool, error) {
	switch stale, err := m.StaleNode(ctx, v.Cluster, step.Pod, step.Pod.Spec.NodeName, step.Record.To); {
	case err != nil:
		return false, err
	case stale != "":
		m.retryAt[step.Record.UID] = v.Now.Add(viewRetry)
		return false, &Setback{Kind: ViewBehind, Cause: fmt.Sprintf("Ebb's view of node %s stayed behind the API server's.", stale)}
	case step.Do == lifecycle.Release:
		return m.release(ctx, v, step.Pod)
	}
	return m.evictPod(ctx, v, step.Pod, step.Message)
}

func (m *Mover) record(v *decide.View, kind ebbv1.EventKind, pod *corev1.Pod, message string) {
	node := v.Node(pod.Spec.NodeName)
	name := cluster.NameOf(pod).String()
	m.Journal.Record(ebbv1.Event{Kind: kind, Node: node.Name, Pool: node.PoolName(), Pod: name, Related: v.InFlight.Displacing(name), Message: message}, pod)
}

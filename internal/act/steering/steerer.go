// Package steering sends a replacement to its planned node.
//
// A move stores a [state.Ticket]. While that is open, the webhook gives the owner's
// new pods a scheduling gate. A [Steerer] takes the ticket for the first that the API
// server stores, nominates the node for it, and takes every gate off. The scheduler
// tries a nominated node first, and the others if the pod does not fit there.
package steering

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

const (
	// sweepInterval is the time between lists while a gate may be on. A watch can fall behind without a sign.
	sweepInterval = 250 * time.Millisecond
	// lookoutInterval is the time between lists while there is a ticket, for which another replica may have gated a pod.
	lookoutInterval = time.Second
	// writeTimeout is how long a gate waits for the ticket's write, and then for the nomination.
	writeTimeout = time.Second
	// callTimeout keeps a dead connection from holding up the next try.
	callTimeout = 5 * time.Second
	// stopTimeout is how long a process that is stopping works on a gate.
	stopTimeout = 2 * time.Second
)

// Steerer is one process's part in steering. Every replica has one, and it needs
// neither the Lease, the settings nor a view of the cluster to take a gate off.
type Steerer struct {
	client    kubernetes.Interface
	namespace string
	logger    logr.Logger

	// running is read-locked while this process gates a pod, and locked for good once it is stopping.
	running    sync.RWMutex
	confirming singleflight.Group
	awaited    awaitedPods
	// cachedState is nil until [Steerer.Heed] is called.
	cachedState atomic.Pointer[func() *state.State]
	swept       chan struct{}

	// These belong to the goroutine of Run.
	lastUngated types.UID
	lastFailure string
}

// New returns the Steerer of the Ebb in a namespace. The client should have a
// rate limit of its own, so that no other work can keep a pod waiting.
func New(client kubernetes.Interface, namespace string, logger logr.Logger) *Steerer {
	return &Steerer{client: client, namespace: namespace, logger: logger, swept: make(chan struct{}), awaited: awaitedPods{until: map[string]time.Time{}}}
}

func (s *Steerer) store() state.Store { return state.Store{Client: s.client, Namespace: s.namespace} }

// Swept is closed after the first try to take off a gate that an earlier process left.
func (s *Steerer) Swept() <-chan struct{} { return s.swept }

// Heed has the Steerer look out for a pod that another replica has gated, whenever
// the given function shows a ticket. That function may return nil.
func (s *Steerer) Heed(cachedState func() *state.State) { s.cachedState.Store(&cachedState) }

func (s *Steerer) hasTickets() bool {
	read := s.cachedState.Load()
	if read == nil {
		return false
	}
	cached := (*read)()
	return cached != nil && len(cached.Steering.Tickets) > 0
}

// Run takes gates off until ctx ends, and once more then. Call it once.
func (s *Steerer) Run(ctx context.Context) {
	defer s.stop(context.WithoutCancel(ctx))
	// A gate from before the start may be of any age, and so may its plan.
	s.report(ctx, s.sweep(ctx, s.ungate))
	close(s.swept)
	// This starts it again after a panic.
	wait.UntilWithContext(ctx, s.follow, sweepInterval)
}

func (s *Steerer) follow(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		failed  bool
		sweptAt time.Time
	)
	gated := watchGated(ctx, s.client, s.namespace)
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case pod := <-gated:
			s.awaited.noteSeen(pod)
			failed = s.report(ctx, s.steer(ctx, pod)) || failed
		case now := <-ticker.C:
			if failed || s.awaited.mayYetCome() || now.Sub(sweptAt) >= lookoutInterval && s.hasTickets() {
				failed, sweptAt = s.report(ctx, s.sweep(ctx, s.steer)), now
			}
		case <-ctx.Done():
		}
	}
}

// stop gates no more pods, and waits for one that has been admitted and not yet stored.
func (s *Steerer) stop(ctx context.Context) {
	s.running.Lock()
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for {
		err := s.sweep(ctx, s.ungate)
		if err == nil && !s.awaited.mayYetCome() {
			return
		}
		select {
		case <-time.After(sweepInterval):
		case <-ctx.Done():
			s.logger.Error(err, "Stopping, although a pod may still have the gate", "gate", marks.Gate(s.namespace).Name)
			return
		}
	}
}

// sweep asks the API server itself for the gated pods.
func (s *Steerer) sweep(ctx context.Context, handle func(context.Context, *corev1.Pod) error) error {
	listCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pods, err := s.client.CoreV1().Pods(metav1.NamespaceAll).List(listCtx, metav1.ListOptions{FieldSelector: unbound})
	if err != nil {
		return fmt.Errorf("listing pending pods: %w", err)
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if s.awaited.noteSeen(pod); marks.IsGatedBy(pod, s.namespace) {
			err = errors.Join(err, handle(ctx, pod))
		}
	}
	return err
}

// steer takes the gate off whether or not the nomination is accepted.
func (s *Steerer) steer(ctx context.Context, pod *corev1.Pod) error {
	if pod.UID == s.lastUngated {
		return nil // The watch is behind.
	}
	if pod.Status.NominatedNodeName != "" || marks.SteeredOf(pod).Stamp == "" || !cluster.IsActive(pod) {
		return s.ungate(ctx, pod)
	}
	switch nominated, err := s.nominate(ctx, pod); {
	case err == nil:
		pod = nominated
	case apierrors.IsConflict(err):
		return err
	default:
		s.logger.Error(err, "The scheduler will choose this pod's node")
	}
	return s.ungate(ctx, pod)
}

// nominate goes by the stored ticket. Anyone can copy a pod's annotation, and only a ticket's nomination is ever cleared.
func (s *Steerer) nominate(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	ticket, err := s.take(ctx, pod)
	if err != nil {
		return nil, err
	}
	// Behind another gate, a nomination would keep room from other pods for who knows how long.
	if !ticket.IsHeldBy(pod) || !ticket.IsFresh(time.Now()) || marks.HasOtherGates(pod, s.namespace) {
		return pod, nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return Nominate(ctx, s.client, pod, ticket.To)
}

// take gives a stored pod its owner's ticket if that is open, and returns the ticket as it then is, or nil.
func (s *Steerer) take(ctx context.Context, pod *corev1.Pod) (*state.Ticket, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var ticket *state.Ticket
	_, err := s.store().Update(ctx, func(stored *state.State) {
		if !stored.IsStopped() {
			stored.Steering.Take(pod, time.Now().UTC())
		}
		ticket = stored.Steering.TicketFor(pod)
	})
	if err != nil {
		return nil, fmt.Errorf("taking the ticket for pod %s: %w", cluster.NameOf(pod), err)
	}
	return ticket, nil
}

func (s *Steerer) ungate(ctx context.Context, pod *corev1.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := Ungate(ctx, s.client, pod, s.namespace); err != nil {
		return err
	}
	s.lastUngated = pod.UID
	return nil
}

// report logs a failure once for as long as it lasts. A conflict is most often another replica at the same work.
func (s *Steerer) report(ctx context.Context, err error) (failed bool) {
	switch {
	case err == nil:
		s.lastFailure = ""
	case ctx.Err() == nil && !apierrors.IsConflict(err) && err.Error() != s.lastFailure:
		s.lastFailure = err.Error()
		s.logger.Error(err, "Cannot make sure that no pod has the gate, trying again")
	}
	return err != nil
}

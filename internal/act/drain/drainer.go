// Package drain takes a node from a plan's step to its deletion, or back into service.
//
// It keeps no progress in memory. Each call looks at the node's claim, makes
// the one change that comes next, and records it in the cluster first. Any
// process can therefore carry on from any point.
package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
	"github.com/ebb-autoscaler/ebb/pools"
)

// Cache is where views come from. Waiting for it keeps a view from lagging behind Ebb's own writes.
type Cache interface {
	AwaitWrite(ctx context.Context, written cluster.Object) error
	AwaitEviction(ctx context.Context, pod *corev1.Pod) error
}

// Backend is the part of a [pools.Cache] that a drain needs.
type Backend interface {
	Refresh(ctx context.Context) error
	Pool(id pools.ID) (pools.Pool, error)
	// SetMinimum refreshes once the change is accepted.
	SetMinimum(ctx context.Context, id pools.ID, size int) error
	DeleteNodes(ctx context.Context, id pools.ID, nodes []pools.Node) error
}

// Journal records what happens.
type Journal interface {
	Record(entry journal.Entry, about ...cluster.Object)
}

// Webhook finds out, there and then, whether new pods are sized and steered as a view expects.
type Webhook interface {
	Confirm(ctx context.Context, view *planner.View) error
}

// Config is what a Drainer works with.
type Config struct {
	Client kubernetes.Interface
	Evict  EvictFunc
	Cache  Cache
	// Backend may be nil if every pool is known only from the autoscaler's status.
	Backend Backend
	Journal Journal
	Store   state.Store
	// Webhook may be nil if no view counts on it.
	Webhook Webhook
	// InDrain may be nil. It returns the context for work on a claim, whose spans are then part of that drain.
	InDrain func(context.Context, planner.Claimed) context.Context
}

// Drainer makes every change that a node's way out takes, to nodes, pods and
// minimums. It is not safe for concurrent use.
type Drainer struct {
	Config

	timers timers
	// waitingFor says, by node, what last kept its drain from going on.
	waitingFor map[string]string
	// minimumErrors holds, by pool, the back end's last refusal to change its minimum.
	minimumErrors map[string]error
	// unheard holds the pools whose back end is known to have taken none of the requests on record.
	unheard sets.Set[string]
	// restUntil stands in for a back-off that could not be stored.
	restUntil time.Time
}

// New returns a Drainer.
func New(config Config) *Drainer {
	if config.InDrain == nil {
		config.InDrain = func(ctx context.Context, _ planner.Claimed) context.Context { return ctx }
	}
	return &Drainer{Config: config, timers: timers{}, waitingFor: map[string]string{}, minimumErrors: map[string]error{}, unheard: sets.New[string]()}
}

// Advance makes the next change that the claimed nodes call for, and reports
// whether it made one. If it did, the view is out of date.
func (d *Drainer) Advance(ctx context.Context, view *planner.View) (changed bool, err error) {
	claims := view.Claims()
	d.forgetAllBut(claims)
	// The node that drains always has something to do, so it comes last.
	isDraining := func(c planner.Claimed) bool { return c.Claim != nil && c.Claim.Step == marks.Draining }
	draining := slices.DeleteFunc(slices.Clone(claims), func(c planner.Claimed) bool { return !isDraining(c) })
	emptied := slices.DeleteFunc(claims, isDraining)

	tasks := []func() (bool, error){
		func() (bool, error) { return d.settleTicket(ctx, view) },
		func() (bool, error) { return d.giveBack(ctx, view) },
		func() (bool, error) { return d.restoreStrayPods(ctx, view) },
		func() (bool, error) { return d.adjustShields(ctx, view) },
	}
	for _, claimed := range emptied {
		tasks = append(tasks, func() (bool, error) { return d.advance(ctx, view, claimed) })
	}
	for _, pool := range view.Pools {
		tasks = append(tasks, func() (bool, error) { return d.adjustMinimum(ctx, view, pool) })
	}
	for _, claimed := range draining {
		tasks = append(tasks, func() (bool, error) { return d.advance(ctx, view, claimed) })
	}
	// One task's failure must not keep another from, say, giving a node back.
	for _, task := range tasks {
		changed, taskErr := task()
		if err = errors.Join(err, taskErr); changed && taskErr == nil {
			return true, err
		}
	}
	return false, err
}

// work is one claimed node at one moment.
type work struct {
	*Drainer
	planner.Claimed
	view *planner.View
}

func (d *Drainer) advance(ctx context.Context, view *planner.View, claimed planner.Claimed) (bool, error) {
	if claimed.Claim == nil || marks.IsBeingDeleted(claimed.Node) {
		return false, nil
	}
	changed, err := work{d, claimed, view}.next(d.InDrain(ctx, claimed))
	if err != nil {
		err = fmt.Errorf("node %s: %w", claimed.Node.Name, err)
	}
	return changed, err
}

func (w work) next(ctx context.Context) (bool, error) {
	if w.machineIsGone() {
		return w.awaitDeletion(ctx) // Its Node is about to follow.
	}
	if cause := w.causeToUndo(); cause != "" {
		if w.Claim.IsDeleting(w.view.Now) {
			return false, nil // Pods must not be let onto a machine that may be dying.
		}
		return true, w.undo(ctx, cause)
	}
	switch w.Claim.Step {
	case marks.Draining:
		return w.drain(ctx)
	case marks.Waiting:
		return w.wait(ctx)
	case marks.HandingOver:
		return w.handOver(ctx)
	default:
		return w.awaitDeletion(ctx)
	}
}

// machineIsGone is true when the back end lists a handed-over node's pool, and not the node.
func (w work) machineIsGone() bool {
	_, listed := w.view.Pool(w.Claim.Pool)
	return w.Claim.Step == marks.HandedOver && w.Pool == "" && listed
}

func (w work) causeToUndo() string {
	if !w.Node.Spec.Unschedulable {
		return "Someone uncordoned it."
	}
	for _, obstacle := range w.view.Obstacles(w.Claimed) {
		// A drain spends budgets, quotas and Ready pods itself, so it decides for itself whether to wait for them.
		if obstacle.Code != verdict.DisruptionBudget && obstacle.Code != verdict.Downtime {
			return obstacle.Message
		}
	}
	if pods := w.podsToMove(); len(pods) > 0 && w.Claim.Step != marks.Draining {
		return fmt.Sprintf("Pod %s landed on it after it was emptied.", cluster.NameOf(pods[0]))
	}
	return ""
}

// Start takes a step's node out of service, in one write that fails if the node
// has changed since the plan was made.
func (d *Drainer) Start(ctx context.Context, view *planner.View, step planner.Step) error {
	if view.Now.Before(d.restUntil) {
		return fmt.Errorf("no drain starts until %s, because the last back-off could not be stored", verdict.Time(d.restUntil))
	}
	node := view.Cluster.Node(step.Node)
	claim := marks.Claim{Namespace: view.Namespace, By: step.By, Pool: step.Pool, Destinations: destinationsOf(step), Planned: view.Planned(step)}
	if err := d.patchNode(ctx, node, func(n *corev1.Node) { claim.Take(n, view.Now) }); err != nil && (wasRefused(err) || !d.isClaimed(ctx, node.Name, view.Namespace)) {
		return fmt.Errorf("claiming node %s: %w", node.Name, err)
	}
	d.Journal.Record(journal.Entry{
		Kind: journal.Claimed, Node: node.Name, Pool: step.Pool,
		Message: fmt.Sprintf("Cordoned by %s, with %s to evict.", step.By, text.Count(len(step.Moves)+len(step.Expendable), "pod")),
	}, node)
	return nil
}

// isClaimed asks the API server about a claim whose answer was lost, and waits until a new view would show it.
func (d *Drainer) isClaimed(ctx context.Context, name, namespace string) bool {
	node, err := d.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return false
	}
	claim, _ := marks.OwnClaimOf(node, namespace) // One that cannot be read is not the one just written.
	return claim != nil && d.Cache.AwaitWrite(ctx, node) == nil
}

func destinationsOf(step planner.Step) []string {
	var names []string
	for _, move := range step.Moves {
		names = append(names, move.To)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (w work) podsToMove() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(w.view.Cluster.PodsOn(w.Node.Name)), func(pod *corev1.Pod) bool { return !cluster.MustMove(pod) })
}

func (w work) enter(ctx context.Context, step marks.Step) error {
	return w.patchNode(ctx, w.Node, func(n *corev1.Node) { w.Claim.Enter(n, step, w.view.Now) })
}

// elapsed is the time since the step began or a pod last moved.
func (w work) elapsed() time.Duration { return w.view.Now.Sub(w.Claim.Since) }

func (w work) drainTimeout() time.Duration {
	return w.view.Settings.NodeOptimization.DrainTimeout.Duration
}

func (w work) record(kind journal.Kind, message string) {
	w.Journal.Record(journal.Entry{Kind: kind, Node: w.Node.Name, Pool: w.Claim.Pool, Message: message}, w.Node)
}

func (w work) recordPod(kind journal.Kind, pod *corev1.Pod, message string) {
	w.Journal.Record(journal.Entry{Kind: kind, Node: w.Node.Name, Pool: w.Claim.Pool, Pod: cluster.NameOf(pod).String(), Message: message}, pod)
}

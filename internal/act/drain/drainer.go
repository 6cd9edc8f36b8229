// Package drain takes a node from its claim to its deletion, or back into service.
//
// It keeps no progress in memory. Each call makes the one change that [lifecycle.Pass.Next]
// finds due, and records it in the cluster first. Any process can therefore carry on from any point.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/act/move"
	"github.com/ebb-autoscaler/ebb/internal/act/timers"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Provisioner is what a drain needs of whatever supplies its node's machine.
type Provisioner interface {
	// DeleteMachine deletes a node's machine. [pools.IsRefusal] is true of an error after which it is known to run on.
	DeleteMachine(ctx context.Context, v *decide.View, n *decide.Node) error
	// Refusal returns why a pool has not made way for its leaving nodes, if that is known.
	Refusal(pool string) error
}

// Drainer is not safe for concurrent use.
type Drainer struct {
	*guarded.Client
	mover       *move.Mover
	provisioner Provisioner
	// memories are by claimed node.
	memories map[string]*memory
	// restUntil stands in for a back-off that could not be stored.
	restUntil time.Time
}

// memory paces one drain. It holds no progress.
type memory struct {
	// waits are started by the name of their [lifecycle.Patience].
	waits timers.Set[string]
	// awaited is the last wait, and setback how the last try to go on failed, in case the drain times out.
	awaited, setback string
	// deletionTried is when the provisioner was last asked.
	deletionTried time.Time
}

// New returns a Drainer.
func New(client *guarded.Client, mover *move.Mover, provisioner Provisioner) *Drainer {
	return &Drainer{Client: client, mover: mover, provisioner: provisioner, memories: map[string]*memory{}}
}

// Claim takes one of an action's nodes out of service, in one write that fails if the node has changed since the plan was made.
func (d *Drainer) Claim(ctx context.Context, v *decide.View, action decide.Action, name string) error {
	if v.Now.Before(d.restUntil) {
		return fmt.Errorf("no drain starts until %s, because the last back-off could not be stored", text.Time(d.restUntil))
	}
	node, moves := v.Node(name), action.MovesFor(name)
	claim := marks.Claim{
		Namespace: v.Namespace, By: action.By, Pool: node.PoolName(),
		Destinations: decide.Destinations(moves), Planned: v.PlannedNodes(moves), Displaced: decide.Displaced(moves),
	}
	message := fmt.Sprintf("Cordoned by %s, with %s to evict.", action.By, text.Count(len(moves)-len(claim.Displaced), "pod"))
	if len(claim.Displaced) > 0 {
		message += fmt.Sprintf(" To make room for that, it first moves %s.", text.Some(claim.Displaced, 3))
	}
	if action.AwaitsJobs {
		claim.Step, message = ebbv1.AwaitingJobs, fmt.Sprintf("Cordoned by %s, to be drained once its Jobs have ended.", action.By)
	}
	_, err := d.PatchNode(ctx, node.Node, func(n *corev1.Node) { claim.Take(n, v.Now) })
	if err != nil && (guarded.WasRefused(err) || !d.isClaimed(ctx, name, v.Namespace)) {
		return fmt.Errorf("claiming node %s: %w", name, err)
	}
	facts := &ebbv1.ActionFacts{By: action.By, HourlyPrice: v.HourlyPrice(node)}
	d.Journal.Record(ebbv1.Event{Kind: ebbv1.EventClaimed, Node: name, Pool: claim.Pool, Message: message, Action: facts}, node.Node)
	return nil
}

// isClaimed asks the API server about a claim whose answer was lost, and waits until a new view would show it.
func (d *Drainer) isClaimed(ctx context.Context, name, namespace string) bool {
	node, err := d.Kubernetes.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return false
	}
	claim, _ := marks.OwnClaimOf(node, namespace) // One that cannot be read is not the one just written.
	return claim != nil && d.Cache.AwaitWrite(ctx, node) == nil
}

// Advance makes the change that is due for a claimed node, and reports whether it made one.
func (d *Drainer) Advance(ctx context.Context, v *decide.View, pass *lifecycle.Pass, n *decide.Node) (changed bool, err error) {
	decision, err := pass.Next(n)
	if err == nil {
		w := d.workOn(v, n)
		if decision.Due == nil && len(decision.Awaits) > 0 {
			w.awaited = decision.Awaits[0].Message
		}
		if changed, err = w.apply(ctx, w.dueNow(decision)); changed {
			w.awaited, w.setback = "", ""
		}
	}
	if err != nil {
		err = fmt.Errorf("node %s: %w", n.Name, err)
	}
	return changed, err
}

// Forget drops what is remembered of the nodes that are no longer claimed.
func (d *Drainer) Forget(v *decide.View) {
	maps.DeleteFunc(d.memories, func(name string, _ *memory) bool { return v.Node(name) == nil || !marks.IsClaimed(v.Node(name).Node) })
}

// work is one claimed node at one moment.
type work struct {
	*Drainer
	*memory
	view *decide.View
	node *decide.Node
	// object is the node as it was last read or written.
	object *corev1.Node
}

func (d *Drainer) workOn(v *decide.View, n *decide.Node) *work {
	if d.memories[n.Name] == nil {
		d.memories[n.Name] = &memory{waits: timers.Set[string]{}}
	}
	return &work{d, d.memories[n.Name], v, n, n.Node}
}

// dueNow returns the decision's change, or that of a wait that has lasted too long, or nil.
func (w *work) dueNow(decision lifecycle.Decision) lifecycle.Change {
	due, waits := decision.Due, timers.Set[string]{}
	for _, await := range decision.Awaits {
		if patience := await.Patience; patience != nil {
			if w.waits.Running(patience.Name, w.view.Now) > patience.Limit && due == nil {
				due = patience.Then
			}
			waits[patience.Name] = w.waits[patience.Name]
		}
	}
	w.waits = waits
	return due
}

func (w *work) apply(ctx context.Context, due lifecycle.Change) (bool, error) {
	switch change := due.(type) {
	case lifecycle.Undo:
		return true, w.undo(ctx, change)
	case lifecycle.MovePod:
		return w.movePod(ctx, change)
	case lifecycle.Enter:
		return w.enter(ctx, change.Step)
	case lifecycle.DeleteMachine:
		return w.deleteMachine(ctx)
	}
	return false, nil
}

func (w *work) movePod(ctx context.Context, change lifecycle.MovePod) (bool, error) {
	taken, err := w.mover.Take(ctx, w.view, change.MoveStep, func(ctx context.Context) error { return w.save(ctx, change.Claim) })
	switch setback, isSetback := errors.AsType[*move.Setback](err); {
	case isSetback && setback.Kind == move.ReleaseForbidden:
		return true, w.undo(ctx, lifecycle.Undo{Cause: setback.Cause})
	case isSetback:
		w.setback = setback.Cause
		return false, nil
	case err != nil:
		w.setback = fmt.Sprintf("The last try failed: %v.", err)
	}
	return taken, err
}

// save writes a claim, unless the node has it already.
func (w *work) save(ctx context.Context, claim marks.Claim) error {
	saved := w.object.DeepCopy()
	if claim.Save(saved); maps.Equal(saved.Annotations, w.object.Annotations) {
		return nil
	}
	return w.patch(ctx, claim.Save)
}

func (w *work) patch(ctx context.Context, edit func(*corev1.Node)) error {
	written, err := w.PatchNode(ctx, w.object, edit)
	w.object = cmp.Or(written, w.object)
	return err
}

func (w *work) record(kind ebbv1.EventKind, message string) {
	w.Journal.Record(ebbv1.Event{Kind: kind, Node: w.node.Name, Pool: w.node.ClaimToUndo().Pool, Message: message}, w.object)
}

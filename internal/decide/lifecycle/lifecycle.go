// Package lifecycle says what comes next for the actions in flight: for a claimed node, for a pod
// that is moving, and for a restart. The loop carries the answer out, and `ebb why` prints it.
package lifecycle

import (
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// claimed is one claimed node at one moment.
type claimed struct {
	*decide.Node
	*Pass
}

// Pass decides for the claimed nodes of one view. Each drain takes it that those before it do what is due,
// so all of a pass's decisions can be carried out together.
type Pass struct {
	view *decide.View
	// drains simulates once, and only if a drain gets as far as its next pod.
	drains func() (*placement.Drains, error)
	// moves are those in flight, and those that this pass begins.
	moves []marks.Move
	// beganUnsteered is true once one of those is left to the scheduler.
	beganUnsteered bool
	// replacements are those of any drain that are not available yet.
	replacements func() []*corev1.Pod
	// decided has a decision for each of the first drains.
	decided []Decision
}

// NewPass returns the Pass of a view.
func NewPass(v *decide.View) *Pass {
	p := &Pass{view: v, moves: slices.Clip(v.InFlight.Moves)}
	p.drains = sync.OnceValues(func() (*placement.Drains, error) { return placement.PlanDrains(v) })
	p.replacements = sync.OnceValue(p.findStartingReplacements)
	return p
}

// Next says what is due for a claimed node, or what it is waiting for.
func (p *Pass) Next(n *decide.Node) (Decision, error) {
	drains := p.view.InFlight.Drains
	turn := slices.Index(drains, n)
	if turn < 0 {
		return claimed{n, p}.next()
	}
	var err error
	for len(p.decided) <= turn {
		var decision Decision
		decision, err = claimed{drains[len(p.decided)], p}.next()
		p.decided = append(p.decided, decision)
	}
	return p.decided[turn], err
}

func (c claimed) next() (Decision, error) {
	n, v := c.Node, c.view
	switch {
	case n.Claim == nil && !n.HasLostClaim():
		return c.leftAlone(), nil
	case marks.IsBeingDeleted(n.Node):
		return Decision{Awaits: []Await{{Message: "the node is being deleted", Fix: ebbv1.Fix{Advice: "Nothing to do."}}}}, nil
	case n.HasLostClaim():
		return c.lost(), nil
	case MachineIsGone(v, n):
		return c.handedOver(), nil // Its Node is about to follow.
	}
	if cause := c.causeToUndo(); cause != "" {
		if n.Claim.IsDeleting(v.Now) {
			// Pods must not be let onto a machine that may be dying.
			return awaiting("the deletion that Ebb asked for may yet take effect"), nil
		}
		return due(Undo{Cause: cause}), nil
	}
	switch n.Claim.Step {
	case ebbv1.AwaitingJobs:
		return c.awaitingJobs()
	case ebbv1.Draining:
		return c.draining()
	case ebbv1.Waiting:
		return c.waiting(), nil
	case ebbv1.HandingOver:
		return c.handingOver(), nil
	default:
		return c.handedOver(), nil
	}
}

// lost undoes a claim that has been damaged or removed. That may have recorded a deletion, which is given its time first.
func (c claimed) lost() Decision {
	giveBack := Undo{Cause: fmt.Sprintf("Ebb's marks were on it, but %v.", c.ClaimErr)}
	if c.ClaimToUndo().Step == ebbv1.HandedOver && (c.Pool == nil || c.Pool.IsEbbsToShrink()) {
		return awaiting("%v, and its machine may be being deleted", c.ClaimErr).atMost(marks.DeletionTime, "deletion", giveBack)
	}
	return due(giveBack)
}

// leftAlone is for the claim of a newer Ebb, or of one in another namespace.
func (c claimed) leftAlone() Decision {
	return Decision{Awaits: []Await{{
		Message: fmt.Sprintf("Node %s has a claim that this Ebb cannot take over, so it is left alone and no other drain starts: %v", c.Name, c.ClaimErr),
		Fix:     ebbv1.Fix{Advice: "Ask the Ebb that wrote it, with its --namespace, or undo the claim by hand as docs/guides/operate.md describes."},
	}}}
}

// MachineIsGone is true when the back end lists a handed-over node's pool, and not the node.
func MachineIsGone(v *decide.View, n *decide.Node) bool {
	return n.Claim != nil && n.Claim.Step == ebbv1.HandedOver && n.Pool == nil && v.Pool(n.Claim.Pool) != nil
}

func (c claimed) causeToUndo() string {
	if cause := c.Claim.Interference(c.Node.Node); cause != "" {
		return cause
	}
	for _, obstacle := range Obstacles(c.view, c.Node) {
		// A drain spends PodDisruptionBudgets, quotas and Ready pods itself, so it decides for itself whether to wait for them.
		if obstacle.Code != ebbv1.DisruptionBudget && obstacle.Code != ebbv1.Downtime {
			return obstacle.Message
		}
	}
	if pods := c.podsToMove(); len(pods) > 0 && !c.Claim.Step.HasPods() {
		return fmt.Sprintf("Pod %s landed on it after it was emptied.", cluster.NameOf(pods[0]))
	}
	return ""
}

// Obstacles returns the reasons, other than room, for which a claimed node can no longer go.
func Obstacles(v *decide.View, n *decide.Node) []ebbv1.Reason {
	reasons := slices.Concat(methods.SwitchesAgainst(v, n.Claim.By), eligibility.Pauses(v, n), eligibility.OutOfScope(n))
	if n.Claim.Step.HasPods() {
		reasons = append(reasons, eligibility.ClosedWindow(v)...)
		if !cluster.IsNodeReady(n.Node) {
			reasons = append(reasons, eligibility.NotReady(n))
		}
	}
	if p := n.Pool; p != nil {
		reasons = slices.Concat(reasons, eligibility.PoolLimits(v, p, p.Serving, n.Claim.By), eligibility.GroupLimit(v, n, (*decide.Node).IsServing), zoneLimit(n))
	}
	held := v.HoldsOn(n)
	if n.Claim.Step == ebbv1.AwaitingJobs {
		held = slices.DeleteFunc(slices.Clone(held), holds.Hold.EndsWithJob)
	}
	return append(reasons, holds.Reasons(held)...)
}

func (c claimed) podsToMove() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(c.view.Cluster.PodsOn(c.Name)), func(pod *corev1.Pod) bool { return !cluster.MustMove(pod) })
}

// elapsed is the time since the step began or a pod last moved.
func (c claimed) elapsed() time.Duration { return c.view.Now.Sub(c.Claim.Since) }

func (c claimed) drainTimeout() time.Duration {
	return c.view.Settings.NodeOptimization.DrainTimeout.Duration
}

// keepIt is the fix for a wait that needs none.
func (c claimed) keepIt() ebbv1.Fix {
	return ebbv1.Fix{Advice: "Nothing to do. To keep the node", Command: text.Command("ebb", "keep", text.Operand(c.Name))}
}

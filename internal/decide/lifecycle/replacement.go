package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods"
	"github.com/ebb-autoscaler/ebb/internal/decide/offers"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// RequestLag is how long a request for a machine may take to show in its pool.
const RequestLag = 2 * time.Minute

// AskForMachine has the provisioner start one of the replacement's machines.
type AskForMachine struct{ Launch int }

// AdoptNode records the node that a machine has become.
type AdoptNode struct {
	Launch int
	Node   string
}

// BeginFilling lets the drains start.
type BeginFilling struct{}

// Conclude ends the launching and the filling. The machines that are of no use are withdrawn next.
type Conclude struct {
	// Cause is in whole sentences, and empty if every node has been emptied.
	Cause    string
	Unwanted []state.Launch
	// Failed are those whose kind is not to be tried again soon.
	Failed []state.Launch
}

// WithdrawMachine has the provisioner take back a request, or a machine that never ran a pod.
type WithdrawMachine struct{ Launch int }

// ForgetMachine takes a machine off the record, which ends with its last.
type ForgetMachine struct {
	Launch int
	// Cause is set if the machine stays, and is a clause.
	Cause string
}

func (AskForMachine) String() string   { return "ask for a machine" }
func (a AdoptNode) String() string     { return "take node " + a.Node + " for one of its machines" }
func (BeginFilling) String() string    { return "drain the nodes" }
func (c Conclude) String() string      { return strings.TrimRight("end the replacement. "+c.Cause, ". ") }
func (WithdrawMachine) String() string { return "withdraw a machine" }
func (ForgetMachine) String() string   { return "let go of a machine" }

// replacing is the replacement that is under way, at one moment.
type replacing struct {
	*state.Replacement
	view *decide.View
}

// NextOfReplacement says what is due for the replacement that is under way, or what it is waiting for.
func NextOfReplacement(v *decide.View) (Decision, error) {
	r := replacing{v.State.Replacement, v}
	for i, launch := range r.Launches {
		if n := r.arrivalOf(launch); n != nil {
			return due(AdoptNode{i, n.Name}), nil
		}
	}
	if r.Phase == ebbv1.Withdrawing {
		return r.withdrawing()
	}
	if reasons := r.obstacles(); len(reasons) > 0 {
		return due(r.conclude(reasons[0].Message)), nil
	}
	if r.Phase == ebbv1.Launching {
		return r.launching(), nil
	}
	return r.filling()
}

// FailedLaunch returns what is due once the provisioner has said that a machine will not come.
func FailedLaunch(v *decide.View, launch state.Launch, cause string) Conclude {
	conclusion := replacing{v.State.Replacement, v}.conclude(fmt.Sprintf("The %s did not come: %s.", launch.Kind(), strings.TrimSuffix(cause, ".")))
	conclusion.Failed = []state.Launch{launch}
	return conclusion
}

// arrivalOf returns the node of an awaited machine, or nil. In an autoscaler's pool that is the oldest new one, which
// leaves the later requests theirs.
func (r replacing) arrivalOf(launch state.Launch) (oldest *decide.Node) {
	if !launch.IsAwaited() {
		return nil
	}
	for _, n := range r.view.Nodes {
		// Creation times have whole seconds.
		isNew := n.PoolName() == launch.Pool && !n.CreationTimestamp.Time.Before(launch.AskedAt.Truncate(time.Second))
		matches := launch.NodeClaim == "" && isNew && !r.view.WasLaunched(n) || launch.NodeClaim != "" && cluster.NodeClaimOf(n.Node) == launch.NodeClaim
		if matches && (oldest == nil || n.CreationTimestamp.Before(&oldest.CreationTimestamp)) {
			oldest = n
		}
	}
	return oldest
}

// left returns the nodes that are yet to be emptied.
func (r replacing) left() (nodes []*decide.Node) {
	for _, replaced := range r.Remove {
		if n := r.view.Node(replaced.Name); n != nil && !marks.IsBeingDeleted(n.Node) && (n.Claim == nil || n.Claim.Step.HasPods()) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (r replacing) obstacles() []ebbv1.Reason {
	reasons := methods.SwitchesAgainst(r.view, ebbv1.Replacement)
	for _, n := range r.left() {
		reasons = slices.Concat(reasons, eligibility.Pauses(r.view, n), eligibility.OutOfScope(n), eligibility.ClosedWindow(r.view))
	}
	return reasons
}

func (r replacing) launching() Decision {
	if cause := r.causeNotToLaunch(); cause != "" {
		return due(r.concludeForAWhile(cause))
	}
	if i := slices.IndexFunc(r.Launches, func(l state.Launch) bool { return l.AskedAt.IsZero() }); i >= 0 {
		return due(AskForMachine{i})
	}
	var waits Decision
	for _, launch := range r.Launches {
		deadline := launch.AskedAt.Add(r.view.Settings.Replacement.LaunchTimeout.Duration)
		switch failure, lack := r.failureOf(launch), r.lackOf(launch); {
		case failure != "":
			return due(FailedLaunch(r.view, launch, failure))
		case lack == "":
		case r.view.Now.After(deadline):
			return due(FailedLaunch(r.view, launch, fmt.Sprintf("after %s, %s", text.Duration(r.view.Settings.Replacement.LaunchTimeout.Duration), lack)))
		default:
			waits.Awaits = append(waits.Awaits, Await{Message: lack + "; Ebb gives up at " + text.Time(deadline), Until: deadline})
		}
	}
	if len(waits.Awaits) > 0 {
		return waits
	}
	return due(BeginFilling{})
}

// causeNotToLaunch is set once the nodes that could still go no longer pay for the machines.
func (r replacing) causeNotToLaunch() string {
	lasts := func(hold holds.Hold) bool { return !changesByTheMoment(hold.Code) }
	free := slices.DeleteFunc(r.left(), func(n *decide.Node) bool {
		return len(eligibility.Skips(r.view, n)) > 0 || slices.ContainsFunc(r.view.HoldsOn(n), lasts)
	})
	if len(free) < len(r.Remove) && priceOf(r.Launches) > r.view.HourlyPrice(free...)*r.view.Settings.Replacement.MinSaving.Rest() {
		return fmt.Sprintf("Only %d of the %s can still go.", len(free), text.Count(len(r.Remove), "node"))
	}
	return ""
}

func priceOf(launches []state.Launch) (sum float64) {
	for _, launch := range launches {
		sum += launch.HourlyPrice
	}
	return sum
}

// failureOf says why a machine will not come, as far as the view shows, or returns "".
func (r replacing) failureOf(launch state.Launch) string {
	p, n := r.view.Pool(launch.Pool), r.view.Node(launch.Node)
	switch {
	case launch.Node != "" && n == nil:
		return "its node " + launch.Node + " has gone"
	case n != nil && launch.Type != "" && !strings.EqualFold(cmp.Or(cluster.InstanceType(n.Node), launch.Type), launch.Type):
		return fmt.Sprintf("its node %s is of the type %s", n.Name, cluster.InstanceType(n.Node))
	case launch.Node != "" || launch.NodeClaim != "":
		return ""
	case p == nil:
		return "its pool has gone"
	case p.LaunchError() != "":
		return p.LaunchError()
	case len(p.Unregistered) == 0 && p.TargetSize <= len(p.Nodes) && r.view.Now.Sub(launch.AskedAt) > RequestLag:
		return "its pool has no request for it"
	}
	return ""
}

// lackOf says what keeps a machine from taking pods, or returns "".
func (r replacing) lackOf(launch state.Launch) string {
	n := r.view.Node(launch.Node)
	switch {
	case n == nil:
		return "the " + launch.Kind() + " has not registered"
	case !n.IsServing() || n.Pool == nil || launch.NodeClaim != "" && n.Labels["karpenter.sh/initialized"] != "true":
		return "node " + n.Name + " is not Ready"
	}
	for _, daemon := range offers.DaemonsFor(r.view, n.Node, nil) {
		if owner, _ := cluster.ControllerOf(daemon); r.isAwaitedOn(n, r.view.Cluster.PodsOf(owner)) {
			return fmt.Sprintf("%s has no Ready pod on node %s", owner, n.Name)
		}
	}
	return ""
}

// isAwaitedOn takes a DaemonSet's pods. One that is broken on every older node is not worth waiting for.
func (r replacing) isAwaitedOn(n *decide.Node, pods []*corev1.Pod) bool {
	if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == n.Name && cluster.IsPodReady(pod) }) {
		return false
	}
	isOlder := func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && !r.HasLaunched(pod.Spec.NodeName) }
	return slices.ContainsFunc(pods, cluster.IsPodReady) || !slices.ContainsFunc(pods, isOlder)
}

func (r replacing) filling() (Decision, error) {
	left := r.left()
	if len(left) == 0 {
		return due(r.conclude("")), nil
	}
	if slices.ContainsFunc(left, func(n *decide.Node) bool { return n.Claim != nil }) {
		return awaiting("%s left to drain", text.Count(len(left), "node")), nil
	}
	cause, err := r.causeToStay(left, len(r.Remove))
	if cause == "" {
		return awaiting("the drain of node %s has yet to start", left[0].Name), err
	}
	return due(r.concludeForAWhile(fmt.Sprintf("Node %s cannot go after all. %s", left[0].Name, cause))), nil
}

// concludeForAWhile keeps the next plan from launching the same machines in vain.
func (r replacing) concludeForAWhile(cause string) Conclude {
	conclusion := r.conclude(cause)
	conclusion.Failed = conclusion.Unwanted
	return conclusion
}

// changesByTheMoment is true of the holds that the last drain may have caused.
func changesByTheMoment(code ebbv1.Code) bool {
	return code == ebbv1.DisruptionBudget || code == ebbv1.Rollout
}

// causeToStay says why the first of some nodes stays, if none is going to be drained. It waits out a short squeeze.
func (r replacing) causeToStay(nodes []*decide.Node, drains int) (string, error) {
	settings, elapsed := r.view.Settings.NodeOptimization, r.view.Now.Sub(r.Since)
	// Earlier nodes may have to be removed before another can be claimed.
	if limit := settings.HandOverTimeout.Duration + time.Duration(drains)*(settings.DrainTimeout.Duration+settings.WaitBeforeRemoving.Duration); elapsed > limit {
		return "Its drain did not start within " + text.Duration(limit) + ".", nil
	}
	if elapsed < settings.WaitBeforeRemoving.Duration || r.view.IsDraining() {
		return "", nil
	}
	plan, err := planner.Plan(r.view, planner.Options{Explain: func(n *decide.Node) bool { return n == nodes[0] }})
	if err != nil || slices.ContainsFunc(nodes, func(n *decide.Node) bool { return plan.Verdicts[n.Index].Verdict == ebbv1.Remove }) {
		return "", err
	}
	reasons := plan.Verdicts[nodes[0].Index].Reasons
	if len(reasons) == 0 {
		return "Its pods fit nowhere else.", nil
	}
	for _, reason := range reasons {
		if !changesByTheMoment(reason.Code) && reason.Code != ebbv1.Paused {
			return reason.Message, nil
		}
	}
	return "", nil
}

// conclude wants no machine that has taken no pod of Ebb's, and none at all unless the nodes that were emptied pay for the rest.
func (r replacing) conclude(cause string) Conclude {
	conclusion, emptied, left := Conclude{Cause: cause}, 0.0, r.left()
	for _, replaced := range r.Remove {
		if r.Phase == ebbv1.Filling && !slices.Contains(left, r.view.Node(replaced.Name)) {
			emptied += replaced.HourlyPrice
		}
	}
	for _, launch := range r.Launches {
		isSent := func(pod *corev1.Pod) bool { return marks.SteeredOf(pod).To == launch.Node }
		if launch.Node == "" || !slices.ContainsFunc(r.view.Cluster.PodsOn(launch.Node), isSent) {
			conclusion.Unwanted = append(conclusion.Unwanted, launch)
		}
	}
	if priceOf(r.Launches)-priceOf(conclusion.Unwanted) > emptied {
		conclusion.Unwanted = slices.Clone(r.Launches)
	}
	conclusion.Unwanted = slices.DeleteFunc(conclusion.Unwanted, func(launch state.Launch) bool { return launch.AskedAt.IsZero() })
	return conclusion
}

package simulator

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// Trial is one scheduling attempt for one pod. It is valid until the Simulator changes: see [Trial.Again].
type Trial struct {
	simulator *Simulator
	pod       *corev1.Pod
	state     *framework.CycleState
	// rejected is set when the pod was refused before any node was tried.
	rejected *fwk.Status
	// eligible narrows the nodes, on the word of the narrowedBy plugins.
	eligible   *fwk.PreFilterResult
	narrowedBy sets.Set[string]
	spreads    countedSpreads
	basis      basis
	// accepted and resident spare Place the work of a Fits just before, and of an earlier Place that was reverted.
	accepted nodeState
	resident *resident
}

// nodeState is a node at one moment. The object stands for changes that the moment does not count, such as a taint.
type nodeState struct {
	object *corev1.Node
	at     moment
}

func (t *Trial) stateOf(node *Node) nodeState {
	return nodeState{node.Object(), t.simulator.snapshot.now}
}

// Try starts a scheduling attempt for a pod that is on no node of the Simulator.
func (s *Simulator) Try(pod *corev1.Pod) *Trial {
	s.snapshot.shown = s.snapshot.excerptFor(pod)
	defer func() { s.snapshot.shown = nil }()
	t := s.preFilter(pod)
	t.basis = s.snapshot.shown.basis
	t.basis.isVolatile = t.basis.isVolatile || s.mayClaim(pod)
	return t
}

func (s *Simulator) preFilter(pod *corev1.Pod) *Trial {
	t := &Trial{simulator: s, pod: pod, state: framework.NewCycleState()}
	var status *fwk.Status
	t.eligible, status, t.narrowedBy = s.scheduler.RunPreFilterPlugins(quiet, t.state, pod)
	if !status.IsSuccess() {
		t.rejected = status
	}
	t.spreads = countedSpreadsIn(t.state)
	return t
}

// Fits reports whether the scheduler would accept the node without preempting anything.
func (t *Trial) Fits(node *Node) bool {
	if t.WouldSkew(node) || !t.filter(node).IsSuccess() {
		return false
	}
	t.accepted = t.stateOf(node)
	return true
}

// WouldSkew reports whether a topology spread certainly refuses the node. It is much cheaper than [Trial.Fits].
func (t *Trial) WouldSkew(node *Node) bool { return t.spreads.overflowAt(node.Object()) }

// Refusal says why the pod does not fit on the node, or returns nil if it does.
// Where both a rule and a lack of room stand in the way, it names the rule.
func (t *Trial) Refusal(node *Node) *Refusal {
	status := t.filter(node)
	if status.IsSuccess() {
		return nil
	}
	if plugin := status.Plugin(); plugin == names.NodeResourcesFit || plugin == names.NodeVolumeLimits {
		if rule := t.filterIgnoringRoom(node); !rule.IsSuccess() && causeOf(rule) != LacksDevices {
			status = rule
		}
	}
	return newRefusal(status)
}

// Place puts the pod on the node, and allocates its devices there.
func (t *Trial) Place(node *Node) error {
	var status *fwk.Status
	if t.accepted != t.stateOf(node) {
		status = t.filter(node)
	}
	if status.IsSuccess() {
		status = t.simulator.scheduler.RunReservePluginsReserve(quiet, t.state, t.pod, node.Name())
	}
	if !status.IsSuccess() {
		return fmt.Errorf("placing pod %s/%s on node %s: %s", t.pod.Namespace, t.pod.Name, node.Name(), status.Message())
	}
	if t.resident == nil {
		t.resident = t.simulator.residentOf(t.pod)
	}
	t.simulator.add(new(*t.resident), node) // The indexes tell residents apart by address.
	t.simulator.devices.reserve(t.pod)
	return nil
}

func (t *Trial) filter(node *Node) *fwk.Status {
	switch {
	case t.rejected != nil:
		return t.rejected
	case !t.eligible.AllNodes() && !t.eligible.NodeNames.Has(node.Name()):
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "the pod is tied to other nodes").WithPlugin(sets.List(t.narrowedBy)[0])
	}
	return t.simulator.scheduler.RunFilterPlugins(quiet, t.state, t.pod, node.info)
}

func (t *Trial) filterIgnoringRoom(node *Node) *fwk.Status {
	skipped := t.state.GetSkipFilterPlugins()
	for _, plugin := range []string{names.NodeResourcesFit, names.NodeVolumeLimits} {
		if !skipped.Has(plugin) {
			skipped.Insert(plugin)
			defer skipped.Delete(plugin) // Both come back when the function returns.
		}
	}
	return t.filter(node)
}

// mayClaim reports whether a pod may take a volume or a device, which other nodes could have used too.
func (s *Simulator) mayClaim(pod *corev1.Pod) bool {
	for container := range containersOf(pod) {
		for name := range container.Resources.Requests {
			if s.devices.extended.GetDeviceClass(name) != nil {
				return true
			}
		}
	}
	return len(pod.Spec.ResourceClaims) > 0 ||
		slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

package simulator

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/utils/ptr"
)

// spreadFilter is the scheduler's spread filter, spared the counting where there is a counter.
//
// Its answer depends only on how many more pods a node's domain has than the emptiest.
// So for a constraint with a counter it is asked about a cluster of that one node, with so many pods.
type spreadFilter struct {
	*podtopologyspread.PodTopologySpread
	snapshot *snapshot
	answers  map[spreadQuestion]*fwk.Status
}

func withCounters(build frameworkruntime.PluginFactory, nodes *snapshot) frameworkruntime.PluginFactory {
	return func(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		plugin, err := build(ctx, args, handle)
		if err != nil {
			return nil, err
		}
		spread, ok := plugin.(*podtopologyspread.PodTopologySpread)
		if !ok {
			return nil, fmt.Errorf("the spread filter is a %T", plugin)
		}
		return &spreadFilter{spread, nodes, map[spreadQuestion]*fwk.Status{}}, nil
	}
}

const countedSpreadsKey fwk.StateKey = "CountedSpreads"

// countedSpreads are a pod's hard spreads, in their order.
type countedSpreads []countedSpread

// Clone may share, since nothing changes them.
func (c countedSpreads) Clone() fwk.StateData { return c }

type countedSpread struct {
	corev1.TopologySpreadConstraint
	// counter is nil if the filter counts for itself.
	counter *spreadCounter
	// selectsItself is true if the pod would add to the count.
	selectsItself bool
}

func countedSpreadsIn(state fwk.CycleState) countedSpreads {
	written, _ := state.Read(countedSpreadsKey) // Most pods have none.
	spreads, _ := written.(countedSpreads)
	return spreads
}

// overflowAt spares the filters a node that a spread with a counter would certainly refuse, as it may most of a cluster's.
func (c countedSpreads) overflowAt(node *corev1.Node) bool {
	for i := range c {
		if s := &c[i]; s.counter != nil && s.excessIn(node.Labels[s.TopologyKey])+oneIf(s.selectsItself) > int(s.MaxSkew) {
			return true
		}
	}
	return false
}

// excessIn returns how many more pods a domain has than the emptiest, up to one too many.
func (s *countedSpread) excessIn(domain string) int {
	least := s.counter.least(int(ptr.Deref(s.MinDomains, 1)))
	return max(min(s.counter.domains[domain].pods-least, int(s.MaxSkew)+1), 0)
}

// spreadQuestion is all that the filter's answer depends on.
type spreadQuestion struct {
	excess, maxSkew int
	selectsItself   bool
}

func (f *spreadFilter) PreFilter(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	shown := f.snapshot.shown
	if shown == nil || !slices.ContainsFunc(shown.counters, func(c *spreadCounter) bool { return c != nil }) {
		return f.PodTopologySpread.PreFilter(ctx, state, pod, nodes)
	}
	rest := *pod
	rest.Spec.TopologySpreadConstraints = hardSpreadsOf(pod)
	spreads := make(countedSpreads, len(shown.counters))
	for i, c := range shown.counters {
		constraint := &rest.Spec.TopologySpreadConstraints[i]
		spreads[i] = countedSpread{TopologySpreadConstraint: *constraint, counter: c}
		if c == nil {
			continue
		}
		spreads[i].selectsItself = c.selector.matchesPod(pod)
		// The constraint stays, since its key decides which nodes count for the others.
		constraint.MaxSkew = math.MaxInt32
	}
	state.Write(countedSpreadsKey, spreads)
	return f.PodTopologySpread.PreFilter(ctx, state, &rest, nodes)
}

func (f *spreadFilter) Filter(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	for _, spread := range countedSpreadsIn(state) {
		domain, labelled := node.Node().Labels[spread.TopologyKey]
		if !labelled {
			break // The filter refuses the node for that, and looks no further.
		}
		if spread.counter == nil {
			continue
		}
		excess := spread.excessIn(domain)
		question := spreadQuestion{excess, int(spread.MaxSkew), spread.selectsItself}
		answer, known := f.answers[question]
		if !known {
			answer = f.ask(ctx, pod, spread, &narrowedNode{NodeInfo: node, pods: slices.Repeat([]fwk.PodInfo{spread.counter.sample}, excess)})
			f.answers[question] = answer
		}
		if !answer.IsSuccess() {
			return answer
		}
	}
	return f.PodTopologySpread.Filter(ctx, state, pod, node)
}

// ask runs the filter for one constraint, on a cluster of one node.
func (f *spreadFilter) ask(ctx context.Context, pod *corev1.Pod, spread countedSpread, node fwk.NodeInfo) *fwk.Status {
	alone := spread.TopologySpreadConstraint
	// With fewer domains than it asks for, the filter takes the emptiest to have no pod. The counter has applied the policies.
	alone.MinDomains, alone.NodeTaintsPolicy = new(int32(2)), nil
	bare := &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: corev1.PodSpec{TopologySpreadConstraints: []corev1.TopologySpreadConstraint{alone}}}
	state := framework.NewCycleState()
	if _, status := f.PodTopologySpread.PreFilter(ctx, state, bare, []fwk.NodeInfo{node}); !status.IsSuccess() {
		return status
	}
	return f.PodTopologySpread.Filter(ctx, state, bare, node)
}

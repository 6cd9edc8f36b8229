package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Shortage is a workload that has fewer available pods than before a drain took one.
type Shortage struct {
	Owner cluster.Ref
	// Pod is its newest that is not available. It is nil if the pod that is missing does not exist.
	Pod *corev1.Pod
}

// String reads like "pod default/web-1 is not Ready".
func (s Shortage) String() string {
	switch {
	case s.Pod == nil:
		return s.Owner.String() + " is short of a pod"
	case cluster.IsPodReady(s.Pod):
		return fmt.Sprintf("pod %s has not been Ready for long enough", cluster.NameOf(s.Pod))
	}
	return fmt.Sprintf("pod %s is not Ready", cluster.NameOf(s.Pod))
}

// startingOn returns the node on which the pod has yet to become Ready, or "".
func (s Shortage) startingOn() string {
	if s.Pod == nil || cluster.IsPodReady(s.Pod) {
		return ""
	}
	return s.Pod.Spec.NodeName
}

// Shortages returns those of the workloads that have not got over a drain. The claim is nil once that has been undone.
func (v *View) Shortages(claim *marks.Claim, disrupted []marks.Disrupted) []Shortage {
	var shortages []Shortage
	for _, before := range disrupted {
		if shortage, found := v.shortageOf(claim, before); found {
			shortages = append(shortages, shortage)
		}
	}
	return shortages
}

// shortageOf counts pods as well, since a replacement may itself be replaced. What other drains have taken is theirs to wait for.
func (v *View) shortageOf(claim *marks.Claim, before marks.Disrupted) (Shortage, bool) {
	shortage, whole := Shortage{Owner: before.Owner}, 0
	moving := slices.ContainsFunc(v.InFlight.Drains, func(n *Node) bool {
		return n.Claim != claim && slices.ContainsFunc(n.Claim.Moves, func(move marks.Move) bool { return ptr.Equal(move.Owner, &before.Owner) && v.HasBegun(move) })
	})
	if moving {
		whole++
	}
	for _, pod := range v.Cluster.PodsOf(before.Owner) {
		switch {
		case v.Holds.IsAvailable(pod):
			whole++
		case !cluster.IsActive(pod):
		case slices.Contains(before.Replacements, pod.UID):
			return Shortage{Owner: before.Owner, Pod: pod}, true
		case v.InFlight.IsReplacement(pod):
			whole++
		case shortage.Pod == nil || pod.CreationTimestamp.After(shortage.Pod.CreationTimestamp.Time):
			shortage.Pod = pod
		}
	}
	// A controller that is gone, or of a custom kind, may have no use for another pod.
	workload := v.Cluster.Workload(before.Owner)
	return shortage, whole < before.Ready && (workload == nil && shortage.Pod != nil || workload != nil && whole < workload.Replicas)
}

// ReplacementsOf returns the pods that a drain's workloads have started since it began, but for those of other drains.
func (v *View) ReplacementsOf(claim *marks.Claim) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, workload := range claim.Disrupted {
		for _, pod := range v.Cluster.PodsOf(workload.Owner) {
			isOwn := cmp.Or(v.InFlight.replacedBy[pod.UID], claim) == claim
			if isOwn && cluster.IsActive(pod) && !pod.CreationTimestamp.Time.Before(claim.DrainBegan().Truncate(time.Second)) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// BoundPodsOf returns a controller's active pods that have a node, but for the one with a UID.
func (v *View) BoundPodsOf(owner cluster.Ref, except types.UID) []*corev1.Pod {
	var bound []*corev1.Pod
	for _, pod := range v.Cluster.PodsOf(owner) {
		if pod.UID != except && pod.Spec.NodeName != "" && cluster.IsActive(pod) {
			bound = append(bound, pod)
		}
	}
	return bound
}

// Unrecovered is a workload that an undone drain has left short.
type Unrecovered struct {
	Shortage
	// Node is the one that was being drained, and Until the end of its back-off.
	Node  string
	Until time.Time
}

// heedUndoneDrains looks at the replacements that undone drains left behind. While one is not
// available, no drain starts until the back-off ends, and even then no pod is sent to its node.
func (v *View) heedUndoneDrains() {
	for _, name := range slices.Sorted(maps.Keys(v.State.BackOffs)) {
		backOff := v.State.BackOffs[name]
		shortages := v.Shortages(nil, backOff.Disrupted)
		for _, shortage := range shortages {
			if n := v.Node(shortage.startingOn()); n != nil && n.Closed == Open && shortage.Pod.CreationTimestamp.Time.Before(backOff.Until) {
				n.Closed = ClosedSuspect
			}
		}
		if len(shortages) > 0 && backOff.IsActive(v.Now) {
			v.Unrecovered = append(v.Unrecovered, Unrecovered{shortages[0], name, backOff.Until})
		}
	}
}

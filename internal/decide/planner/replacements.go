package planner

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
	"github.com/ebb-autoscaler/ebb/simulator"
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

// Shortages returns those of the workloads that have not got over a drain. It counts pods, since a replacement may have any name.
func (v *View) Shortages(disrupted []marks.Disrupted) []Shortage {
	var shortages []Shortage
	for _, before := range disrupted {
		shortage, available := Shortage{Owner: before.Owner}, 0
		for _, pod := range v.Cluster.PodsOf(before.Owner) {
			switch {
			case v.Holds.IsAvailable(pod):
				available++
			case cluster.IsActive(pod) && (shortage.Pod == nil || pod.CreationTimestamp.After(shortage.Pod.CreationTimestamp.Time)):
				shortage.Pod = pod
			}
		}
		// A controller that is gone, or of a custom kind, may have no use for another pod.
		workload := v.Cluster.Workload(before.Owner)
		if available < before.Ready && (workload == nil && shortage.Pod != nil || workload != nil && available < workload.Replicas) {
			shortages = append(shortages, shortage)
		}
	}
	return shortages
}

// DrainDeadline is when a drain is given up unless a pod moves. A replacement that is Ready gets the time that it needs to settle.
func (v *View) DrainDeadline(claim *marks.Claim) time.Time {
	var settling time.Duration
	for _, pod := range v.replacementsOf(claim) {
		if cluster.IsPodReady(pod) {
			settling = max(settling, v.Holds.SettleTime(pod))
		}
	}
	return claim.Since.Add(v.Settings.NodeOptimization.DrainTimeout.Duration + claim.Moving.Grace() + settling)
}

// Canary returns a replacement that shows, or has yet to show, whether the next pod would start on a node.
// Waiting for it keeps a bad node or a broken registry from taking one workload after another.
func (v *View) Canary(claim *marks.Claim, destination string) (Shortage, bool) {
	for _, shortage := range v.Shortages(claim.Disrupted) {
		if pod := shortage.Pod; pod != nil && (cluster.HasFailedToStart(pod) || pod.Spec.NodeName == destination && !v.isProven(destination, claim)) {
			return shortage, true
		}
	}
	return Shortage{}, false
}

// proofLife is how long a pod that an earlier drain sent to a node vouches for it.
const proofLife = time.Hour

// isProven reports whether a replacement has lately become available on a node.
func (v *View) isProven(node string, claim *marks.Claim) bool {
	replacements := v.replacementsOf(claim)
	return slices.ContainsFunc(v.Cluster.PodsOn(node), func(pod *corev1.Pod) bool {
		wasSent := marks.SteeredOf(pod).To == node && v.Now.Sub(pod.CreationTimestamp.Time) < proofLife
		return (wasSent || slices.Contains(replacements, pod)) && v.Holds.IsAvailable(pod)
	})
}

// replacementsOf returns the pods that a drain's workloads have started since it began.
func (v *View) replacementsOf(claim *marks.Claim) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, workload := range claim.Disrupted {
		for _, pod := range v.Cluster.PodsOf(workload.Owner) {
			if cluster.IsActive(pod) && !pod.CreationTimestamp.Time.Before(claim.ClaimedAt.Truncate(time.Second)) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

func (s *simulation) replacementsSoFar(from *site) []simulator.Placement {
	if from.claim == nil {
		return nil
	}
	var placed []simulator.Placement
	for _, pod := range s.replacementsOf(from.claim) {
		if at := s.site(pod.Spec.NodeName); at != nil {
			placed = append(placed, simulator.Placement{Pod: pod, Node: at.simulated})
		}
	}
	return placed
}

// heedUndoneDrains looks at the replacements that undone drains left behind. While one is not
// available, no drain starts until the back-off ends, and even then no pod is sent to its node.
func (v *View) heedUndoneDrains() {
	for _, name := range slices.Sorted(maps.Keys(v.State.BackOffs)) {
		backOff := v.State.BackOffs[name]
		shortages := v.Shortages(backOff.Disrupted)
		for _, shortage := range shortages {
			if n := v.nodeByName[shortage.startingOn()]; n != nil && n.closed == open && shortage.Pod.CreationTimestamp.Time.Before(backOff.Until) {
				n.closed = closedSuspect
			}
		}
		if len(shortages) > 0 && backOff.IsActive(v.Now) {
			v.unrecovered = append(v.unrecovered, verdict.Reason{
				Code: verdict.BackingOff, Object: shortages[0].Owner.String(), Until: backOff.Until,
				Message: fmt.Sprintf("Since the drain of node %s, %s. No drain starts until that changes, or until %s.", name, shortages[0], verdict.Time(backOff.Until)),
				Fix:     "Find out why: " + text.Kubectl("-n", shortages[0].Owner.Namespace, "describe", shortages[0].Owner.KubectlName()),
			})
		}
	}
}

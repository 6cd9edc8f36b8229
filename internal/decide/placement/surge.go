package placement

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// surge is the extra pods of one Deployment's rollout, which fitted before the plan.
type surge struct {
	deployment cluster.Ref
	*mover
	pods int
	kind surgeKind
	// seats has a site for each of the pods, which proves that they fit.
	seats []*site
	// trials are kept, as a surge is mostly unseated for room and its rules are as they were.
	trials []*simulator.Trial
}

// surgeKind is equal for surges that differ only in how much room they take.
type surgeKind struct {
	admission simulator.Admission
	// startsIn names the pools in which its pods could start.
	startsIn string
	// isChosen is true if the Deployment has a maxSurge other than the default.
	isChosen bool
	// spreads is set if those are the only rules, and deployment if there are others.
	spreads    string
	deployment cluster.Ref
}

func (s *Simulation) kindOf(extra *surge, deployment *cluster.Workload) surgeKind {
	kind, pod := surgeKind{admission: extra.screen.Admission(), isChosen: deployment.SurgeRule() != cluster.DefaultSurge}, extra.replacement
	for _, p := range s.Pools {
		if len(p.Members) > 0 && s.cannotStart(extra.mover, s.siteOf(p.Members[0])) == "" {
			kind.startsIn += p.Name + " "
		}
	}
	if !extra.hasRules() {
		return kind
	}
	if pod.Spec.Affinity != nil || hasClaims(extra.pod) || len(hostPortsOf(pod)) > 0 {
		kind.deployment = extra.deployment
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		selector, err := metav1.LabelSelectorAsSelector(spread.LabelSelector)
		if err != nil || len(spread.MatchLabelKeys) > 0 || !selector.Matches(labels.Set(pod.Labels)) {
			kind.deployment = extra.deployment
		}
		kind.spreads += pod.Namespace + spread.String()
	}
	return kind
}

// surgeOf returns nil for a Deployment whose rollout buys no node.
func (s *Simulation) surgeOf(deployment *cluster.Workload, limit int) *surge {
	pod := s.runningPodOf(deployment.Ref)
	if pod == nil || min(deployment.MaxSurge(), limit) == 0 || s.Cluster.Priority(pod) < 0 {
		return nil
	}
	// An emptied node would count as a domain with no pods, though it is about to go.
	replacement := *s.replacementOf(pod)
	replacement.Spec.TopologySpreadConstraints = slices.DeleteFunc(slices.Clone(replacement.Spec.TopologySpreadConstraints),
		func(spread corev1.TopologySpreadConstraint) bool { return spread.TopologyKey == corev1.LabelHostname })
	m := &mover{pod: pod, origin: s.site(pod.Spec.NodeName), replacement: &replacement}
	// No more is kept than one node could take, so that a large workload does not keep many.
	most := podsWithin(s.sites[m.origin.Index].simulated.Capacity(), s.screenOf(m).Needs)
	for _, p := range s.Pools {
		if len(p.Members) > 0 && m.screen.Admits(s.sites[p.Members[0].Index].simulated) {
			most = max(most, podsWithin(s.sites[p.Members[0].Index].simulated.Capacity(), m.screen.Needs))
		}
	}
	if len(hostPortsOf(m.replacement)) > 0 || repelsItself(m.replacement) {
		most = min(most, 1)
	}
	extra := &surge{deployment: deployment.Ref, mover: m, pods: min(deployment.MaxSurge(), most, limit)}
	extra.kind = s.kindOf(extra, deployment)
	return extra
}

// covers reports whether another surge of its kind fits wherever this one does.
func (extra *surge) covers(other *surge) bool {
	for d, need := range other.screen.Needs {
		if need > extra.screen.Needs[d] {
			return false
		}
	}
	return other.pods <= extra.pods
}

// repelsItself reports whether an anti-affinity keeps a pod from sharing a node with its siblings.
func repelsItself(pod *corev1.Pod) bool {
	affinity := pod.Spec.Affinity
	return affinity != nil && affinity.PodAntiAffinity != nil &&
		slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
			selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
			return err == nil && selector.Matches(labels.Set(pod.Labels))
		})
}

func (s *Simulation) runningPodOf(deployment cluster.Ref) *corev1.Pod {
	for _, replicaSet := range s.Cluster.ReplicaSetsOf(deployment) {
		for _, pod := range s.Cluster.PodsOf(cluster.RefTo(cluster.ReplicaSetKind, replicaSet)) {
			if cluster.IsActive(pod) && s.Node(pod.Spec.NodeName) != nil {
				return pod
			}
		}
	}
	return nil
}

func podsWithin(room, needs simulator.Amounts) int {
	count := int64(math.MaxInt32)
	for d, need := range needs {
		if need > 0 {
			count = min(count, max(room[d], 0)/need)
		}
	}
	return int(count)
}

// hasRules reports whether more than room, selectors and taints decide where a pod fits.
func (m *mover) hasRules() bool {
	return len(requiredSelectorsOf(m.replacement)) > 0 || hasClaims(m.pod) || len(hostPortsOf(m.replacement)) > 0
}

package placement

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// dependsOnAny reports whether moving one of the other pods could open a node
// to this one: by joining a pod that it must be near, by evening out its
// spread, or by leaving a zone or a claim that they cannot share. Any other
// move only takes room. A wrong yes costs one more try.
func (m *mover) dependsOnAny(others []*mover) bool {
	own, theirs := simulator.Reach{}, simulator.Reach{}
	extend(own, m.selectors())
	for _, other := range others {
		if other == m {
			continue
		}
		if own.MayMatch(other.pod.Labels) || hasClaims(m.pod) && hasClaims(other.pod) {
			return true
		}
		extend(theirs, other.selectors())
	}
	return theirs.MayMatch(m.replacement.Labels)
}

func extend(reach simulator.Reach, selectors []*metav1.LabelSelector) {
	for _, selector := range selectors {
		reach.Add(selector)
	}
}

// selectors returns those of the pod's rules that are about other pods.
func (m *mover) selectors() []*metav1.LabelSelector { return selectorsOf(m.replacement) }

func selectorsOf(pod *corev1.Pod) []*metav1.LabelSelector {
	selectors := requiredSelectorsOf(pod)
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, preferred := range affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			selectors = append(selectors, preferred.PodAffinityTerm.LabelSelector)
		}
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.ScheduleAnyway {
			selectors = append(selectors, constraint.LabelSelector)
		}
	}
	return selectors
}

func requiredSelectorsOf(pod *corev1.Pod) []*metav1.LabelSelector {
	var terms []corev1.PodAffinityTerm
	if affinity := pod.Spec.Affinity; affinity != nil {
		if affinity.PodAffinity != nil {
			terms = append(terms, affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
		}
		if affinity.PodAntiAffinity != nil {
			terms = append(terms, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
		}
	}
	var selectors []*metav1.LabelSelector
	for _, term := range terms {
		selectors = append(selectors, term.LabelSelector)
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable != corev1.ScheduleAnyway {
			selectors = append(selectors, constraint.LabelSelector)
		}
	}
	return selectors
}

func hasClaims(pod *corev1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || len(cluster.ClaimNames(pod)) > 0
}

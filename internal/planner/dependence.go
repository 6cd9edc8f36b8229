package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ebb-autoscaler/ebb/internal/cluster"
)

// dependsOnAny reports whether moving one of the other pods could open a node
// to this one: by joining a pod that it must be near, by evening out its
// spread, or by leaving a zone or a claim that they cannot share. Any other
// move only takes room. A wrong yes costs one more try.
func (m *mover) dependsOnAny(others []*mover) bool {
	selectors := m.selectors()
	return slices.ContainsFunc(others, func(other *mover) bool {
		return other != m && (selectsAny(selectors, other.pod) || selectsAny(other.selectors(), m.replacement) || hasClaims(m.pod) && hasClaims(other.pod))
	})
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

func selectsAny(selectors []*metav1.LabelSelector, pod *corev1.Pod) bool {
	return slices.ContainsFunc(selectors, func(written *metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(written)
		return err != nil || selector.Matches(labels.Set(pod.Labels))
	})
}

func hasClaims(pod *corev1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || len(cluster.ClaimNames(pod)) > 0
}

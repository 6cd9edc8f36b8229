package simulator

import (
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
)

// nodeRules are the rules of a pod that depend on nothing but a node's own object.
type nodeRules struct {
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	// comparesTaints is the scheduler's feature gate for the operators Lt and Gt.
	comparesTaints bool
}

func (r nodeRules) selects(node *corev1.Node) bool {
	// As in the scheduler, a term that does not parse selects nothing.
	selected, _ := r.affinity.Match(node)
	return selected
}

func (r nodeRules) tolerates(node *corev1.Node) bool {
	_, untolerated := schedulinghelpers.FindMatchingUntoleratedTaint(logr.Discard(),
		node.Spec.Taints, r.tolerations, helper.DoNotScheduleTaintsFilterFunc(), r.comparesTaints)
	return !untolerated
}

// admission remembers what one set of rules makes of each node. Most of a
// cluster's pods share a few such sets.
type admission struct {
	nodeRules
	// A node that is in neither set has not been judged since it last changed.
	admitted, barred nodeSet
}

func (a *admission) judge(node *Node) (admitted bool) {
	admitted = a.tolerates(node.Object()) && a.selects(node.Object())
	a.admitted.set(node, admitted)
	a.barred.set(node, !admitted)
	return admitted
}

func (a *admission) forget(node *Node) {
	a.admitted.set(node, false)
	a.barred.set(node, false)
}

func (s *snapshot) admissionOf(pod *corev1.Pod) *admission {
	rules := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		rules.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
	}
	key := encode(&rules)
	a := s.admissions[key]
	if a == nil {
		a = &admission{
			nodeRules: nodeRules{nodeaffinity.GetRequiredNodeAffinity(pod), pod.Spec.Tolerations, s.comparesTaints},
			admitted:  newNodeSet(len(s.nodes)), barred: newNodeSet(len(s.nodes)),
		}
		s.admissions[key] = a
	}
	return a
}

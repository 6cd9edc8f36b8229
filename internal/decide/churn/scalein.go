package churn

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/demand"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// FirstToScaleIn returns the pods that their ReplicaSets should delete before any others: those on
// the nodes that are draining or next, as far as any number of them can go without harm to a spread.
func FirstToScaleIn(v *decide.View) sets.Set[*corev1.Pod] {
	first := sets.New[*corev1.Pod]()
	// Where nothing scales in, the marks would be writes for nothing.
	if !isOn(v) || !demand.HasFallen(v) {
		return first
	}
	leaving := map[cluster.Ref][]*corev1.Pod{}
	for _, n := range leavingNodes(v) {
		for _, pod := range v.Cluster.PodsOn(n.Name) {
			if owner, _ := cluster.ControllerOf(pod); owner.GroupKind() == cluster.ReplicaSetKind && cluster.MustMove(pod) && !marks.IsReleased(pod) {
				leaving[owner] = append(leaving[owner], pod)
			}
		}
	}
	for owner, pods := range leaving {
		if replicaSet := v.Cluster.Workload(owner); replicaSet != nil && isEbbsToRank(v, replicaSet) {
			first.Insert(sparedBySpreads(v, replicaSet, pods)...)
		}
	}
	return first
}

// leavingNodes returns those that are draining, and then those that have this Ebb's taint for the next.
func leavingNodes(v *decide.View) []*decide.Node {
	nodes := slices.Clone(v.InFlight.Drains)
	for _, n := range v.Nodes {
		if taint := cluster.Taint(n.Node, marks.NextTaint.Key); taint != nil && taint.Value == v.Namespace && n.IsServing() {
			nodes = append(nodes, n)
		}
	}
	// The taint is only as fresh as the last plan.
	return slices.DeleteFunc(nodes, func(n *decide.Node) bool {
		return len(eligibility.Pauses(v, n)) > 0 || len(eligibility.OutOfScope(n)) > 0
	})
}

// isEbbsToRank is false of a ReplicaSet whose owner ranks its pods, and of one that shares its spreads with another in a rollout.
func isEbbsToRank(v *decide.View, replicaSet *cluster.Workload) bool {
	if metav1.HasAnnotation(replicaSet.Template.ObjectMeta, corev1.PodDeletionCost) ||
		slices.ContainsFunc(v.Cluster.PodsOf(replicaSet.Ref), func(pod *corev1.Pod) bool { return marks.HasOthersDeletionCost(pod, v.Namespace) }) {
		return false
	}
	deployment, owned := cluster.ControllerOf(replicaSet.Object)
	if !owned {
		return true
	}
	for _, other := range v.Cluster.ReplicaSetsOf(deployment) {
		if other.Name != replicaSet.Name && slices.ContainsFunc(v.Cluster.PodsOf(cluster.RefTo(cluster.ReplicaSetKind, other)), cluster.IsActive) {
			return false
		}
	}
	return true
}

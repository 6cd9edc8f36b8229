package operators

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// maxLineage ends a circle of owners, which the API server allows.
const maxLineage = 6

var (
	podKind       = schema.GroupKind{Kind: "Pod"}
	builtInGroups = []string{"", "apps", "batch", "autoscaling", "policy", "extensions"}
	// editedKinds are custom, but are themselves the workload that a user edits.
	editedKinds = []schema.GroupKind{
		{Group: "argoproj.io", Kind: "Rollout"},
		{Group: "apps.kruise.io", Kind: "CloneSet"},
		{Group: "apps.kruise.io", Kind: "StatefulSet"},
		{Group: "apps.kruise.io", Kind: "DaemonSet"},
		{Group: "apps.openshift.io", Kind: "DeploymentConfig"},
	}
)

func isOperatorKind(kind schema.GroupKind) bool {
	return !slices.Contains(builtInGroups, kind.Group) && !slices.Contains(editedKinds, kind)
}

// ownersOf yields every owner, since some operators mark none as the controller.
func ownersOf(object metav1.Object) iter.Seq[cluster.Ref] {
	return func(yield func(cluster.Ref) bool) {
		for _, owner := range object.GetOwnerReferences() {
			group, _, grouped := strings.Cut(owner.APIVersion, "/")
			if !grouped {
				group = ""
			}
			if !yield(cluster.Ref{Group: group, Kind: owner.Kind, Namespace: object.GetNamespace(), Name: owner.Name}) {
				return
			}
		}
	}
}

// lineage yields an object and then its built-in owners, as far as the cluster holds them.
func lineage(c *cluster.Cluster, object metav1.Object) iter.Seq[metav1.Object] {
	return func(yield func(metav1.Object) bool) {
		for next, depth := object, 0; next != nil && depth < maxLineage && yield(next); depth++ {
			next = parentOf(c, next)
		}
	}
}

func parentOf(c *cluster.Cluster, object metav1.Object) metav1.Object {
	for owner := range ownersOf(object) {
		if workload := c.Workload(owner); workload != nil {
			return workload.Object
		}
		if owner.GroupKind() == podKind {
			if pod := c.Pod(owner.Namespace, owner.Name); pod != nil {
				return pod
			}
		}
	}
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
		return statefulSetOf(c, claim)
	}
	return nil
}

// statefulSetOf goes by the claim's name, since by default a StatefulSet does not own its claims.
func statefulSetOf(c *cluster.Cluster, claim *corev1.PersistentVolumeClaim) metav1.Object {
	for _, set := range cluster.InNamespace(c.StatefulSets, claim.Namespace) {
		for i := range set.Spec.VolumeClaimTemplates {
			ordinal, named := strings.CutPrefix(claim.Name, set.Spec.VolumeClaimTemplates[i].Name+"-"+set.Name+"-")
			if !named {
				continue
			}
			if _, err := strconv.Atoi(ordinal); err == nil {
				return set
			}
		}
	}
	return nil
}

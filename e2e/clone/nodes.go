package clone

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

const (
	// onlyPool holds every node of a dump that names no pools.
	onlyPool = "default"
	// growth is how far a pool may grow, since a dump does not say.
	growth = 100
	// attachAnnotation asks for attachments, which no driver here would complete.
	attachAnnotation = "volumes.kubernetes.io/controller-managed-attach-detach"
)

func prepareNodes(nodes []*corev1.Node) {
	hasPools := slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return cluster.LabelledPool(node) != "" })
	for _, node := range nodes {
		if !hasPools {
			metav1.SetMetaDataLabel(&node.ObjectMeta, kwok.PoolLabel, onlyPool)
		} else if pool := cluster.LabelledPool(node); pool != "" {
			metav1.SetMetaDataLabel(&node.ObjectMeta, kwok.PoolLabel, pool)
		}
		if !cluster.IsNodeReady(node) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, rig.NeverReady, "true")
		}
		delete(node.Annotations, attachAnnotation)
		node.Spec.ProviderID = kwok.ProviderIDPrefix + node.Name
		node.Status.VolumesAttached, node.Status.VolumesInUse = nil, nil
		// Nothing here may have a way to the real machine.
		node.Status.Addresses = nil
	}
}

// groupsOf returns a group with no minimum for each pool of the prepared nodes.
func groupsOf(nodes []*corev1.Node) []kwok.Group {
	var groups []kwok.Group
	for _, node := range nodes {
		id := pools.ID(node.Labels[kwok.PoolLabel])
		if id == "" {
			continue
		}
		i := slices.IndexFunc(groups, func(group kwok.Group) bool { return group.ID == id })
		if i < 0 {
			i = len(groups)
			groups = append(groups, kwok.Group{ID: id, MaxSize: growth, Template: templateFrom(node)})
		}
		groups[i].MaxSize++
	}
	return groups
}

func templateFrom(node *corev1.Node) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: node.Labels},
		Spec:       corev1.NodeSpec{Taints: slices.DeleteFunc(slices.Clone(node.Spec.Taints), isPassing)},
		Status:     corev1.NodeStatus{Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable},
	}
}

// isPassing reports whether a taint tells of one node's state and not of its pool.
func isPassing(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") ||
		strings.Contains(taint.Key, "cluster-autoscaler.kubernetes.io/") ||
		strings.HasSuffix(taint.Key, "ClusterAutoscaler")
}

package offers

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

func count(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

func capacityOf(node *corev1.Node) corev1.ResourceList {
	if len(node.Status.Capacity) == 0 {
		return node.Status.Allocatable
	}
	return node.Status.Capacity
}

// blankOf returns a Ready node like another, without what has befallen that one.
func blankOf(model *corev1.Node) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}},
		Spec:       corev1.NodeSpec{Taints: slices.DeleteFunc(slices.Clone(model.Spec.Taints), marks.IsPassing)},
		Status: corev1.NodeStatus{
			Capacity: capacityOf(model).DeepCopy(), Allocatable: model.Status.Allocatable.DeepCopy(),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:   corev1.NodeSystemInfo{OperatingSystem: model.Status.NodeInfo.OperatingSystem, Architecture: model.Status.NodeInfo.Architecture},
		},
	}
	maps.Copy(node.Labels, model.Labels)
	delete(node.Labels, corev1.LabelHostname)
	return node
}

// nodeOf returns the node of a pool that has none. A back end may not know what the kubelet will reserve, so that is at
// least as much as on the model, which may be nil.
func nodeOf(template *state.Template, model *decide.Node) *corev1.Node {
	node := blankOf(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Labels},
		Spec:       corev1.NodeSpec{Taints: template.Taints},
		Status:     corev1.NodeStatus{Capacity: template.Capacity, Allocatable: template.Allocatable},
	})
	if len(node.Status.Allocatable) == 0 {
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	}
	cluster.CapAmounts(node)
	if model == nil {
		return node
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		left := node.Status.Capacity[name].DeepCopy()
		left.Sub(capacityOf(model.Node)[name])
		if left.Add(model.Status.Allocatable[name]); left.Cmp(node.Status.Allocatable[name]) < 0 {
			node.Status.Allocatable[name] = left
		}
	}
	return node
}

// movedTo gives a node a zone, and the labels by which storage drivers know that zone on another node, which may be nil.
func movedTo(node *corev1.Node, zone string, neighbour *decide.Node) *corev1.Node {
	isZonal := func(key, _ string) bool { return strings.HasSuffix(key, "/zone") || strings.HasSuffix(key, "/zone-id") }
	if zone == "" {
		return node
	}
	maps.DeleteFunc(node.Labels, isZonal)
	if neighbour != nil {
		for key, value := range neighbour.Labels {
			if isZonal(key, value) || key == corev1.LabelTopologyRegion {
				node.Labels[key] = value
			}
		}
	}
	node.Labels[corev1.LabelTopologyZone] = zone
	return node
}

// DaemonsFor returns the pods that would start on a node by themselves: those of the DaemonSets that select it, and the
// model's static pods. The model may be nil.
func DaemonsFor(v *decide.View, node *corev1.Node, model *decide.Node) (pods []*corev1.Pod) {
	for _, set := range v.Cluster.DaemonSets {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name, Labels: set.Spec.Template.Labels}, Spec: set.Spec.Template.Spec}
		if set.DeletionTimestamp != nil || !cluster.NodeFilter(pod)(node) {
			continue
		}
		// A running pod has what admission adds to the template.
		if running := v.Cluster.PodsOf(cluster.RefTo(cluster.DaemonSetKind, set)); len(running) > 0 && v.Requests(running[0]).Covers(v.Requests(pod)) {
			pod.Spec.Containers, pod.Spec.InitContainers = running[0].Spec.Containers, running[0].Spec.InitContainers
		}
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: cluster.DaemonSetKind.Kind, Name: set.Name, UID: set.UID, Controller: new(true)}}
		pods = append(pods, pod)
	}
	if model == nil {
		return pods
	}
	for _, pod := range v.Cluster.PodsOn(model.Name) {
		// A dump may lack the DaemonSets.
		if cluster.GoesWithNode(pod) && cluster.IsActive(pod) && v.Cluster.OwnerOf(pod) == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

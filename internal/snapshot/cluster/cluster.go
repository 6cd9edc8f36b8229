package cluster

import (
	"slices"
	"sort"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Cluster is a set of [Objects] in a fixed order, indexed for look-up. It does
// not change after [New].
type Cluster struct {
	Objects

	nodes         map[string]*corev1.Node
	podsOn        map[string][]*corev1.Pod
	podsOf        map[Ref][]*corev1.Pod
	replicaSetsOf map[Ref][]*appsv1.ReplicaSet
	workloads     map[Ref]*Workload
	pdbs          pdbIndex
	claims        map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes       map[string]*corev1.PersistentVolume
	priorities    map[string]int32
}

// New sorts and indexes the objects. The same objects in any order give the same Cluster.
func New(objects Objects) *Cluster {
	for _, kind := range AllKinds {
		kind.list.sort(&objects)
	}
	return new(Cluster).next(objects, changes{come: objects})
}

// next indexes the sorted objects that some changes lead to. It shares with c all that they leave alone.
func (c *Cluster) next(objects Objects, changed changes) *Cluster {
	gone, come := &changed.gone, &changed.come
	next := &Cluster{
		Objects:       objects,
		podsOn:        regrouped(c.podsOn, gone.Pods, come.Pods, func(pod *corev1.Pod) (string, bool) { return pod.Spec.NodeName, true }),
		podsOf:        regrouped(c.podsOf, gone.Pods, come.Pods, func(pod *corev1.Pod) (Ref, bool) { return ControllerOf(pod) }),
		replicaSetsOf: regrouped(c.replicaSetsOf, gone.ReplicaSets, come.ReplicaSets, func(set *appsv1.ReplicaSet) (Ref, bool) { return ControllerOf(set) }),
		pdbs:          changed.applyToPDBs(c.pdbs, objects.PDBs),
		workloads:     changed.applyToWorkloads(c.workloads),
	}
	next.indexByName()
	return next
}

func (c *Cluster) indexByName() {
	c.nodes = make(map[string]*corev1.Node, len(c.Nodes))
	c.claims = make(map[types.NamespacedName]*corev1.PersistentVolumeClaim, len(c.PersistentVolumeClaims))
	c.volumes = make(map[string]*corev1.PersistentVolume, len(c.PersistentVolumes))
	c.priorities = map[string]int32{}
	for _, node := range c.Nodes {
		c.nodes[node.Name] = node
	}
	for _, claim := range c.PersistentVolumeClaims {
		c.claims[NameOf(claim)] = claim
	}
	for _, volume := range c.PersistentVolumes {
		c.volumes[volume.Name] = volume
	}
	for _, class := range c.PriorityClasses {
		c.priorities[class.Name] = class.Value
	}
}

// NameOf returns an object's namespace and name.
func NameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Node returns the named node, or nil.
func (c *Cluster) Node(name string) *corev1.Node { return c.nodes[name] }

// PodsOn returns the pods bound to a node, finished ones included.
func (c *Cluster) PodsOn(node string) []*corev1.Pod { return c.podsOn[node] }

// PodOn returns the pod of the given name that is bound to a node, or nil.
func (c *Cluster) PodOn(node, namespacedName string) *corev1.Pod {
	for _, pod := range c.podsOn[node] {
		if NameOf(pod).String() == namespacedName {
			return pod
		}
	}
	return nil
}

// UnboundPods returns the pods that have no node yet.
func (c *Cluster) UnboundPods() []*corev1.Pod { return c.podsOn[""] }

// PodsOf returns the pods that a controller owns directly.
func (c *Cluster) PodsOf(owner Ref) []*corev1.Pod { return c.podsOf[owner] }

// ReplicaSetsOf returns the ReplicaSets that a controller owns.
func (c *Cluster) ReplicaSetsOf(owner Ref) []*appsv1.ReplicaSet { return c.replicaSetsOf[owner] }

// Claim returns the named PersistentVolumeClaim, or nil.
func (c *Cluster) Claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return c.claims[types.NamespacedName{Namespace: namespace, Name: name}]
}

// Volume returns the named PersistentVolume, or nil.
func (c *Cluster) Volume(name string) *corev1.PersistentVolume { return c.volumes[name] }

// VolumeOf returns the PersistentVolume bound to the named claim, or nil.
func (c *Cluster) VolumeOf(namespace, name string) *corev1.PersistentVolume {
	if claim := c.Claim(namespace, name); claim != nil {
		return c.volumes[claim.Spec.VolumeName]
	}
	return nil
}

// ConfigMap returns the named ConfigMap, or nil.
func (c *Cluster) ConfigMap(namespace, name string) *corev1.ConfigMap {
	for _, configMap := range c.ConfigMaps {
		if configMap.Namespace == namespace && configMap.Name == name {
			return configMap
		}
	}
	return nil
}

// Priority returns a pod's priority. Admission fills it in, so the class
// matters only for a manifest that no API server has seen.
func (c *Cluster) Priority(pod *corev1.Pod) int32 {
	if pod.Spec.Priority != nil {
		return *pod.Spec.Priority
	}
	return c.priorities[pod.Spec.PriorityClassName]
}

// InNamespace returns the objects of one namespace from a field of a [Cluster], which is sorted.
func InNamespace[T metav1.Object](sorted []T, namespace string) []T {
	from := sort.Search(len(sorted), func(i int) bool { return sorted[i].GetNamespace() >= namespace })
	to := sort.Search(len(sorted), func(i int) bool { return sorted[i].GetNamespace() > namespace })
	return sorted[from:to:to]
}

// Namespace returns the named namespace, or nil.
func (c *Cluster) Namespace(name string) *corev1.Namespace { return named(c.Namespaces, name) }

// CSINode returns a node's list of storage drivers, or nil.
func (c *Cluster) CSINode(name string) *storagev1.CSINode { return named(c.CSINodes, name) }

// Pod returns the named pod, or nil.
func (c *Cluster) Pod(namespace, name string) *corev1.Pod {
	return named(InNamespace(c.Pods, namespace), name)
}

// named looks among sorted objects that have the same namespace, or none.
func named[T metav1.Object](sorted []T, name string) (object T) {
	if i, found := slices.BinarySearchFunc(sorted, name, func(o T, name string) int { return strings.Compare(o.GetName(), name) }); found {
		return sorted[i]
	}
	return object
}

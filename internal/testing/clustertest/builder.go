// Package clustertest builds small clusters for tests.
package clustertest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Now is the moment at which tests look. Everything was created a day before.
var Now = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// Builder collects objects. Its methods return them, for the test to adjust.
type Builder struct {
	cluster.Objects
}

// Cluster indexes the objects as they are now.
func (b *Builder) Cluster() *cluster.Cluster { return cluster.New(b.Objects) }

// Meta returns the metadata of a day-old object.
func Meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: types.UID("uid-" + name), ResourceVersion: "1",
		CreationTimestamp: metav1.NewTime(Now.Add(-24 * time.Hour)),
		Labels:            map[string]string{}, Annotations: map[string]string{},
	}
}

// CPU returns a list with that much CPU.
func CPU(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

// Node adds a Ready node with 4 CPUs and 16Gi, in pool "general" and zone "a".
func (b *Builder) Node(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: Meta("", name), Spec: corev1.NodeSpec{ProviderID: "test://" + name}}
	node.Labels = map[string]string{cluster.PoolLabel: "general", corev1.LabelHostname: name, corev1.LabelTopologyZone: "a"}
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	b.Nodes = append(b.Nodes, node)
	return node
}

// HeldNode adds a node that takes pods and is never removed.
func (b *Builder) HeldNode(name string) *corev1.Node {
	node := b.Node(name)
	node.Annotations["ebb.dev/removal-disabled"] = "true"
	return node
}

// Pod adds a Ready pod with no controller. With no node, it is Pending and unschedulable.
func (b *Builder) Pod(name, cpu, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: Meta(metav1.NamespaceDefault, name)}
	pod.Spec = corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: CPU(cpu)}}}}
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, StartTime: pod.CreationTimestamp.DeepCopy(),
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	if node == "" {
		pod.Status = corev1.PodStatus{
			Phase:      corev1.PodPending,
			Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}},
		}
	}
	b.Pods = append(b.Pods, pod)
	return pod
}

// App is a Deployment with its ReplicaSet and pods.
type App struct {
	Deployment *appsv1.Deployment
	ReplicaSet *appsv1.ReplicaSet
	Pods       []*corev1.Pod
}

// App adds a Deployment with a pod on each of the nodes, named name-0, name-1 and so on.
func (b *Builder) App(name, cpu string, nodes ...string) App {
	replicas := int32(len(nodes)) //nolint:gosec // a test lists few nodes
	app := App{
		Deployment: &appsv1.Deployment{ObjectMeta: Meta(metav1.NamespaceDefault, name)},
		ReplicaSet: &appsv1.ReplicaSet{ObjectMeta: Meta(metav1.NamespaceDefault, name+"-v1")},
	}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name, appsv1.DefaultDeploymentUniqueLabelKey: "v1"}}}
	for i, node := range nodes {
		pod := b.Pod(fmt.Sprintf("%s-%d", name, i), cpu, node)
		pod.Labels, pod.OwnerReferences = maps.Clone(template.Labels), OwnedBy("apps/v1", "ReplicaSet", app.ReplicaSet.Name)
		template.Spec.Containers = pod.DeepCopy().Spec.Containers
		app.Pods = append(app.Pods, pod)
	}
	app.Deployment.Spec = appsv1.DeploymentSpec{Replicas: &replicas, Selector: app.Selector(), Template: *template.DeepCopy()}
	app.Deployment.Status = appsv1.DeploymentStatus{Replicas: replicas, UpdatedReplicas: replicas}
	app.ReplicaSet.Spec = appsv1.ReplicaSetSpec{Replicas: &replicas, Template: template}
	app.ReplicaSet.OwnerReferences = OwnedBy("apps/v1", "Deployment", name)
	b.Deployments, b.ReplicaSets = append(b.Deployments, app.Deployment), append(b.ReplicaSets, app.ReplicaSet)
	return app
}

// Selector selects the app's pods.
func (a App) Selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": a.Deployment.Name}}
}

// With changes the spec of the app's pods and of their template alike.
func (a App) With(edit func(*corev1.PodSpec)) App {
	edit(&a.ReplicaSet.Spec.Template.Spec)
	for _, pod := range a.Pods {
		edit(&pod.Spec)
	}
	return a
}

// In moves the app to a namespace.
func (a App) In(namespace string) App {
	a.Deployment.Namespace, a.ReplicaSet.Namespace = namespace, namespace
	for _, pod := range a.Pods {
		pod.Namespace = namespace
	}
	return a
}

// OwnedBy returns the owner references of an object with that controller.
func OwnedBy(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID("uid-" + name), Controller: new(true)}}
}

// DaemonPod adds a DaemonSet's pod.
func (b *Builder) DaemonPod(cpu, node string) *corev1.Pod {
	pod := b.Pod("agent-"+node, cpu, node)
	pod.OwnerReferences = OwnedBy("apps/v1", "DaemonSet", "agent")
	return pod
}

// PDB adds a PodDisruptionBudget with a minAvailable, and the status that a healthy app gives it.
func (b *Builder) PDB(app App, minAvailable int32) *policyv1.PodDisruptionBudget {
	replicas := *app.Deployment.Spec.Replicas
	pdb := &policyv1.PodDisruptionBudget{
		ObjectMeta: Meta(app.Deployment.Namespace, app.Deployment.Name),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: app.Selector(), MinAvailable: new(intstr.FromInt32(minAvailable))},
		Status: policyv1.PodDisruptionBudgetStatus{
			ExpectedPods: replicas, CurrentHealthy: replicas, DesiredHealthy: minAvailable, DisruptionsAllowed: max(0, replicas-minAvailable),
		},
	}
	b.PDBs = append(b.PDBs, pdb)
	return pdb
}

// Volume adds a bound CSI volume and its claim, both of that name, that only nodes with the label can reach.
func (b *Builder) Volume(name, topologyKey, value string) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: Meta(metav1.NamespaceDefault, name), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name, AccessModes: modes}}
	claim.Annotations["pv.kubernetes.io/bind-completed"], claim.Status.Phase = "yes", corev1.ClaimBound
	volume := &corev1.PersistentVolume{ObjectMeta: Meta("", name), Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}}
	volume.Spec = corev1.PersistentVolumeSpec{
		AccessModes:            modes,
		ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: name},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.example.com", VolumeHandle: name}},
		NodeAffinity:           &corev1.VolumeNodeAffinity{Required: NodesWith(topologyKey, value)},
	}
	b.PersistentVolumes, b.PersistentVolumeClaims = append(b.PersistentVolumes, volume), append(b.PersistentVolumeClaims, claim)
	return volume, claim
}

// EphemeralVolume gives a pod a generic ephemeral volume, with a claim that is bound as [Builder.Volume] does.
func (b *Builder) EphemeralVolume(pod *corev1.Pod, topologyKey, value string) *corev1.PersistentVolumeClaim {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "work", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
	_, claim := b.Volume(pod.Name+"-work", topologyKey, value)
	claim.OwnerReferences = OwnedBy("v1", "Pod", pod.Name)
	return claim
}

// StatefulSet makes an app's pods those of a StatefulSet instead.
func (b *Builder) StatefulSet(app App) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{
		ObjectMeta: Meta(app.Deployment.Namespace, app.Deployment.Name),
		Spec:       appsv1.StatefulSetSpec{Replicas: app.Deployment.Spec.Replicas, Selector: app.Selector(), Template: app.ReplicaSet.Spec.Template},
	}
	b.adopt(app, OwnedBy("apps/v1", "StatefulSet", set.Name))
	b.StatefulSets = append(b.StatefulSets, set)
	return set
}

// Job makes an app's pods those of a Job instead.
func (b *Builder) Job(app App) *batchv1.Job {
	job := &batchv1.Job{
		ObjectMeta: Meta(app.Deployment.Namespace, app.Deployment.Name),
		Spec:       batchv1.JobSpec{Parallelism: app.Deployment.Spec.Replicas, Template: app.ReplicaSet.Spec.Template},
	}
	b.adopt(app, OwnedBy("batch/v1", "Job", job.Name))
	b.Jobs = append(b.Jobs, job)
	return job
}

func (b *Builder) adopt(app App, owner []metav1.OwnerReference) {
	b.Deployments = slices.DeleteFunc(b.Deployments, func(d *appsv1.Deployment) bool { return d == app.Deployment })
	b.ReplicaSets = slices.DeleteFunc(b.ReplicaSets, func(set *appsv1.ReplicaSet) bool { return set == app.ReplicaSet })
	for _, pod := range app.Pods {
		pod.OwnerReferences = owner
	}
}

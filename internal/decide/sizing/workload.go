package sizing

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// The kinds of workload that [cluster] does not name.
const (
	CronJobKind = "CronJob"
	// PodKind is that of a pod with no controller, which is its own workload.
	PodKind = "Pod"
)

// Workload names the pods that share a size.
type Workload struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// String reads like "default/Deployment/web".
func (w Workload) String() string { return w.Namespace + "/" + w.Kind + "/" + w.Name }

// Compare orders workloads by namespace, name and kind.
func (w Workload) Compare(other Workload) int {
	return cmp.Or(cmp.Compare(w.Namespace, other.Namespace), cmp.Compare(w.Name, other.Name), cmp.Compare(w.Kind, other.Kind))
}

// Key names one container of a workload.
type Key struct {
	Workload  Workload
	Container string
}

// WorkloadOf returns a pod's top owner: the Deployment rather than its
// ReplicaSet, and the CronJob rather than its Job.
func WorkloadOf(c *cluster.Cluster, pod *corev1.Pod) Workload {
	owners := ownersOf(c, pod)
	if len(owners) == 0 || cluster.IsMirror(pod) {
		return Workload{pod.Namespace, PodKind, pod.Name}
	}
	top := owners[0]
	if len(owners) > 1 && (top.GroupKind() == cluster.ReplicaSetKind || owners[1].Kind == CronJobKind) {
		top = owners[1]
	}
	return Workload{pod.Namespace, top.Kind, top.Name}
}

// ownersOf returns a pod's controller, that one's controller and so on, as far as the cluster knows them.
func ownersOf(c *cluster.Cluster, pod *corev1.Pod) []cluster.Ref {
	const maxDepth = 4 // Owner references can form a loop.
	var owners []cluster.Ref
	for ref, ok := cluster.ControllerOf(pod); ok && len(owners) < maxDepth; {
		owners = append(owners, ref)
		if owner := c.Workload(ref); owner != nil {
			ref, ok = cluster.ControllerOf(owner.Object)
		} else {
			ref, ok = deploymentByName(ref, pod)
		}
	}
	return owners
}

// deploymentByName serves a dump without ReplicaSets, and a pod that is admitted before the watch shows its own.
func deploymentByName(replicaSet cluster.Ref, pod *corev1.Pod) (cluster.Ref, bool) {
	name, named := strings.CutSuffix(replicaSet.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	deployment := cluster.Ref{Group: replicaSet.Group, Kind: cluster.DeploymentKind.Kind, Namespace: replicaSet.Namespace, Name: name}
	return deployment, named && replicaSet.GroupKind() == cluster.ReplicaSetKind
}

// Containers returns those that run for as long as the pod: its native sidecars and its main containers.
func Containers(spec *corev1.PodSpec) []*corev1.Container {
	containers := make([]*corev1.Container, 0, len(spec.Containers))
	for i := range spec.InitContainers {
		if ptr.Deref(spec.InitContainers[i].RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			containers = append(containers, &spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		containers = append(containers, &spec.Containers[i])
	}
	return containers
}

// StatusOf returns the status of a pod's container. It is empty if there is none.
func StatusOf(pod *corev1.Pod, container string) *corev1.ContainerStatus {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
		for i := range statuses {
			if statuses[i].Name == container {
				return &statuses[i]
			}
		}
	}
	return &corev1.ContainerStatus{}
}

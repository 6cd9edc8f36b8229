// Package demand follows what the pods of each pool request, and says how much more they are likely to request soon.
package demand

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// measurement is the demand at one moment.
type measurement struct {
	cluster simulator.Resources
	pools   map[*decide.Pool]simulator.Resources
}

// measure sums the requests of the pods that need room. A pending pod counts for the pool of its siblings.
func measure(v *decide.View) measurement {
	m := measurement{pools: map[*decide.Pool]simulator.Resources{}}
	siblingsPool := map[cluster.Ref]*decide.Pool{}
	for _, pod := range v.Cluster.Pods {
		if !v.NeedsRoom(pod) {
			continue
		}
		pool := poolOfAny(v, pod)
		if owner, owned := cluster.ControllerOf(pod); owned && pod.Spec.NodeName == "" {
			if _, known := siblingsPool[owner]; !known {
				siblingsPool[owner] = poolOfAny(v, v.Cluster.PodsOf(owner)...)
			}
			pool = siblingsPool[owner]
		}
		requests := v.Requests(pod)
		m.cluster, m.pools[pool] = m.cluster.Plus(requests), m.pools[pool].Plus(requests)
	}
	return m
}

// poolOfAny returns the pool of the first of the pods that is in one, or nil.
func poolOfAny(v *decide.View, pods ...*corev1.Pod) *decide.Pool {
	for _, pod := range pods {
		if n := v.Node(pod.Spec.NodeName); n != nil && n.Pool != nil {
			return n.Pool
		}
	}
	return nil
}

// scaleOuts sums, by pool, the requests of the pods that HorizontalPodAutoscalers want and that do not exist yet.
func scaleOuts(v *decide.View) map[*decide.Pool]simulator.Resources {
	wanted := map[*decide.Pool]simulator.Resources{}
	for _, hpa := range v.Cluster.HPAs {
		if hpa.Status.DesiredReplicas <= hpa.Status.CurrentReplicas {
			continue
		}
		target := hpa.Spec.ScaleTargetRef
		group := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group
		pods := replicasOf(v, cluster.Ref{Group: group, Kind: target.Kind, Namespace: hpa.Namespace, Name: target.Name})
		missing := int64(hpa.Status.DesiredReplicas) - int64(len(pods))
		if pool := poolOfAny(v, pods...); pool != nil && missing > 0 {
			each := v.Requests(pods[0])
			wanted[pool] = wanted[pool].Plus(simulator.Resources{MilliCPU: missing * each.MilliCPU, Memory: missing * each.Memory})
		}
	}
	return wanted
}

// HasBeenScaled reports whether a Deployment has changed more often than it has rolled out, as one under an autoscaler has.
func HasBeenScaled(deployment *appsv1.Deployment) bool {
	rollouts, _ := strconv.ParseInt(deployment.Annotations["deployment.kubernetes.io/revision"], 10, 64) // The first has no number yet.
	return deployment.Generation > max(rollouts, 1)
}

// replicasOf returns the pods that need room of a controller and of its ReplicaSets.
func replicasOf(v *decide.View, workload cluster.Ref) (pods []*corev1.Pod) {
	owners := []cluster.Ref{workload}
	for _, replicaSet := range v.Cluster.ReplicaSetsOf(workload) {
		owners = append(owners, cluster.RefTo(cluster.ReplicaSetKind, replicaSet))
	}
	for _, owner := range owners {
		for _, pod := range v.Cluster.PodsOf(owner) {
			if v.NeedsRoom(pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

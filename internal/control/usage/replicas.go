package usage

import (
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// instance names one container of one pod.
type instance struct{ namespace, pod, container string }

// replica is an instance that the cluster has now.
type replica struct {
	instance
	key  sizing.Key
	pod  *corev1.Pod
	spec *corev1.Container
	// serving is false while the container is down or its pod is unready. What it uses then says nothing of its need.
	serving bool
	started time.Time
}

func replicasIn(c *cluster.Cluster) iter.Seq[replica] {
	return func(yield func(replica) bool) {
		for _, pod := range c.Pods {
			if pod.Spec.NodeName == "" || cluster.IsFinished(pod) {
				continue
			}
			workload := sizing.WorkloadOf(c, pod)
			for _, container := range sizing.Containers(&pod.Spec) {
				if !yield(newReplica(workload, pod, container)) {
					return
				}
			}
		}
	}
}

// newReplica gives a hand-written dump, which has no conditions or container statuses, the benefit of the doubt.
func newReplica(workload sizing.Workload, pod *corev1.Pod, container *corev1.Container) replica {
	r := replica{
		instance: instance{pod.Namespace, pod.Name, container.Name}, key: sizing.Key{Workload: workload, Container: container.Name},
		pod: pod, spec: container, started: pod.CreationTimestamp.Time,
	}
	state := sizing.StatusOf(pod, container.Name).State
	if state.Running != nil {
		r.started = state.Running.StartedAt.Time
	}
	ready := cluster.IsPodReady(pod) || cluster.PodCondition(pod, corev1.PodReady) == nil && pod.Status.Phase != corev1.PodPending
	r.serving = ready && cluster.IsActive(pod) && state.Waiting == nil && state.Terminated == nil
	return r
}

// owesSample reports whether a replica has been up for long enough that a missing sample is a gap.
func (r replica) owesSample(grace time.Duration, now time.Time) bool {
	return r.serving && now.Sub(r.started) >= grace
}

package operators

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// kueueLabels are, in order, what a user puts on a workload, what Kueue puts on
// a pod that it gates, and what it puts on the pods of a job that it starts.
var kueueLabels = []string{"kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/managed", "kueue.x-k8s.io/podset"}

// Queue names the queueing system that admitted a pod, or returns "". It looks at the pod and at its owners.
func Queue(c *cluster.Cluster, pod *corev1.Pod) string {
	for object := range lineage(c, pod) {
		if hasAny(object.GetLabels(), kueueLabels) {
			return "Kueue"
		}
	}
	return ""
}

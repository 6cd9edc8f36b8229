package usage

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// starvedReadings is how many readings in a row tell a lack of CPU from a burst.
	starvedReadings = 3
	// maxKillDistance is how far from an OOM kill a reading can be, and still say how full the node was.
	maxKillDistance = 10 * time.Minute
)

// notePressure takes in what each instance is using, and finds the containers that a cut has left short of CPU.
func (h *History) notePressure(c *cluster.Cluster, readings map[instance]reading, now time.Time) {
	h.latest, h.latestAt = readings, now
	onNode := map[string]int64{}
	for replica := range replicasIn(c) {
		onNode[replica.pod.Spec.NodeName] += readings[replica.instance].millicores
	}
	starved := map[sizing.Key]bool{}
	for replica := range replicasIn(c) {
		node := c.Node(replica.pod.Spec.NodeName)
		saturated := node != nil && sizing.IsSaturated(node, onNode[node.Name])
		if sizing.IsStarved(replica.pod, replica.spec, readings[replica.instance].millicores, saturated) {
			starved[replica.key] = true
		}
	}
	for key, r := range h.records {
		if !starved[key] {
			r.starvedFor = 0
		} else if r.starvedFor++; r.starvedFor >= starvedReadings {
			r.Starved = now
		}
	}
}

// memoryUsed is a [sizing.NodeEvidence.MemoryUsed].
func (h *History) memoryUsed(pod *corev1.Pod, container string, at time.Time) int64 {
	if h.latestAt.Sub(at).Abs() > maxKillDistance {
		return 0
	}
	return h.latest[instance{pod.Namespace, pod.Name, container}].bytes
}

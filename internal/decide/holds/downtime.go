package holds

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// downtime holds a workload's last Ready pod, unless its replacement can be started first.
func (c *Checker) downtime(s subject) []Hold {
	if surge := c.surge(s); surge.Obstacle != "" && !c.allowsDowntime(s) {
		return c.downtimeHold(s, surge)
	}
	return nil
}

// AllowsDowntime reports whether a pod may be evicted even if it is the last Ready one of its
// workload. A budget never says so: charts ship one that allows it for a single replica too.
func (c *Checker) AllowsDowntime(pod *corev1.Pod) bool { return c.allowsDowntime(subject{Pod: pod}) }

func (c *Checker) allowsDowntime(s subject) bool {
	return s.isMarkedSafe() || c.settings.NodeOptimization.AllowDowntime
}

// Downtime returns the hold on a pod for an obstacle that only a simulation shows.
func (c *Checker) Downtime(pod *corev1.Pod, obstacle string) Hold {
	s := c.subject(pod)
	return s.about(c.downtimeHold(s, Surge{Obstacle: obstacle})[0])
}

func (c *Checker) downtimeHold(s subject, surge Surge) []Hold {
	role := "the last Ready pod"
	if !cluster.IsPodReady(s.Pod) {
		role = "not Ready just now, but the only pod"
	}
	message := fmt.Sprintf("Pod %s is %s of %s, and its replacement cannot start first: %s.", s.name(), role, s.workload, surge.Obstacle)
	if surge.remedy != nil {
		return newHold(ebbv1.Downtime, surge.remedy, message, surge.fix)
	}
	return c.liftedByMark(s, ebbv1.Downtime, allowDowntime, message, "If it may be down while it moves, mark it")
}

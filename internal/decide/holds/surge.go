package holds

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Surge says how the last Ready pod of a workload can be moved.
type Surge struct {
	// Possible is true when its replacement can be started before it is evicted.
	Possible bool
	// Obstacle says why not, which means downtime. It is empty when there is
	// nothing to protect: the workload has other Ready pods, or serves nothing.
	Obstacle string

	// remedy and fix are set if there is a better way round the obstacle than to accept downtime.
	remedy *Remedy
	fix    ebbv1.Fix
}

// Surge says whether a pod's replacement should be started first, apart from the question of room.
func (c *Checker) Surge(pod *corev1.Pod) Surge { return c.surge(c.subject(pod)) }

func (c *Checker) surge(s subject) Surge {
	if s.released {
		return Surge{Possible: true}
	}
	if !c.isService(s) {
		return Surge{}
	}
	owner, _ := cluster.ControllerOf(s.Pod)
	// A controller that has more pods than it wants is about to end the others.
	ready := len(c.healthOf(owner).ready)
	wanted := ready
	if workload := c.cluster.Workload(owner); workload != nil {
		wanted = workload.Replicas
	}
	isLast := min(ready, wanted) == 1
	if !cluster.IsPodReady(s.Pod) {
		isLast = ready == 0 && wanted == 1 && c.mayComeBack(s.Pod)
	}
	if !isLast {
		return Surge{}
	}
	if wanted > 1 {
		return Surge{
			Obstacle: "its other pods are not Ready", remedy: mendPods,
			fix: ebbv1.Fix{Advice: "Wait for them, or find out why", Command: text.Kubectl("-n", s.Namespace, "describe", s.workload.KubectlName())},
		}
	}
	if obstacle := c.obstacleInWorkload(s); obstacle != "" {
		return Surge{Obstacle: obstacle}
	}
	if obstacle, fix := c.obstacleAround(s); obstacle != "" {
		return Surge{Obstacle: obstacle, remedy: allowSurge, fix: fix}
	}
	return Surge{Possible: true}
}

// obstacleInWorkload says why two of a workload's pods cannot run side by side, or returns "".
func (c *Checker) obstacleInWorkload(s subject) string {
	workload := c.cluster.Workload(s.workload)
	switch {
	case workload == nil && slices.Contains([]schema.GroupKind{cluster.ReplicaSetKind, cluster.DeploymentKind}, s.workload.GroupKind()):
		return "its Deployment, if it has one, is not known"
	case workload == nil || workload.GroupKind() != cluster.DeploymentKind || s.Labels[templateHash] == "":
		return "it does not belong to a Deployment"
	case workload.MaxSurge() == 0:
		return "its Deployment's strategy allows no surge"
	case len(s.Spec.ResourceClaims) > 0:
		return "it has a device claim"
	}
	for _, name := range cluster.LastingClaimNames(s.Pod) {
		if !isShareable(c.cluster.Claim(s.Namespace, name)) {
			return fmt.Sprintf("volume %s cannot be mounted on two nodes", name)
		}
	}
	if i := slices.IndexFunc(s.Spec.Volumes, isInlineDisk); i >= 0 {
		return fmt.Sprintf("volume %s cannot be mounted on two nodes", s.Spec.Volumes[i].Name)
	}
	return ""
}

// obstacleAround finds what else keeps a pod from being released, and how to change that.
func (c *Checker) obstacleAround(s subject) (obstacle string, fix ebbv1.Fix) {
	selectOtherwise := ebbv1.Fix{Advice: "Have it select by the workload's own labels, which also outlast a rollout."}
	if !c.settings.NodeOptimization.ReplacementFirst {
		return "replacementFirst is off", ebbv1.Fix{Advice: "Set nodeOptimization.replacementFirst or nodeOptimization.allowDowntime to true in the settings."}
	}
	if unread := c.cluster.UnreadOf(cluster.TrafficKinds); len(unread) > 0 {
		return "Ebb cannot see whether " + text.List(unread) + " select by " + templateHash, ebbv1.Fix{Advice: "Let Ebb list and watch " + text.List(unread) + ", as its chart does."}
	}
	if c.budgetSelectsByHash(s.Pod) {
		return "its budget selects by " + templateHash, selectOtherwise
	}
	if object := c.selectorByHash(s.Pod); object != "" {
		return object + " selects by " + templateHash, selectOtherwise
	}
	if quota := c.quotaAgainstSecond(s.Pod); quota != "" {
		return fmt.Sprintf("quota %s has no room for a second pod", quota),
			ebbv1.Fix{Advice: "Raise the quota by one such pod, which a rollout needs too", Command: text.Kubectl("-n", s.Namespace, "edit", "resourcequota", text.Operand(quota))}
	}
	return "", ebbv1.Fix{}
}

func isShareable(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOnce) &&
		!slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod)
}

// isInlineDisk reports whether a pod names a block device directly, with no claim to give its access mode.
func isInlineDisk(v corev1.Volume) bool {
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.ISCSI != nil || v.FC != nil ||
		v.RBD != nil || v.Cinder != nil || v.VsphereVolume != nil || v.PortworxVolume != nil
}

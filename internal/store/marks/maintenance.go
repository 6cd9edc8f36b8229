package marks

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	kuredRebooting     = "weave.works/kured-reboot-in-progress"
	aksScaleDownReason = "kubernetes.azure.com/azure-cluster-autoscaler-scale-down-disabled-reason"
	aksUpgradeStatus   = "kubernetes.azure.com/upgrade-status"
	eksNodeGroup       = "eks.amazonaws.com/nodegroup"
	clusterAPIOutdated = "node.cluster.x-k8s.io/outdated-revision"
)

// MaintenanceSign names the mark by which another tool says that it is
// upgrading or rebooting the node, or returns "".
func MaintenanceSign(node *corev1.Node) string {
	eksTaint := cluster.Taint(node, eksNodeGroup)
	switch {
	case node.Annotations[kuredRebooting] != "":
		return "annotation " + kuredRebooting
	case node.Annotations[aksScaleDownReason] == "upgrade":
		return "annotation " + aksScaleDownReason + "=upgrade"
	case node.Labels[aksUpgradeStatus] == "Quarantined":
		return "label " + aksUpgradeStatus + "=Quarantined"
	case eksTaint != nil && eksTaint.Value == "unschedulable":
		return "taint " + eksNodeGroup + "=unschedulable"
	case cluster.Taint(node, clusterAPIOutdated) != nil:
		return "taint " + clusterAPIOutdated
	}
	return ""
}

// IsCordonedByOthers reports whether the node is cordoned, and neither Ebb nor
// the autoscaler did it.
func IsCordonedByOthers(node *corev1.Node) bool {
	return node.Spec.Unschedulable && !IsClaimed(node) && !IsBeingDeleted(node)
}

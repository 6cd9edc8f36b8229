package planner

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// upgradeSign says how a pool shows that it is being upgraded, or returns "".
// A node that Ebb has emptied is cordoned and out of load balancers, just like
// one in an EKS upgrade, so only the cordons of others count.
func upgradeSign(p *pool) string {
	if p.Upgrading {
		return "its cloud says so"
	}
	versions := sets.New[string]()
	var cordoned *node
	for _, n := range p.nodes {
		if sign := marks.MaintenanceSign(n.Node); sign != "" {
			return fmt.Sprintf("node %s has the %s", n.Name, sign)
		}
		if version := n.Status.NodeInfo.KubeletVersion; version != "" {
			versions.Insert(version)
		}
		if !marks.IsCordonedByOthers(n.Node) || cluster.IsControlPlane(n.Node) {
			continue
		}
		if n.Labels[corev1.LabelNodeExcludeBalancers] == "true" {
			return fmt.Sprintf("node %s is cordoned and out of load balancers", n.Name)
		}
		cordoned = n
	}
	if cordoned != nil && len(versions) > 1 {
		return fmt.Sprintf("it runs the kubelets %s, and node %s is cordoned", text.List(sets.List(versions)), cordoned.Name)
	}
	return ""
}

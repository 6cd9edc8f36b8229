package cluster

import (
	"path"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The names that the autoscaler's providers give to node groups.
var (
	eksGroup        = regexp.MustCompile(`^eks-(.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	eksctlGroup     = regexp.MustCompile(`^eksctl-.+-nodegroup-(.+)-NodeGroup-[0-9A-Za-z]+$`)
	clusterAPIGroup = regexp.MustCompile(`^Machine(?:Deployment|Set|Pool)/[^/]+/(.+)$`)
)

// GroupOf finds the group of a node in a labelled pool. The status names no
// node, so this goes by how each cloud names things, and finds nothing unless
// exactly one group fits. The status may be nil.
func (s *AutoscalerStatus) GroupOf(node *corev1.Node, pool string) (_ AutoscalerGroup, found bool) {
	if s == nil {
		return AutoscalerGroup{}, false
	}
	var fitting []AutoscalerGroup
	for _, group := range s.NodeGroups {
		if group.Name == pool {
			return group, true
		}
		if isGroupOf(group.Name, node, pool) {
			fitting = append(fitting, group)
		}
	}
	if len(fitting) != 1 {
		return AutoscalerGroup{}, false
	}
	return fitting[0], true
}

func isGroupOf(group string, node *corev1.Node, pool string) bool {
	switch cloud, machine, _ := strings.Cut(node.Spec.ProviderID, "://"); {
	case strings.HasPrefix(group, "Machine"):
		// A node names its MachineSet, which is its MachineDeployment's name and a suffix.
		name := submatch(clusterAPIGroup, group)
		return name == pool || strings.HasPrefix(group, "MachineDeployment/") && name == withoutSuffix(node.Annotations[clusterAPIOwnerAnnotation])
	case cloud == "azure":
		return strings.Contains(strings.ToLower(machine), "/virtualmachinescalesets/"+strings.ToLower(group)+"/")
	case cloud == "gce":
		// The group is a URL, and its machines share the zone and the start of its name.
		inZone := strings.Contains(group, "/zones/"+path.Base(path.Dir(machine))+"/")
		return inZone && strings.TrimSuffix(path.Base(group), "-grp") == withoutSuffix(path.Base(machine))
	case node.Labels["kops.k8s.io/instancegroup"] == pool:
		return strings.HasPrefix(group, pool+".")
	case strings.HasPrefix(group, "eks-"):
		return submatch(eksGroup, group) == pool
	}
	return strings.HasPrefix(group, "eksctl-") && submatch(eksctlGroup, group) == pool
}

func submatch(pattern *regexp.Regexp, s string) string {
	if match := pattern.FindStringSubmatch(s); match != nil {
		return match[1]
	}
	return ""
}

func withoutSuffix(name string) string { return name[:max(strings.LastIndex(name, "-"), 0)] }

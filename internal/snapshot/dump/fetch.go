package dump

import (
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// FetchCommand returns a shell command that writes a full dump to cluster.json.
//
// kubectl fetches nothing if the server lacks one of the kinds named, so it
// asks the server which device kinds it has, and whether it has VPAs, metrics and NodePools.
// ConfigMaps are fetched by name, since the others may hold private data.
func FetchCommand() string {
	optional := []string{resourcev1.GroupName, cluster.VPAKind.Group, metricsv1beta1.GroupName, cluster.NodePoolKind.Group}
	var everywhere []string
	for _, kind := range cluster.AllKinds {
		if !slices.Contains(optional, kind.Group) && kind.Kind != "ConfigMap" {
			everywhere = append(everywhere, kind.Kind)
		}
	}
	configMaps := text.Kubectl(slices.Concat([]string{"get", "configmaps"}, cluster.OwnConfigMaps, cluster.DNSAutoscalerConfigMaps,
		[]string{"-n", cluster.DefaultNamespace, "--ignore-not-found", "-o", "json"})...)
	commands := []string{getCommand(everywhere...), configMaps}
	for _, group := range optional {
		commands = append(commands, getIfServed(group))
	}
	return "{ " + strings.Join(commands, "; ") + "; } > cluster.json"
}

// getIfServed returns the command that prints those of a group's kinds that the server has.
func getIfServed(group string) string {
	var resources []string
	for _, kind := range cluster.AllKinds {
		if kind.Group == group {
			resources = append(resources, kind.Resource)
		}
	}
	return text.Kubectl("api-resources", "--api-group="+group, "-o", "name") +
		" | grep -E '^(" + strings.Join(resources, "|") + `)\.' | xargs -I% ` + text.Kubectl("get", "%", "-A", "-o", "json")
}

// getCommand returns the kubectl command that prints all objects of the named kinds.
func getCommand(kinds ...string) string {
	var resources []string
	for _, kind := range cluster.AllKinds {
		if slices.Contains(kinds, kind.Kind) {
			resources = append(resources, kind.Resource)
		}
	}
	return text.Kubectl("get", strings.Join(resources, ","), "-A", "-o", "json")
}

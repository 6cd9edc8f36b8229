package helm

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/testing/helmtest"
)

// valuesOf returns what follows the prefix in each argument that has it.
func valuesOf(args []string, prefix string) (values []string) {
	for _, arg := range args {
		if value, found := strings.CutPrefix(arg, prefix); found {
			values = append(values, value)
		}
	}
	return values
}

func TestEachWayToFindPoolsIsEnough(t *testing.T) {
	t.Parallel()
	needed := map[string]struct {
		values string
		flags  []string
	}{
		"aws":   {"region: r", []string{"region=r"}},
		"azure": {"subscription: s, resourceGroup: g", []string{"subscription=s", "resource-group=g"}},
		"gke":   {"project: p", []string{"project=p"}},
	}
	for _, test := range []struct {
		backend, values string
		flags           []string
	}{
		{"aws", "autoscalerTags: [a, b=c]", []string{"autoscaler-tags=a,b=c"}},
		{"aws", "nodes: ['0:5:web', '1:2:batch']", []string{"nodes=0:5:web", "nodes=1:2:batch"}},
		{"azure", "autoscalerTags: [a=b, c=d]", []string{"autoscaler-tags=a=b,c=d"}},
		{"azure", "nodes: ['0:5:web', '1:2:batch']", []string{"nodes=0:5:web", "nodes=1:2:batch"}},
		{"gke", "cluster: c, location: l", []string{"cluster=c", "location=l"}},
		{"gke", "nodes: ['0:5:https://example.com/web']", []string{"nodes=0:5:https://example.com/web"}},
		{"gke", "location: l, namePrefixes: ['0:5:a', '1:2:b']", []string{"location=l", "name-prefix=0:5:a", "name-prefix=1:2:b"}},
	} {
		base := needed[test.backend]
		ebb, _ := helmtest.New(t).Render("backend: {name: " + test.backend + ", " + test.backend + ": {" + base.values + ", " + test.values + "}}").Container("ebb")
		assert.ElementsMatch(t, slices.Concat(base.flags, test.flags), valuesOf(ebb.Args, "--"+test.backend+"-"))
	}
}

func TestGroupsAreComparedAsByTheCloudsOwnProvider(t *testing.T) {
	t.Parallel()
	helm := helmtest.New(t)
	ignored := func(values string) []string {
		return valuesOf(podOf(t, helm.Render(values, everyBackend)).Spec.Containers[0].Args, "--balancing-ignore-label=")
	}
	assert.Subset(t, ignored("backend: {name: aws}"), []string{"eks.amazonaws.com/nodegroup", "topology.ebs.csi.aws.com/zone", "topology.k8s.aws/zone-id"})
	assert.Subset(t, ignored("backend: {name: azure}"), []string{"agentpool", "kubernetes.azure.com/agentpool", "topology.disk.csi.azure.com/zone"})
	assert.Equal(t, []string{"topology.gke.io/zone", corev1.LabelNodeExcludeBalancers, "team"},
		ignored("{backend: {name: gke, gke: {project: a, location: l, namePrefixes: ['0:5:b']}}, autoscaler: {extraArgs: [--balancing-ignore-label=team]}}"))
	assert.Equal(t, []string{corev1.LabelNodeExcludeBalancers}, ignored("backend: {name: clusterapi}"))
	assert.Empty(t, ignored("{backend: {name: aws}, autoscaler: {extraArgs: [--balancing-label=team]}}"), "the two flags exclude each other")
}

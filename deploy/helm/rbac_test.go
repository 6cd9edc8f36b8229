package helm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/testing/helmtest"
	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
)

// rightsOf lists each as "verb resource", with "[name]" if it is limited to one and "in namespace" if it is a Role's.
func rightsOf(rendered manifest.Manifest) sets.Set[string] {
	rights := sets.New[string]()
	add := func(rules []rbacv1.PolicyRule, where string) {
		for _, rule := range rules {
			var names string
			if len(rule.ResourceNames) > 0 {
				names = fmt.Sprint(rule.ResourceNames[:1])
			}
			for _, verb := range rule.Verbs {
				for _, resource := range rule.Resources {
					rights.Insert(verb + " " + resource + names + where)
				}
			}
		}
	}
	for _, role := range manifest.All[*rbacv1.ClusterRole](rendered) {
		add(role.Rules, "")
	}
	for _, role := range manifest.All[*rbacv1.Role](rendered) {
		add(role.Rules, " in "+role.Namespace)
	}
	return rights
}

func TestRightsGoWithTheirFeatures(t *testing.T) {
	t.Parallel()
	const (
		companion  = "mode: companion\n"
		sidecar    = "backend: {name: kwok}\n"
		clusterAPI = companion + "backend: {name: clusterapi, clusterapi: {cluster: a, namespace: fleet}}\n"
	)
	webhook := []string{"get secrets[ebb-webhook] in kube-system", "update secrets[ebb-webhook] in kube-system", "create pods in kube-system"}
	undo := []string{
		"get nodes", "patch nodes", "patch pods", "patch pods/status", "get nodeclaims", "patch nodeclaims", "delete nodeclaims",
		"get mutatingwebhookconfigurations[ebb.kube-system]", "patch mutatingwebhookconfigurations[ebb.kube-system]",
		"get mutatingwebhookconfigurations[ebb-kube-system]", "delete mutatingwebhookconfigurations[ebb-kube-system]",
	}
	helm := helmtest.New(t)
	for _, test := range []struct {
		base, on, off string
		lost          []string
	}{
		{companion, "settings: {sizing: {automaticallyOptimize: true}}", "", []string{"patch pods/resize"}},
		{companion, "rbac: {allowSizing: true}", "", []string{"patch pods/resize"}},
		{companion, "", "settings: {steering: false}", webhook},
		{companion, "", "webhook: {enabled: false}", webhook},
		{companion + "rbac: {allowSizing: true}\n", "", "settings: {steering: false}", nil},
		{companion + "rbac: {allowSizing: true}\n", "", "settings: {dryRun: true}", append([]string{"create pods/eviction", "patch pods/resize"}, webhook...)},
		{companion + "settings: {dryRun: true}\n", "", "rbac: {readOnly: true}", undo},
		{companion, "settings: {replacement: {enabled: true}}", "", []string{"get nodepools", "list nodepools", "create nodeclaims"}},
		{companion, "", "rbac: {advice: false}", []string{
			"list limitranges", "watch limitranges", "list horizontalpodautoscalers", "watch horizontalpodautoscalers", "list verticalpodautoscalers",
			"get configmaps[ebb-usage-0] in kube-system", "update configmaps[ebb-usage-0] in kube-system", "delete configmaps[ebb-usage-0] in kube-system",
			"list events in default",
		}},
		{clusterAPI, "", "settings: {lowerMinimums: false}\nuninstall: {restoreMinimums: false}", nil},
		{clusterAPI, "", "settings: {dryRun: true}", append([]string{"create pods/eviction"}, webhook...)},
		{clusterAPI + "settings: {dryRun: true}\n", "", "rbac: {readOnly: true}", append([]string{
			"patch clusters in fleet", "patch machinedeployments in fleet", "patch machinesets in fleet", "patch machinepools in fleet",
			"patch machinedeployments/scale in fleet", "patch machinesets/scale in fleet", "patch machinepools/scale in fleet", "patch machines in fleet",
		}, undo...)},
		{companion, "backend: {name: gke, gke: {project: shop, location: europe-west1, cluster: prod}}", "", []string{
			"get configmaps[ebb-gke] in kube-system", "update configmaps[ebb-gke] in kube-system",
		}},
		{sidecar, "settings: {autoscalerProfile: {expander: priority}}", "", []string{"list configmaps in kube-system", "watch configmaps in kube-system"}},
	} {
		on, off := rightsOf(helm.Render(test.base+test.on)), rightsOf(helm.Render(test.base+test.off))
		assert.ElementsMatch(t, test.lost, sets.List(on.Difference(off)), "%+v", test)
		assert.Empty(t, off.Difference(on), "%+v", test)
	}
	assert.Empty(t, rightsOf(helm.Render(sidecar+"rbac: {create: false}")))
}

func TestNoReleaseMayReadOthersSecretsOrDeleteAPod(t *testing.T) {
	t.Parallel()
	rights := rightsOf(helmtest.New(t).Render(allExtras, withKwok, "--set=rbac.allowSizing=true"))
	risky := slices.DeleteFunc(sets.List(rights), func(right string) bool {
		return !slices.ContainsFunc([]string{"*", "secrets", "pods/log", "pods/exec", "delete pods", "roles"}, func(word string) bool { return strings.Contains(right, word) })
	})
	assert.Equal(t, []string{"get secrets[ebb-webhook] in kube-system", "update secrets[ebb-webhook] in kube-system"}, risky)
}

func TestTheAutoscalerReadsDevicesOnlyWhereItNeedsTo(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]bool{
		`{version: "1.34"}`: false,
		`{version: "1.35"}`: true,
		`{version: "1.34", extraArgs: [--enable-dynamic-resource-allocation=true]}`: true,
	} {
		roles := helmtest.New(t).Render("autoscaler: "+values, withKwok).Where(func(o manifest.Object) bool { return manifest.Feature(o) == "autoscaler" })
		assert.Equal(t, want, rightsOf(roles).Has("watch resourceclaims"), values)
	}
}

package dump

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

func TestWarnings(t *testing.T) {
	object := func(apiVersion, kind, name, body string) string {
		return "---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + name + "}, " + body + "}\n"
	}
	pod := func(name, spec string) string {
		return object("v1", "Pod", name, "spec: {nodeName: n1, containers: [{name: main}], "+spec+"}")
	}
	const ownedByWeb = "p, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]"
	namespace, onlyPDB := object("v1", "Namespace", "default", ""), object("policy/v1", "PodDisruptionBudget", "b", "")
	pdb, single := namespace+onlyPDB, object("apps/v1", "Deployment", "web", "")
	whole := pdb + pod("p", "")
	mounting := pdb + pod("p", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")
	claim := object("v1", "PersistentVolumeClaim", "data", "spec: {volumeName: disk}")
	volume := object("v1", "PersistentVolume", "disk", "spec: {csi: {driver: d}}")
	usingDevice := pdb + pod("p", "resourceClaims: [{name: a, resourceClaimName: gpu}, {name: b, resourceClaimName: nic}]")

	for name, tc := range map[string]struct{ input, problem, resources string }{
		"nothing missing": {input: whole},
		"all storage":     {input: mounting + claim + volume + object("storage.k8s.io/v1", "CSINode", "n1", "")},
		"custom owner":    {input: pdb + pod(strings.Replace(ownedByWeb, "apps/v1", "example.com/v1", 1), "")},
		"pods":            {pdb, "has no pods", "pods"},
		"a namespace": {
			whole + object("apps/v1", "ReplicaSet", "web, namespace: shop", "status: {replicas: 2}"), "the pods of namespace shop", "pods",
		},
		"budgets":    {namespace + pod("p", ""), "no PodDisruptionBudgets", "poddisruptionbudgets"},
		"namespaces": {onlyPDB + pod("p", ""), "no Namespaces", "namespaces"},
		"services":   {whole + single, "no Services", "services,networkpolicies"},
		"a service":  {input: whole + single + object("v1", "Service", "kubernetes", "")},
		"owner":      {pdb + pod(ownedByWeb, ""), "1 pod owner (ReplicaSet default/web)", "deployments,replicasets"},
		"claim":      {mounting, "1 PersistentVolumeClaim (default/data)", "persistentvolumes,persistentvolumeclaims,storageclasses,csinodes"},
		"volume":     {mounting + claim, "1 PersistentVolume (disk)", "persistentvolumes,storageclasses,csinodes"},
		"CSINodes":   {mounting + claim + volume, "no CSINodes", "csinodes,csidrivers"},
		"devices":    {usingDevice, "2 ResourceClaims (default/gpu and 1 more)", "resourceclaims,resourceslices,deviceclasses"},
		"slices": {
			whole + object("resource.k8s.io/v1", "ResourceClaim", "gpu", "status: {allocation: {}}"), "no ResourceSlices", "resourceslices,deviceclasses",
		},
	} {
		t.Run(name, func(t *testing.T) {
			warnings := Warnings(cluster.New(mustRead(t, nodeYAML+tc.input)))
			if tc.problem == "" {
				assert.Empty(t, warnings)
				return
			}
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0], tc.problem)
			assert.Contains(t, warnings[0], "kubectl get "+tc.resources+" -A -o json")
		})
	}
}

func TestFetchCommandNamesEveryKindAndNotAllConfigMaps(t *testing.T) {
	command := FetchCommand()
	for _, kind := range cluster.AllKinds {
		assert.Regexp(t, `\b`+kind.Resource+`\b`, command)
	}
	assert.Equal(t, 1, strings.Count(command, "configmaps"))
	assert.Contains(t, command, "get configmaps "+cluster.SettingsConfigMap)
}

func TestDocsGiveTheFetchCommand(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/dumps.md")
	require.NoError(t, err)
	assert.Contains(t, string(page), FetchCommand())
}

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestFixesAsObjects(t *testing.T) {
	b := &ct.Builder{}
	b.Namespaces, b.Services = []*corev1.Namespace{{ObjectMeta: ct.Meta("", "default")}}, []*corev1.Service{{ObjectMeta: ct.Meta("default", "kubernetes")}}
	b.HeldNode("big")
	for _, name := range []string{"n1", "n2", "n3"} {
		b.Node(name)
	}
	b.App("metrics", "100m", "n1", "big").In("kube-system")
	db := b.App("db", "100m", "n2").With(ct.EmptyDir("files", "/data"))
	b.StatefulSet(db)
	b.PDB(db, 1)
	// This fits nowhere else, so giving up its data would gain nothing.
	b.App("search", "100m", "n3", "n3").With(ct.EmptyDir("index", "/data")).With(ct.Selects(corev1.LabelHostname, "n3"))
	// Nor would opening this budget.
	vault := b.App("vault", "100m", "n3")
	b.StatefulSet(vault)
	b.PDB(vault, 1)

	_, objects, _ := strings.Cut(output(t, asDump(t, b.Objects, dump.JSON), "fixes", "-f", "-", "-o", "yaml"), "---\n")

	documents := strings.Split(objects, "---\n")
	require.Len(t, documents, 3)
	assert.YAMLEq(t, `{apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {maxUnavailable: 1, selector: {matchLabels: {app: metrics}}},
	  metadata: {namespace: kube-system, name: metrics, annotations: {ebb.dev/frees: 1 node., ebb.dev/risks: "The autoscaler may then evict its pods too, one at a time, and starts no replacement first."}}}`, documents[0])
	for _, words := range []string{"kind: StatefulSet", "safe-to-evict: \"true\"", "safe-to-evict-local-volumes: files", "1 node, as one of 3 changes", "That data is lost", "It is down"} {
		assert.Contains(t, strings.Join(strings.Fields(documents[1]), " "), words, "one object has both patches")
	}
	assert.Contains(t, documents[2], "minAvailable: null")
}

func TestManyHoldsMakeAShortTableWithAFix(t *testing.T) {
	b := &ct.Builder{}
	for i := range 60 {
		node := b.Node(fmt.Sprint("n", i)).Name
		for j := range 3 {
			b.App(fmt.Sprint("app-", i, "-", j), "100m", node).With(ct.EmptyDir("files", "/data"))
		}
	}
	saved := asDump(t, b.Objects, dump.JSON)

	table := output(t, saved, "plan", "-f", "-")

	assert.Less(t, strings.Count(table, "\n"), 40)
	assert.Contains(t, table, "180 workloads keep data on their nodes")
	assert.Contains(t, table, "patch deployment/app-")
	assert.Greater(t, strings.Count(output(t, saved, "plan", "-f", "-", "-o", "wide"), "\n"), 180)
	summary := decode[ebbv1.Plan](t, output(t, saved, "plan", "-f", "-", "-o", "json")).Summary
	assert.Zero(t, summary.Fixes[0].Frees, "no single fix frees a node")
	assert.Len(t, summary.FixSets[0].Changes, 3)
	assert.Equal(t, 1, summary.FixSets[0].Frees)
	assert.Greater(t, summary.Causes[0].Frees, 50)
}

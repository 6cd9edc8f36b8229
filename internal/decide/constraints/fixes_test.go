package constraints

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/testing/texttest"
)

func TestFixesRespectOwners(t *testing.T) {
	const reconciled = "labels: {addonmanager.kubernetes.io/mode: Reconcile}"
	rook := ownedBy("ceph.rook.io/v1", "CephCluster", "main")
	operated := func(w web) string { return strings.Replace(w.String(), "{name: web}", "{name: web, "+rook+"}", 1) }
	stateful := func(metadata, spec string) string {
		return object("apps/v1", "StatefulSet", "name: db", "spec: {replicas: 1}") +
			object("v1", "Pod", "name: db-0, "+metadata+ownedBy("apps/v1", "StatefulSet", "db"),
				"spec: {containers: ["+soundContainer+"], "+spec+"}, status: {conditions: [{type: Ready, status: 'True'}]}")
	}
	runner := pod("name: r, labels: {app: web}, "+ownedBy("actions.github.com/v1alpha1", "EphemeralRunner", "r"), "{name: main}")
	apart := "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}"
	full := []Pool{{Name: "general", Nodes: []string{"n1"}, MaxSize: 1}}
	const one = "minAvailable: 1"

	for name, test := range map[string]struct {
		objects string
		code    ebbv1.FindingCode
		// says is a part of the fix, and command a part of its command, or empty if it may have none.
		says, command string
	}{
		"an operator's budget":            {web{}.String() + budget("b, "+rook, "maxUnavailable: 0"), ebbv1.BudgetNeverAllows, "protects data", ""},
		"a budget for an operator's pods": {operated(web{}) + budget("b", "maxUnavailable: 0"), ebbv1.BudgetNeverAllows, "CephCluster default/main", ""},
		"a budget for a runner":           {runner + budget("b", one), ebbv1.BudgetNeverAllows, "finish", ""},
		"one budget is an operator's":     {operated(web{}) + budget("a", one) + budget("b, "+rook, one), ebbv1.OverlappingBudgets, "Keep b", "edit pdb/a"},
		"both are":                        {web{}.String() + budget("a, "+rook, one) + budget("b, "+rook, one), ebbv1.OverlappingBudgets, "CephCluster", ""},
		"either may be":                   {operated(web{}) + budget("a", one) + budget("b", one), ebbv1.OverlappingBudgets, "CephCluster", ""},
		"an operator's replica":           {operated(web{replicas: 1}), ebbv1.SingleReplica, "mon.count", ""},
		"an operator's requests":          {operated(web{container: "{name: main}"}), ebbv1.NoRequests, "spec of CephCluster default/main", ""},
		"an operator's anti-affinity":     {operated(web{spec: apart}), ebbv1.RequiredAntiAffinity, "copies of data", ""},
		"an operator's placeholders":      {operated(web{pending: 1, spec: "priority: -1"}), ebbv1.PlaceholderPoolAtMaximum, "CephCluster", ""},
		"an operator's finished pod": {
			finishedPods(pileSize, now.Add(-pileAge)) + object("v1", "Pod", "name: step, "+rook, "spec: {containers: [{name: main}]}, status: {phase: Succeeded}"),
			ebbv1.TerminatedPods, "CephCluster", "",
		},
		"a reconciled ConfigMap": {strings.Replace(dnsConfigMap(true), "namespace:", reconciled+", namespace:", 1), ebbv1.DNSKeepsSecondNode, "add-on manager", ""},
		"a reconciled DNS autoscaler": {
			pod("name: dns, namespace: kube-system, "+reconciled, `{name: main, command: ['--default-params={"linear":{"preventSinglePointFailure":true}}']}`),
			ebbv1.DNSKeepsSecondNode, "add-on manager", "",
		},
		"a StatefulSet":              {stateful("", "nodeName: n1"), ebbv1.SingleReplica, "safe-to-evict", "edit statefulset/db"},
		"a StatefulSet that may go":  {stateful("annotations: {"+safeToEvict+": 'true'}, ", "nodeName: n1"), ebbv1.SingleReplica, "nothing to do", ""},
		"a StatefulSet placeholder":  {stateful("", "priority: -1"), ebbv1.PlaceholderPoolAtMaximum, "less headroom", ""},
		"a runner's requests":        {runner, ebbv1.NoRequests, "wait for it to finish", ""},
		"a Job's template is sealed": {pod("name: p, "+ownedBy("batch/v1", "Job", "j"), "{name: main}"), ebbv1.NoRequests, "next run", ""},
		"a DeploymentConfig": {
			object("v1", "ReplicationController", "name: web-1, "+ownedBy("apps.openshift.io/v1", "DeploymentConfig", "web"), "") +
				pod("name: p, "+ownedBy("v1", "ReplicationController", "web-1"), "{name: main}"),
			ebbv1.NoRequests, "requests", "edit deploymentconfig.apps.openshift.io/web",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario{objects: test.objects, pools: full}
			report := Find(s.input(t, unchanged))
			i := slices.IndexFunc(report.Findings, func(f ebbv1.Finding) bool { return f.Code == test.code })
			require.NotEqual(t, -1, i, report.Findings)
			fix := report.Findings[i].Fix
			texttest.AssertFix(t, fix)
			assert.Contains(t, fix.String(), test.says)
			if test.command == "" {
				assert.NotRegexp(t, "kubectl (edit|patch|delete|scale)", fix)
			} else {
				assert.Contains(t, fix.String(), ": kubectl "+test.command)
			}
			assert.Equal(t, report, Find(s.input(t, redacted)), "a snapshot must give the same report")
		})
	}
}

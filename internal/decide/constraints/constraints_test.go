package constraints

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	"github.com/ebb-autoscaler/ebb/internal/testing/texttest"
)

var now = time.Date(2026, time.January, 2, 0, 0, 0, 0, time.UTC)

const (
	soundContainer = "{name: main, readinessProbe: {exec: {command: [ok]}}, resources: {requests: {cpu: 1, memory: 1Gi}}}"
	selectsWeb     = "labelSelector: {matchLabels: {app: web}}"
	nodes          = `
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 4, memory: 16Gi}}}
---
{apiVersion: v1, kind: Node, metadata: {name: big}, spec: {taints: [{key: gpu, effect: NoSchedule}]}, status: {allocatable: {cpu: 64, memory: 64Gi}}}
`
)

func object(apiVersion, kind, metadata, body string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, body)
}

func ownedBy(apiVersion, kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, controller: true}]", apiVersion, kind, name)
}

// web is a Deployment that gives no finding until a test changes it.
type web struct {
	replicas, pending         int
	container, spec, strategy string
}

func (w web) String() string {
	replicas := cmp.Or(w.replicas, 2)
	out := object("apps/v1", "Deployment", "name: web", fmt.Sprintf("spec: {replicas: %d, strategy: {%s}}", replicas, w.strategy)) +
		object("apps/v1", "ReplicaSet", "name: web-1, "+ownedBy("apps/v1", "Deployment", "web"), fmt.Sprintf("spec: {replicas: %d}", replicas))
	for i := range replicas {
		node := "n1"
		if i < w.pending {
			node = `""`
		}
		out += object("v1", "Pod",
			fmt.Sprintf("name: web-1-%d, labels: {app: web, pod-template-hash: h}, %s", i, ownedBy("apps/v1", "ReplicaSet", "web-1")),
			fmt.Sprintf("spec: {nodeName: %s, containers: [%s], %s}, status: {conditions: [{type: Ready, status: 'True'}]}",
				node, cmp.Or(w.container, soundContainer), w.spec))
	}
	return out
}

func budget(name, spec string) string {
	return object("policy/v1", "PodDisruptionBudget", "name: "+name, "spec: {selector: {matchLabels: {app: web}}, "+spec+"}")
}

func pod(metadata, container string) string {
	return object("v1", "Pod", metadata, "spec: {nodeName: n1, containers: ["+container+"]}")
}

func finishedPods(count int, created time.Time) string {
	var pods strings.Builder
	for i := range count {
		pods.WriteString(object("v1", "Pod", fmt.Sprintf("name: done-%d, creationTimestamp: '%s'", i, created.Format(time.RFC3339)),
			"spec: {containers: [{name: main}]}, status: {phase: Failed}"))
	}
	return pods.String()
}

func dnsConfigMap(prevent bool) string {
	return object("v1", "ConfigMap", "name: kube-dns-autoscaler, namespace: kube-system",
		fmt.Sprintf(`data: {linear: '{"min": 1, "preventSinglePointFailure": %t}'}`, prevent))
}

func placeholderOf(cpu string) string {
	return "{name: main, image: 'registry.k8s.io/pause:3.10', resources: {requests: {cpu: " + cpu + ", memory: 1Gi}}}"
}

type scenario struct {
	objects, settings string
	pools             []Pool
	// want has each finding's severity, code and object, and says is a part of the first one's message or fix.
	want []string
	says string
}

func (s scenario) input(t *testing.T, change func(cluster.Objects) cluster.Objects) Input {
	t.Helper()
	objects, err := dump.Read([]string{dump.Stdin}, strings.NewReader("---"+nodes+s.objects))
	require.NoError(t, err)
	parsed, err := settings.Parse("settings", []byte(s.settings))
	require.NoError(t, err)
	return Input{Cluster: cluster.New(change(objects)), Settings: parsed, Pools: s.pools, Now: now}
}

func unchanged(objects cluster.Objects) cluster.Objects { return objects }

func redacted(objects cluster.Objects) cluster.Objects {
	return dump.Redact(objects, cluster.DefaultNamespace)
}

func scenarios() map[string]scenario {
	const (
		deployment = " Deployment default/web"
		blocked    = "blocking BudgetNeverAllows PodDisruptionBudget default/b"
	)
	sound := web{}.String()
	one := func(finding string) []string { return []string{finding} }
	dnsAutoscaler := pod("name: dns, namespace: kube-system", strings.Replace(soundContainer, "name: main",
		`name: main, command: [/autoscaler, '--default-params={"linear":{"preventSinglePointFailure":true}}', --v=2]`, 1))
	preferring := web{spec: "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}"}.String()
	antiAffinity := func(term string) string {
		return web{spec: "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + term + "}]}}"}.String()
	}
	spread := func(key, when string) string {
		return web{spec: "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + key + ", whenUnsatisfiable: " + when + "}]"}.String()
	}
	pendingPlaceholders := web{replicas: 3, pending: 2, container: placeholderOf("1"), spec: "priority: -10"}.String()
	daemon := pod("name: agent, "+ownedBy("apps/v1", "DaemonSet", "agent"), "{name: main, resources: {requests: {cpu: 500m}}}")

	return map[string]scenario{
		"sound":                  {objects: sound + daemon + budget("b", "minAvailable: 50%")},
		"percentage rounds up":   {objects: sound + budget("b", "maxUnavailable: 1%")},
		"budget without pods":    {objects: budget("b", "maxUnavailable: 0")},
		"nothing unavailable":    {objects: sound + budget("b", "maxUnavailable: 0%"), want: one(blocked), says: `kubectl patch pdb/b -n default --type=merge -p '{"spec":{"minAvailable":null,"maxUnavailable":1}}'`},
		"all must be available":  {objects: sound + budget("b", "minAvailable: 2"), want: one(blocked), says: "minAvailable is 2 with 2 replicas"},
		"minimum rounds up":      {objects: sound + budget("b", "minAvailable: 51%"), want: one(blocked)},
		"budget without a limit": {objects: sound + budget("b", ""), want: one(blocked), says: "neither"},
		"budget for a bare pod":  {objects: pod("name: p, labels: {app: web}", soundContainer) + budget("b", "maxUnavailable: 1"), want: one(blocked), says: `"minAvailable":0`},
		"budget met by a surge": {
			objects: web{replicas: 1}.String() + budget("b", "minAvailable: 1"),
			want:    []string{"warning BudgetNeverAllows PodDisruptionBudget default/b", "info SingleReplica" + deployment},
			says:    "starting the replacement first",
		},
		"budget that no surge meets": {
			objects: web{replicas: 1}.String() + budget("b", "maxUnavailable: 0"), want: []string{blocked, "info SingleReplica" + deployment},
		},
		"two budgets": {
			objects: sound + budget("a", "minAvailable: 1") + budget("b", "minAvailable: 1"), want: one("blocking OverlappingBudgets" + deployment), says: "a and b",
		},

		"hostname spread":       {objects: spread("kubernetes.io/hostname", "DoNotSchedule"), want: one("warning HardHostnameSpread" + deployment), says: "kubectl edit deployment/web -n default"},
		"spread honours taints": {objects: spread("kubernetes.io/hostname", "DoNotSchedule, nodeTaintsPolicy: Honor"), want: one("info HardHostnameSpread" + deployment)},
		"soft hostname spread":  {objects: spread("kubernetes.io/hostname", "ScheduleAnyway")},
		"zone spread":           {objects: spread("topology.kubernetes.io/zone", "DoNotSchedule")},
		"one pod a node":        {objects: antiAffinity("topologyKey: kubernetes.io/hostname, " + selectsWeb), want: one("warning RequiredAntiAffinity" + deployment), says: "keeps 2 nodes"},
		"one pod a zone":        {objects: antiAffinity("topologyKey: zone, " + selectsWeb), want: one("info RequiredAntiAffinity" + deployment)},
		"preferred":             {objects: preferring, want: one("info PreferredAntiAffinity" + deployment), says: "may end up together"},
		"preferred, respected": {
			objects: preferring, settings: "nodeOptimization: {respectPreferredAntiAffinity: true}",
			want: one("info PreferredAntiAffinity" + deployment), says: "counts as required",
		},
		"single replica": {
			objects: web{replicas: 1, strategy: "type: Recreate"}.String(), want: one("warning SingleReplica" + deployment),
			says: "kubectl scale deployment/web -n default --replicas=2",
		},
		"server without a probe": {objects: web{container: strings.Replace(placeholderOf("1"), "name: main", "name: main, ports: [{containerPort: 80}]", 1)}.String(), want: one("warning NoReadinessProbe" + deployment)},
		"worker without a probe": {objects: web{container: placeholderOf("1")}.String(), want: one("info NoReadinessProbe" + deployment)},
		"no requests":            {objects: web{container: "{name: main, readinessProbe: {}}"}.String(), want: one("warning NoRequests" + deployment), says: "cpu and memory"},
		"pod-level requests":     {objects: web{container: "{name: main, readinessProbe: {}}", spec: "resources: {requests: {cpu: 1, memory: 1Gi}}"}.String()},
		"a CronJob's pods": {
			objects: object("batch/v1", "Job", "name: j1, "+ownedBy("batch/v1", "CronJob", "nightly"), "") + pod("name: p, "+ownedBy("batch/v1", "Job", "j1"), "{name: main}"),
			want:    one("warning NoRequests CronJob default/nightly"), says: "kubectl edit cronjob.batch/nightly",
		},
		"a hostile name": {
			objects: pod("name: p, "+ownedBy("apps/v1", "StatefulSet", `"a;\e[2J"`), soundContainer),
			want:    one(`warning SingleReplica StatefulSet default/a;\x1b[2J`), says: `kubectl edit 'statefulset/a;\x1b[2J' -n default`,
		},

		"DNS by ConfigMap":     {objects: dnsConfigMap(true), want: one("warning DNSKeepsSecondNode ConfigMap kube-system/kube-dns-autoscaler")},
		"DNS by argument":      {objects: dnsAutoscaler, want: one("warning DNSKeepsSecondNode Pod kube-system/dns")},
		"DNS ConfigMap counts": {objects: dnsAutoscaler + dnsConfigMap(false)},
		"a pile":               {objects: finishedPods(pileSize, now.Add(-pileAge)), want: one("info TerminatedPods Namespace default"), says: "kubectl delete pods -n default"},
		"a few finished pods":  {objects: finishedPods(pileSize-1, now.Add(-pileAge))},
		"a fresh pile":         {objects: finishedPods(pileSize, now)},
		"pools": {
			pools: []Pool{
				{Name: "small", Nodes: []string{"n1"}, MinSize: 2},
				{Name: "large", Nodes: []string{"a", "b"}, MaxSize: 1},
				{Name: "exact", Nodes: []string{"c"}, MinSize: 1, MaxSize: 1},
			},
			want: []string{"warning PoolAboveMaximum Pool large", "warning PoolBelowMinimum Pool small"},
		},

		"placeholder under the cutoff": {
			objects: web{container: placeholderOf("1"), spec: "priority: -11"}.String(), want: one("warning PlaceholderExpendable" + deployment), says: "--value=-1",
		},
		"batch work under the cutoff": {objects: web{spec: "priority: -11"}.String()},
		"placeholder too large": {
			objects: web{pending: 2, container: placeholderOf("3600m"), spec: "priority: -1"}.String() + daemon, want: one("warning PlaceholderTooLarge" + deployment),
		},
		"placeholder fits a tainted node": {objects: web{pending: 2, container: placeholderOf("8"), spec: "priority: -1, tolerations: [{operator: Exists}]"}.String()},
		"placeholder's pool can grow":     {objects: pendingPlaceholders, pools: []Pool{{Name: "general", Nodes: []string{"n1"}, MaxSize: 2}}},
		"placeholder's pool is full": {
			objects: pendingPlaceholders,
			pools:   []Pool{{Name: "gpu", Nodes: []string{"big"}, MaxSize: 5}, {Name: "general", Nodes: []string{"n1"}, MaxSize: 1}},
			want:    one("warning PlaceholderPoolAtMaximum" + deployment), says: "--replicas=1",
		},
	}
}

func TestFind(t *testing.T) {
	for name, s := range scenarios() {
		t.Run(name, func(t *testing.T) {
			report := Find(s.input(t, unchanged))
			var got []string
			for _, f := range report.Findings {
				got = append(got, fmt.Sprintf("%s %s %s", f.Severity, f.Code, f.Object))
				assert.NotEmpty(t, f.Message)
				texttest.AssertFix(t, f.Fix)
			}
			require.Equal(t, s.want, got)
			if s.says != "" {
				assert.Contains(t, report.Findings[0].Message+"\n"+report.Findings[0].Fix.String(), s.says)
			}
			assert.Equal(t, report, Find(s.input(t, redacted)), "a snapshot must give the same report")
		})
	}
}

func TestHeadroom(t *testing.T) {
	s := scenario{
		objects: web{replicas: 4, pending: 1, container: placeholderOf("1"), spec: "priority: -1"}.String() +
			object("v1", "Pod", "name: estimated", "spec: {nodeName: big, priority: -1, containers: [{name: main, resources: {requests: {cpu: 1, memory: 16Gi}}}]}") +
			object("v1", "Pod", "name: expendable", "spec: {nodeName: n1, priority: -11, containers: ["+soundContainer+"]}"),
		pools:    []Pool{{Name: "general", Nodes: []string{"n1"}}},
		settings: "pools: [{name: general, hourlyPrice: 0.4}]",
	}
	encoded, err := json.Marshal(Find(s.input(t, unchanged)))
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion": "ebb.dev/v1", "kind": "Constraints", "findings": [], "headroom":
		{"pods": 4, "pending": 1, "cpu": "4", "memory": "19Gi", "nodes": 1, "hourlyCost": 1.4813, "unpricedPods": 0}}`, string(encoded))
}

func TestEveryCodeIsDocumentedAndTested(t *testing.T) {
	source, err := os.ReadFile("../../../api/v1/constraints.go")
	require.NoError(t, err)
	page, err := os.ReadFile("../../../docs/reference/constraints.md")
	require.NoError(t, err)
	var tested []string
	for _, s := range scenarios() {
		tested = slices.Concat(tested, strings.Fields(strings.Join(s.want, " ")))
	}

	declared := regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, declared)
	for _, code := range declared {
		assert.Contains(t, string(page), "| `"+code[1]+"` |")
		assert.Contains(t, tested, code[1])
	}
}

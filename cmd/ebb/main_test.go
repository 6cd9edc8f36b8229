package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	textunicode "golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

type result struct {
	exitCode       int
	stdout, stderr string
}

func ebb(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	return runAs(t, "ebb", stdin, args...)
}

func runAs(t *testing.T, program, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	exitCode := execute(t.Context(), commandFor(program, args), strings.NewReader(stdin), &stdout, &stderr)
	return result{exitCode, stdout.String(), stderr.String()}
}

func output(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	r := ebb(t, stdin, args...)
	require.Zero(t, r.exitCode, r.stderr)
	return r.stdout
}

func decode[T any](t *testing.T, document string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(document), &value))
	return value
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func asDump(t *testing.T, objects cluster.Objects, format dump.Format) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, dump.Write(&out, objects, format))
	return out.String()
}

func TestCases(t *testing.T) {
	wants, err := filepath.Glob("testdata/cases/*/want.json")
	require.NoError(t, err)
	require.NotEmpty(t, wants)
	for _, path := range wants {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			want := decode[struct {
				Node    string
				Verdict ebbv1.Verdict
				Codes   []ebbv1.Code
				// Says and Never are words that the reasons must and must not have.
				Says, Never []string
				// To has the node that a pod must move to.
				To map[string]string
			}](t, read(t, path))
			flags := []string{"-f", "-", "-o", "json"}
			if _, err := os.Stat(filepath.Join(folder, "settings.yaml")); err == nil {
				flags = append(flags, "--config", filepath.Join(folder, "settings.yaml"))
			}
			original := read(t, folder, "cluster.yaml")

			plan := decode[ebbv1.Plan](t, output(t, original, append([]string{"plan"}, flags...)...))
			why := decode[ebbv1.Explanation](t, output(t, original, append([]string{"why", want.Node}, flags...)...))

			require.Contains(t, plan.Nodes, why.NodeVerdict, "plan and why should agree")
			assert.Equal(t, want.Verdict, why.Verdict)
			for _, code := range want.Codes {
				assert.True(t, ebbv1.HasCode(why.Reasons, code), "%s is not among %v", code, why.Reasons)
			}
			said := strings.ToLower(fmt.Sprint(why.Reasons))
			for _, word := range slices.Concat(want.Says, want.Never) {
				assert.Equal(t, slices.Contains(want.Says, word), strings.Contains(said, strings.ToLower(word)), "%q in %s", word, said)
			}
			for pod, node := range want.To {
				assert.True(t, slices.ContainsFunc(why.Pods, func(fate ebbv1.PodFate) bool { return fate.Pod == pod && fate.To == node }), "%v", why.Pods)
			}
			snapshot := output(t, original, "snapshot", "-f", "-")
			for _, command := range []string{"plan", "constraints"} {
				args := append([]string{command}, flags...)
				assert.Equal(t, output(t, original, args...), output(t, snapshot, args...), "a snapshot should give the same %s", command)
			}
		})
	}
}

func TestThePlanFormat(t *testing.T) {
	b := &ct.Builder{}
	b.Node("n1")
	b.Node("n2")
	b.PDB(b.App("web", "1", "n1", "n2"), 1)
	b.Pod("debug", "1", "n2")
	b.Namespaces = []*corev1.Namespace{{ObjectMeta: ct.Meta("", "default")}}
	saved := asDump(t, b.Objects, dump.JSON)
	prices := write(t, "settings.yaml", "pools: [{name: general, hourlyPrice: 0.5}]")
	const fix = "Run it from a Deployment or a Job, delete it, or accept its loss: " +
		"kubectl -n default annotate pod debug --overwrite cluster-autoscaler.kubernetes.io/safe-to-evict=true"
	const change = `"code": "NoController", "object": "Pod default/debug", "title": "a controller for default/debug", "fix": "` + fix +
		`", "risk": "A pod that is only marked is gone for good once it is evicted.", "holds": 1`
	want := `{
	  "apiVersion": "ebb.dev/v1", "kind": "Plan", "steering": "assumed",
	  "summary": {"nodes": 2, "leaving": 0, "remove": 1, "held": 1, "needed": 0, "skipped": 0, "moves": 1, "hourlyPrice": 1,
	    "freed": {"cores": 4, "memoryGiB": 16, "percent": 50, "hourlyPrice": 0.5, "monthlyPrice": 365, "pricedNodes": 1},
	    "forecast": {"nodes": 1, "hourlyPrice": 0.5, "freed": {"cores": 4, "memoryGiB": 16, "percent": 50, "hourlyPrice": 0.5, "monthlyPrice": 365, "pricedNodes": 1}},
	    "fixes": [{` + change + `, "frees": 0}],
	    "causes": [{"title": "1 pod has no controller", "changes": [{` + change + `}], "holds": 1, "frees": 0}]},
	  "steps": [{"node": "n1", "pool": "general", "by": "NodeOptimization", "moves": [{"pod": "default/web-0", "to": "n2"}]}],
	  "nodes": [
	    {"name": "n1", "pool": "general", "verdict": "remove"},
	    {"name": "n2", "pool": "general", "verdict": "held", "reasons": [{"code": "NoController", "object": "Pod default/debug",
	      "message": "Pod default/debug has no controller, so nothing would replace it.", "fix": "` + fix + `"}]}]}`

	assert.JSONEq(t, want, output(t, saved, "plan", "-f", "-", "--config", prices, "-o", "json"))
	fromYAML, err := yaml.YAMLToJSON([]byte(output(t, saved, "plan", "-f", "-", "--config", prices, "-o", "yaml")))
	require.NoError(t, err)
	assert.JSONEq(t, want, string(fromYAML))
	const outcome = `Of 2 nodes, 1 can go with 1 move. Nodes held: 1. Needed: 0. Skipped: 0.
That leaves 1 node, and frees 4.0 cores and 16.0 GiB, 50.0% of the cluster's cost: 0.50 an hour, or 365.00 a month.
This assumes that Ebb's webhook steers each replacement. For a plan without it, set steering to false.
`
	const causes = `
NODES   VERDICT   REASON         DETAIL
1       held      NoController   1 pod has no controller: default/debug
`
	assert.Equal(t, outcome+`
STEP   NODE   POOL      DETAIL
1      n1     general   1 move
`+causes+`
More: -o wide for every node, `+"`ebb why NODE` for one, `ebb fixes` for every hold.\n", output(t, saved, "plan", "-f", "-", "--config", prices))
	assert.Equal(t, outcome+`
NODE   POOL      VERDICT   REASON         DETAIL
n1     general   remove    step 1         1 move
n2     general   held      NoController   Pod default/debug has no controller, so nothing would replace it.
`+causes, output(t, saved, "plan", "-f", "-", "--config", prices, "-o", "wide"))
}

func TestADumpGivesTheSamePlanHoweverItWasSaved(t *testing.T) {
	objects := ct.Random(7).Objects
	asJSON, asYAML := asDump(t, objects, dump.JSON), asDump(t, objects, dump.YAML)
	want := output(t, asJSON, "plan", "-f", "-", "-o", "json")
	require.NotEmpty(t, decode[ebbv1.Plan](t, want).Steps)

	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte(asJSON))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	crlf := strings.ReplaceAll(asYAML, "\n", "\r\n")
	powerShell, err := textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	rest := objects
	rest.Nodes = nil

	for name, files := range map[string][]string{
		"YAML":         {asYAML},
		"gzip":         {zipped.String()},
		"CRLF":         {crlf},
		"a BOM":        {"\ufeff" + asJSON},
		"UTF-16":       {powerShell},
		"twice":        {asJSON, asYAML},
		"two files":    {asDump(t, rest, dump.YAML), asDump(t, cluster.Objects{Nodes: objects.Nodes}, dump.JSON)},
		"unknown kind": {asYAML + "---\n{apiVersion: example.com/v1, kind: Node, metadata: {name: impostor}}\n"},
	} {
		args := []string{"plan", "-o", "json"}
		for _, content := range files {
			args = append(args, "-f", write(t, "dump", content))
		}
		assert.Equal(t, want, output(t, "", args...), name)
	}
}

func TestWarningsGoToStderrAndIntoEveryOutput(t *testing.T) {
	config := write(t, "s.yaml", "{pools: [{name: genral, enabled: false}], excludeNamespaces: [shopp]}")
	for _, command := range [][]string{{"plan"}, {"why", "n1"}, {"fixes"}, {"constraints"}, {"status"}} {
		for _, format := range []string{"table", "json", "yaml"} {
			r := ebb(t, read(t, "testdata/cases/plain/cluster.yaml"), append(command, "-f", "-", "-o", format, "--config", config)...)

			require.Zero(t, r.exitCode)
			for _, words := range []string{"has no PodDisruptionBudgets", "genral", "shopp"} {
				assert.Contains(t, r.stderr, words, command)
				assert.Contains(t, r.stdout, words, "%s as %s", command, format)
			}
		}
	}
}

func TestBadInputGetsAnErrorAndNoOutput(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	good := "testdata/cases/plain/cluster.yaml"
	whole := output(t, "", "snapshot", "-f", good)
	for want, args := range map[string][]string{
		"cut.json":                         {"plan", "-f", write(t, "cut.json", whole[:len(whole)/2])},
		"empty.yaml":                       {"plan", "-f", write(t, "empty.yaml", "")},
		"notes.txt":                        {"plan", "-f", write(t, "notes.txt", "Dear diary")},
		"nowhere.json":                     {"plan", "-f", "nowhere.json"},
		`s.yaml:1: unknown key "dryrun"`:   {"plan", "-f", good, "--config", write(t, "s.yaml", "dryrun: true")},
		"must be one of table, json, yaml": {"plan", "-f", good, "-o", "xml"},
		`there is no node "n9"`:            {"why", "n9", "-f", good},
		"takes one argument":               {"why", "-f", good},
		"to read a dump instead, pass -f":  {"plan"},
		"stat missing-kubeconfig":          {"run", "--kubeconfig", "missing-kubeconfig"},
		"must be at least 1s":              {"run", "--lease-duration", "10ms"},
		`unknown command "enabel"`:         {"pool", "enabel", "general"},
		`"autoscaler-version" not set`:     {"profile", "flags"},
		"1.29":                             {"profile", "flags", "--autoscaler-version", "1.29"},
	} {
		r := ebb(t, "", args...)
		assert.Equal(t, 1, r.exitCode, want)
		assert.Empty(t, r.stdout, want)
		assert.Contains(t, r.stderr, want)
	}
}

func TestOverridesAreListed(t *testing.T) {
	b := &ct.Builder{}
	b.Node("n1")
	b.ConfigMaps = append(b.ConfigMaps, &corev1.ConfigMap{
		ObjectMeta: ct.Meta("ebb", cluster.StateConfigMap),
		Data:       map[string]string{"state.json": `{"settings": {"evictor.dryRun": "true"}}`},
	})
	assert.Regexp(t, `evictor.dryRun +true +false`, output(t, asDump(t, b.Objects, dump.JSON), "overrides", "-n", "ebb", "-f", "-"))
}

func TestProfileFlags(t *testing.T) {
	aks := `{"name": "prod", "autoScalerProfile": {"maxEmptyBulkDelete": "25", "scanInterval": "30s", "expander": null}}`
	assert.Subset(t, strings.Fields(output(t, aks, "profile", "flags", "--autoscaler-version", "1.36", "-f", "-")),
		[]string{"--max-scale-down-parallelism=25", "--scan-interval=30s", "--expander=least-waste"})

	config := write(t, "settings.yaml", "autoscalerProfile: {max-empty-bulk-delete: 25}")
	assert.Contains(t, strings.Fields(output(t, "", "profile", "flags", "--autoscaler-version", "1.30", "--config", config)), "--max-empty-bulk-delete=25")
}

func TestNamesCannotReachTheTerminalAsControlCodes(t *testing.T) {
	const evil = "\x1b[2J\u009b1m\u202e\r\x7f"
	b := &ct.Builder{}
	b.Node("n1" + evil).Labels[cluster.PoolLabel] = evil
	b.Node("n2").Labels[cluster.PoolLabel] = evil
	b.App("web"+evil, "1", "n1"+evil).With(ct.Mounts(evil)).Pods[0].Annotations["ebb.dev/removal-disabled"] = evil
	saved := asDump(t, b.Objects, dump.JSON)
	acts := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }

	for _, command := range [][]string{{"plan"}, {"why", "n1" + evil}, {"why", evil}, {"fixes"}, {"constraints"}, {"status"}, {"snapshot"}} {
		for _, format := range []string{"table", "json", "yaml"} {
			r := ebb(t, saved, append(command, "-f", "-", "-o", format)...)
			require.NotEmpty(t, r.stdout+r.stderr)
			assert.False(t, strings.ContainsFunc(r.stdout+r.stderr, acts), "%q as %s:\n%q\n%q", command, format, r.stdout, r.stderr)
		}
	}
	plan := decode[ebbv1.Plan](t, output(t, saved, "plan", "-f", "-", "-o", "json"))
	assert.Equal(t, "n1"+evil, plan.Nodes[0].Name, "a program still gets the name itself")
}

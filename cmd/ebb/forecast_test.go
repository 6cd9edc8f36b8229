package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// twoToSpare has three nodes, of which n1 and n2 can go.
func twoToSpare() *ct.Builder {
	b := &ct.Builder{}
	b.App("web", "100m", b.Node("n1").Name, b.Node("n2").Name, b.HeldNode("n3").Name)
	return b
}

func pausedDump(t *testing.T, cause string) string {
	t.Helper()
	b := twoToSpare()
	b.ConfigMaps = []*corev1.ConfigMap{{
		ObjectMeta: ct.Meta(cluster.DefaultNamespace, cluster.StateConfigMap),
		Data:       map[string]string{"state.json": fmt.Sprintf(`{"version": 1, "paused": {"since": "2026-01-01T00:00:00Z", "cause": %q}}`, cause)},
	}}
	return asDump(t, b.Objects, dump.JSON)
}

func TestAClosedWindowShowsWhatWillGoAndWhen(t *testing.T) {
	opening := time.Now().UTC().Add(3 * time.Hour).Truncate(time.Hour)
	window := fmt.Sprintf(`nodeOptimization: {allowDuring: [{start: "%s", end: "%s"}]}`, opening.Format("15:04"), opening.Add(time.Hour).Format("15:04"))
	saved, config, when := asDump(t, twoToSpare().Objects, dump.JSON), "--config="+write(t, "settings.yaml", window), text.Time(opening)

	plan := output(t, saved, "plan", "-f", "-", config)
	assert.Contains(t, plan, "Of 3 nodes, 2 can go with 2 moves from "+when+". Nodes held: 1. Needed: 0. Skipped: 0.\n")
	assert.Contains(t, plan, "That leaves 1 node")
	assert.Regexp(t, `\n2 +n[12] +general +1 move\n`, plan)
	assert.Regexp(t, "Mode:     waiting for the next window, which opens at "+when+"\nNext:     2 nodes can go from "+when+": n[12] and n[12]\n", output(t, saved, "status", "-f", "-", config))
	assert.Regexp(t, `Verdict:  skipped for now, and then removed as step \d`, output(t, saved, "why", "n1", "-f", "-", config))
}

func TestAPauseShowsWhatWillGo(t *testing.T) {
	saved := pausedDump(t, "quarterly close")

	assert.Regexp(t, "^Of 3 nodes, 2 can go with 2 moves once Ebb is resumed.*\n.*quarterly close.*: ebb resume\n", output(t, saved, "plan", "-f", "-"))
	assert.Contains(t, output(t, saved, "status", "-f", "-"), "Next:     2 nodes can go once Ebb is resumed: ")
	assert.Len(t, decode[ebbv1.Status](t, output(t, saved, "status", "-f", "-", "-o", "json")).Postponed.Steps, 2)
}

func TestThePlanCallsAClaimedNodeLeaving(t *testing.T) {
	b := twoToSpare()
	marks.Claim{Namespace: cluster.DefaultNamespace, By: ebbv1.NodeOptimization, Pool: "general"}.Take(b.Nodes[0], time.Now())
	saved := asDump(t, b.Objects, dump.JSON)

	plan := output(t, saved, "plan", "-f", "-")

	assert.Contains(t, plan, "Of 3 nodes, 1 is leaving and 1 more can go with 1 move. Nodes held: 1. Needed: 0. Skipped: 0.\nThat leaves 1 node, and frees 8.0 cores")
	assert.Regexp(t, `LEAVING +POOL +DETAIL\nn1 +general +Draining: `, plan)
	assert.Regexp(t, `\nn1 +general +leaving +InProgress `, output(t, saved, "plan", "-f", "-", "-o", "wide"))
}

func TestThePluginSaysKubectlInItsAdvice(t *testing.T) {
	const cause = "ebb is noisy in -n ebb status"
	saved := pausedDump(t, cause)
	for _, args := range [][]string{{"plan"}, {"plan", "-o", "json"}, {"fixes"}, {"why", "n1"}, {"why", "n1", "-o", "yaml"}} {
		args = append(args, "-f", "-")
		// YAML folds long lines.
		said := strings.Join(strings.Fields(runAs(t, pluginName, saved, args...).stdout), " ")

		assert.Contains(t, said, "kubectl ebb ", args)
		assert.NotRegexp(t, `\bebb [a-z]`, strings.NewReplacer("kubectl ebb", "", cause, "").Replace(said), args)
		assert.NotContains(t, output(t, saved, args...), "kubectl ebb", args)
	}
	assert.Contains(t, runAs(t, pluginName, saved, "why", "n1", "-f", "-").stdout, ": "+cause, "an operator's words stay as they are")
	assert.Contains(t, runAs(t, pluginName, "", "overrides", "clear").stderr, "`kubectl ebb overrides`")
}

func TestEventsRefusesBadFlagsBeforeItConnects(t *testing.T) {
	for want, args := range map[string][]string{
		`--since is "yesterday": want a time such as 12h`: {"--since", "yesterday"},
		`--since is "": want`:                             {"--since="},
		"that time has not come":                          {"--since", "2999-01-01T00:00:00Z"},
		"[actions watch]":                                 {"--actions", "-w"},
	} {
		r := ebb(t, "", append([]string{"events", "--kubeconfig", write(t, "empty", "")}, args...)...)
		assert.Equal(t, 1, r.exitCode)
		assert.Contains(t, r.stderr, want)
	}
}

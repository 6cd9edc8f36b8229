//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ebb-autoscaler/ebb/e2e/browser"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

const (
	poolSwitch = `[role=switch][aria-label="Ebb works in pool general"]`
	// markup would run, load and restyle, were it taken for HTML.
	markup = `"><img src=x onerror="window.injected=1"><script>window.injected=1</script><b>bold</b> &amp;`
)

func settingSwitch(label string) string { return fmt.Sprintf(`[role=switch][aria-label=%q]`, label) }

func TestTheConsoleRunsALiveCluster(t *testing.T) {
	t.Parallel()
	browser.Require(t)
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.makeSpare(stuckWeb)
	marked := rig.App{Name: "marked", MilliCPU: 100, Annotations: map[string]string{"ebb.dev/removal-disabled": markup}}
	require.NoError(t, c.RunBarePod(t.Context(), marked, anchored))
	c.startVerboseEbb("nodeOptimization: {waitBeforeRemoving: 1h}")
	admin := c.startConsole("console", "--kubeconfig="+c.Kubeconfig(rig.UserTest))
	tab := browser.Start(t)
	c.waitUntilMidDrain()

	// The parts share the tab, so they are not subtests.
	t.Log("A read-only user is refused")
	tab.Open(c.startConsole("viewer", c.userWith("viewer", rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}})))
	tab.WaitForText("#content", "On their way out")
	tab.Open("pools")
	tab.WaitForText("#lock", "may look, and not switch")
	tab.Click(poolSwitch)
	tab.WaitForText("#notice", "Nothing was changed: your Kubernetes user may not do that")
	tab.WaitForText("#notice", "the right to update the ConfigMap kube-system/ebb-state")
	assert.Equal(t, []string{"On"}, tab.Texts(poolSwitch))
	assert.True(t, c.operator().status().Pools[0].Enabled)
	assert.Equal(t, rig.Draining, rig.StepOf(c.node(spare)))

	t.Log("A user who may read only ConfigMaps gets what they hold")
	tab.Open(c.startConsole("partial", c.userWith("partial", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}})))
	tab.WaitForText("#content", `User "partial" cannot list resource "nodes"`)
	tab.Open("events")
	tab.WaitForText("#content", "Claimed")
	tab.Open("pools")
	assert.Equal(t, []string{"2"}, tab.Texts(`[data-label=Nodes]`))

	t.Log("Switching the pool off stops its drains")
	tab.Open(admin)
	tab.Open("pools")
	tab.Click(poolSwitch)
	assert.Equal(t, []string{"Off"}, tab.Texts(poolSwitch), "the switch should show at once")
	tab.WaitForText("#content", "Overrides the file, which says on.")
	c.waitUntilUnmarked(spare)
	c.unstick()
	c.operator().run("resume") // With the back-off lifted, only the switch keeps Ebb from the node.
	c.letEbbPlan()
	assert.Empty(t, rig.MarksOn(c.node(spare)))
	assert.Equal(t, 1, c.evictionsOf(stuckWeb))
	tab.Open("nodes?code=PoolDisabled")
	tab.WaitForText("tbody", spare)

	t.Log("A setting reaches the sidecar, and a bad value does not")
	tab.Open("settings")
	tab.Click(settingSwitch("Node optimization"))
	tab.Fill(`[id="nodeOptimization.waitBeforeRemoving"]`, "soon")
	tab.Press(input.Enter)
	tab.WaitForText("#notice", `want a duration such as 90s, 10m or 1h30m, not "soon"`)
	tab.Open("pools")
	tab.Click(`[id="clear-pools.general.enabled"]`)
	assert.Equal(t, []string{"On"}, tab.Texts(poolSwitch))
	c.letEbbPlan()
	assert.Empty(t, rig.MarksOn(c.node(spare)))
	assert.Regexp(t, `\nnodeOptimization.enabled +false +true\n`, c.operator().run("status"))

	t.Log("An annotation full of HTML shows as text")
	for _, page := range []string{"nodes", "node?name=" + anchored} {
		tab.Open(page)
		tab.WaitForText("#content", "the annotation ebb.dev/removal-disabled="+markup+".")
		assert.Empty(t, tab.Texts("#content :is(img, script, b)"))
		assert.False(t, browser.Eval[bool](tab, `() => "injected" in window`))
	}

	t.Log("A command that wraps is copied as one line")
	tab.Open("./")
	tab.WaitForText("#content", "ebb.dev/removal-disabled-")
	assert.Contains(t, browser.Eval[[]string](tab, `() => [...document.querySelectorAll(".command")].map(command => {
		getSelection().selectAllChildren(command)
		return getSelection().toString()
	})`), "kubectl -n default annotate pod marked --overwrite cluster-autoscaler.kubernetes.io/safe-to-evict=true")

	t.Log("Switches that are flipped at the same moment all hold")
	tab.Open("settings")
	statuses := browser.Eval[[]int](tab, `async () => Promise.all(
		[["evictor.enabled", "false"], ["evictor.dryRun", "true"], ["sizing.automaticallyOptimize", "true"], ["nodeOptimization.waitBeforeRemoving", "2h"]]
		.map(async ([key, value]) => (await fetch("settings", {method: "POST", body: new URLSearchParams({action: "override", key, value})})).status))`)
	assert.Equal(t, []int{200, 200, 200, 200}, statuses)
	tab.WaitForText(settingSwitch("Automatically optimize"), "On") // The page follows by itself.
	assert.Len(t, tab.Texts(".override"), 5)
	tab.WaitForText(".caveat", "neither --webhook-service nor --webhook-url")
	tab.Click(settingSwitch("Automatically optimize"))

	t.Log("The drain goes on, and the keyboard works the forms")
	tab.Click(`[id="clear-nodeOptimization.enabled"]`)
	c.letDrainFinish()
	c.waitForStep(rig.Waiting, spare)
	c.startAutoscaler(rig.AutoscalerOptions{}) // Any sooner, the real one would have drained the half-empty node itself.
	tab.Fill(`[id="nodeOptimization.waitBeforeRemoving"]`, "0s")
	tab.Press(input.Enter)
	c.waitForRemovals(1)
	tab.Fill(`[aria-label="Reason for the pause"]`, "audit")
	tab.Press(input.Enter)
	assert.Equal(t, "audit", c.operator().status().Paused.Cause)
	tab.Press(input.Space) // The focus is back on the button, which now resumes.
	assert.Nil(t, c.operator().status().Paused)

	c.tour(tab, map[string]string{
		"./": "Top fixes", "savings": "A node that Ebb has removed", "nodes": "1 node held", "node?name=" + anchored: "Fits on no other node", "events": "Pool general is disabled.",
		"constraints": "NoReadinessProbe", "sizes": "default/web", "pools": "Enabled", "settings": "Evictor dry run", "traces": "NodeGroupDeleteNodes",
	})
	assert.Empty(t, tab.Complaints())
}

// The nodes are in a dump, since a control plane takes minutes to fill with as many.
func TestTheConsoleListsFiveThousandNodes(t *testing.T) {
	t.Parallel()
	browser.Require(t)
	const (
		nodes, rows = 5000, 100
		maxBytes    = 200 << 10
	)
	b := &clustertest.Builder{}
	for i := range nodes {
		node := b.Node(fmt.Sprintf("node-%04d", i))
		node.Labels["ebb.dev/pool"] = fmt.Sprint("pool-", i%4)
		if b.App(fmt.Sprint("app-", i), fmt.Sprintf("%dm", 200+i%17*150), node.Name); i%10 == 0 {
			b.Pod(fmt.Sprint("bare-", i), "100m", node.Name)
		}
	}
	c := adoptRig(t, rig.StartAPIServer)
	tab := browser.Start(t)
	tab.Open(c.startConsole("console", "-f", writeDump(t, b)))
	assertBounded := func() {
		t.Helper()
		assert.Less(t, browser.Eval[int](tab, `() => document.documentElement.outerHTML.length`), maxBytes)
	}

	tab.WaitForText("#content", "Fill by pool")
	assertBounded()
	tab.Click(`nav a[href=nodes]`)
	assert.Equal(t, []string{"500 nodes held"}, tab.Texts("#held"))
	tab.WaitForText(".pager", "1 to 100 of 5,000")
	first := tab.Texts("tbody th")
	assert.Len(t, first, rows)
	assertBounded()

	tab.Click(`[rel=next]`)
	tab.WaitForText(".pager", "101 to 200 of 5,000")
	assert.NotContains(t, first, tab.Texts("tbody th")[0])

	tab.Choose(`[name=pool]`, "pool-2")
	tab.Choose(`[name=code]`, "NoController")
	tab.Click(`[role=search] button`)
	tab.WaitForText(".pager", "1 to 100 of 250")
	tab.Fill(`[name=search]`, "NODE-499")
	tab.Press(input.Enter)
	assert.Equal(t, []string{"node-4990"}, tab.Texts("tbody th"))

	tab.Click(`tbody a`)
	assert.Contains(t, strings.Join(tab.Texts("#reasons"), ""), "Pod default/bare-4990 has no controller")
	tab.WaitForText("#pods", "default/app-4990")
	assertBounded()
	assert.Empty(t, tab.Complaints())
}

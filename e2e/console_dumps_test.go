//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/e2e/browser"
	"github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// The nodes are in a dump, since a control plane takes minutes to fill with as many.
func checkFiveThousandNodes(t *testing.T, c consoleTest) {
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
	c.openDump(b, "./")
	assertBounded := func() {
		t.Helper()
		assert.Less(t, browser.Eval[int](c.tab, `() => document.documentElement.outerHTML.length`), maxBytes)
	}

	c.tab.WaitForText("#content", "Fill by pool")
	assertBounded()
	c.tab.Click(`nav a[href=nodes]`)
	assert.Equal(t, []string{"500 nodes held"}, c.tab.Texts("#held"))
	c.tab.WaitForText(".pager", "1 to 100 of 5,000")
	first := c.tab.Texts("tbody th")
	assert.Len(t, first, rows)
	assertBounded()

	c.tab.Click(`[rel=next]`)
	c.tab.WaitForText(".pager", "101 to 200 of 5,000")
	assert.NotContains(t, first, c.tab.Texts("tbody th")[0])

	c.tab.Choose(`[name=pool]`, "pool-2")
	c.tab.Choose(`[name=code]`, "NoController")
	c.tab.Click(`[role=search] button`)
	c.tab.WaitForText(".pager", "1 to 100 of 250")
	c.tab.Fill(`[name=search]`, "NODE-499")
	c.tab.Press(input.Enter)
	assert.Equal(t, []string{"node-4990"}, c.tab.Texts("tbody th"))

	c.tab.Click(`tbody a`)
	assert.Contains(t, strings.Join(c.tab.Texts("#reasons"), ""), "Pod default/bare-4990 has no controller")
	c.tab.WaitForText("#pods", "default/app-4990")
	assertBounded()
}

func checkBackOnNodes(t *testing.T, c consoleTest) {
	b := &clustertest.Builder{}
	for _, pool := range []string{"red", "blue"} {
		b.Pod(pool, "1", pool+"-0")
		b.Node(pool + "-0").Labels["ebb.dev/pool"] = pool
	}
	c.openDump(b, "nodes")
	for _, pool := range []string{"red", "blue"} {
		c.tab.Choose("[name=pool]", pool)
		c.tab.Click("[role=search] button")
	}

	c.tab.Back()

	assert.Equal(t, []string{"red-0"}, c.tab.Texts("tbody th"))
	assert.Equal(t, "red", c.tab.Value("[name=pool]"))
}

func checkFilteredReasons(t *testing.T, c consoleTest) {
	b := &clustertest.Builder{}
	crowded := b.Node("crowded").Name
	for i := range 4 {
		b.Pod(fmt.Sprint("bare-", i), "100m", crowded)
	}
	// One name begins with the other.
	b.App("cache", "100m", crowded, b.Node("plain").Name).With(clustertest.EmptyDir("data", "/data"))
	b.PDB(b.App("cache-strict", "100m", crowded, b.Node("strict").Name), 2)
	c.openDump(b, "nodes?search=crowded")
	assert.NotContains(t, c.tab.Texts(".brief .tag"), "LocalStorage", "the row should have no room for it unasked")

	for _, filter := range []string{"code=LocalStorage", "search=default/cache-0"} {
		c.tab.Open("nodes?" + filter)
		assert.Equal(t, "crowded", c.tab.Texts("tbody th")[0], filter)
		assert.Equal(t, "LocalStorage", c.tab.Texts(".brief .tag")[0], filter)
	}

	c.tab.Open("./")
	c.screenshot("fixes")
	c.tab.Click(`.items a[href$="%2Fcache&verdict=held"]`)
	assert.Equal(t, []string{"crowded", "plain"}, c.tab.Texts("tbody th"))
	assert.Equal(t, []string{"LocalStorage", "LocalStorage"}, c.tab.Texts(".brief:first-child .tag"))
	c.screenshot("nodes-of-a-fix")
}

func checkTabsAndChips(t *testing.T, c consoleTest) {
	const chosen = ":is(.tabs, .chips) [aria-current]"
	b := &clustertest.Builder{}
	node := b.Node("n1").Name
	b.PDB(b.App("web", "1", node, node), 2)
	b.App("lonely", "1", node)
	c.openDump(b, "constraints")

	c.tab.Click(`.tabs [href*="show=info"]`)
	c.tab.Click(`.chips [href*=NoReadinessProbe]`)
	assert.Equal(t, []string{"Info 2", "NoReadinessProbe 2"}, c.tab.Texts(chosen))
	c.screenshot("chips")

	c.tab.Fill("[name=search]", "lonely")
	c.tab.Press(input.Enter)
	assert.Equal(t, []string{"Info 1", "NoReadinessProbe 1"}, c.tab.Texts(chosen))

	c.tab.Click(".tabs a")
	assert.Equal(t, []string{"All 1", "NoReadinessProbe 1"}, c.tab.Texts(chosen))

	c.tab.Click(".chips [aria-current]")
	assert.Equal(t, []string{"All 3"}, c.tab.Texts(chosen))
	assert.Equal(t, "lonely", c.tab.Value("[name=search]"))
}

func checkPartialDump(t *testing.T, c consoleTest) {
	b := &clustertest.Builder{}
	node := b.Node("n1").Name
	probed := func(spec *corev1.PodSpec) { spec.Containers[0].ReadinessProbe = &corev1.Probe{} }
	b.App("web", "1", node, node).With(clustertest.Sized("1/1Gi", "")).With(probed)
	c.openDump(b, "constraints")

	shown := c.tab.Texts("#content")[0]
	assert.Contains(t, shown, "The dump has no PodDisruptionBudgets")
	assert.Contains(t, shown, "None in what could be read")
}

func checkDumpWithNoPods(t *testing.T, c consoleTest) {
	b := &clustertest.Builder{}
	b.Node("n1")
	c.openDump(b, "constraints")

	shown := c.tab.Texts("#content")[0]
	assert.Contains(t, shown, "The dump has no pods")
	assert.Contains(t, shown, "There are no pods to check")
	c.screenshot("no-pods")
}

func checkUnknownAddress(t *testing.T, c consoleTest) {
	b := &clustertest.Builder{}
	b.Node("n1")
	c.openDump(b, "./")
	for _, address := range []string{"nods", "nodes/", "nodes/n1/pods"} {
		c.tab.Open(address)
		assert.Equal(t, []string{"There is no such page"}, c.tab.Texts("h1"), address)
		c.screenshot("not-found")
		c.tab.Click("main a")
		assert.Equal(t, []string{"Overview"}, c.tab.Texts("h1"), address)
	}
	for _, address := range []string{"/nodes", "/static/", "/static/missing.css"} {
		c.tab.Open(address)
		assert.Equal(t, []string{"Open the address that ebb ui printed"}, c.tab.Texts("h1"), address)
	}
}

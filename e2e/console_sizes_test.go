//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/browser"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/control/usage"
	"github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func checkSizesFromPrometheus(t *testing.T, c consoleTest) {
	samples, file := knownUsageWithDump(t)
	r, url, err := rig.StartPrometheus(t.Context(), binaries, t.TempDir(), samples)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	flags := []string{"-f", file, "--prometheus", url}

	c.tab.Open(c.startConsole("with-prometheus", flags...))
	c.tab.Click(`nav a[href=sizes]`)
	c.assertSizesAreAsPrinted(flags...)
	c.screenshot("sizes-from-prometheus")

	require.NoError(t, r.Processes()[0].Kill())
	c.tab.Open(c.startConsole("without-prometheus", flags...))
	c.tab.Click(`nav a[href=sizes]`)
	c.tab.WaitForText(".state", "from Prometheus at "+url)
	assert.NotContains(t, c.tab.Texts("#content")[0], "API server")
}

func checkSizesFromStoredHistory(t *testing.T, c consoleTest) {
	b := &clustertest.Builder{}
	apps := []clustertest.App{b.App(web.Name, "1", spare)}
	store := usage.Store{ConfigMaps: c.Client.CoreV1().ConfigMaps(rig.Namespace)}
	require.NoError(t, store.Save(t.Context(), historyOf(apps, b.Cluster())))

	c.open("sizes")

	c.assertSizesAreAsPrinted("--kubeconfig=" + c.Kubeconfig(rig.UserTest))
}

// assertSizesAreAsPrinted compares the Sizes page with `ebb sizes`, which has to advise a change.
func (c consoleTest) assertSizesAreAsPrinted(flags ...string) {
	c.t.Helper()
	// The rows come out in the form of [sizesIn].
	const rows = `() => Object.fromEntries([...document.querySelectorAll("tbody tr")].map(({cells: [workload, container, , ...amounts]}) => {
		const [name, kind] = workload.innerText.split(/\s+/)
		const [cpu, memory] = amounts.map(cell => cell.innerText.split("\n")[0].split(" → "))
		return [[kind, name, container.innerText].join(" "), cpu[0] + "/" + memory[0] + " -> " + cpu.at(-1) + "/" + memory.at(-1)]
	}))`
	c.tab.WaitForText("tbody", "default/web")
	output, err := c.RunEbb(c.t.Context(), append([]string{"sizes", "-o", "json"}, flags...)...)
	require.NoError(c.t, err)

	assert.Equal(c.t, sizesIn(c.t, output), browser.Eval[map[string]string](c.tab, rows))
	assert.NotEmpty(c.t, c.tab.Texts("tbody .cut"))
}

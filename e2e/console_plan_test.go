//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// assertForecast checks the Overview's count of nodes, for the cluster and for its one pool.
func (c consoleTest) assertForecast(nodes, note string) {
	c.t.Helper()
	c.tab.WaitForText(".figure:first-child .note", note)
	assert.Equal(c.t, nodes, c.tab.Texts(".figure dd")[0])
	assert.Contains(c.t, strings.Join(strings.Fields(c.tab.Texts(".pool h3")[0]), " "), nodes)
}

func checkLeavingNode(t *testing.T, c consoleTest) {
	c.open("./")
	c.assertForecast("2 → 1", "1 leaving")
	c.screenshot("leaving")

	c.tab.Click(".leaving .label")
	assert.Equal(t, []string{spare}, c.tab.Texts("tbody th"))
	assert.Equal(t, []string{"Leaving"}, c.tab.Texts("tbody .mark"))

	c.tab.Click("tbody a")
	c.tab.WaitForText("#actions", "Not gone yet")
	c.screenshot("node-leaving")
}

func checkClosedWindow(t *testing.T, c consoleTest) {
	b := &clustertest.Builder{}
	b.App("web", "1", b.Node("spare").Name, b.HeldNode("held").Name)
	opening := time.Now().UTC().AddDate(0, 0, 3).Truncate(24 * time.Hour)
	config := filepath.Join(t.TempDir(), "settings.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "nodeOptimization: {allowDuring: [{days: [%s], timeZone: UTC}]}", opening.Format("Mon")), 0o600))
	when := "from " + opening.Format(time.RFC3339)

	c.openDump(b, "./", "--config", config)
	c.assertForecast("2 → 1", "1 can go "+when)
	c.screenshot("window-closed")

	c.tab.Click(".postponed .label")
	assert.Equal(t, []string{"spare"}, c.tab.Texts("tbody th"))
	assert.Contains(t, c.tab.Texts("tbody")[0], "Step 1, "+when)
	assert.Len(t, c.assertOneTimeFormat(), 2)
	c.screenshot("nodes-postponed")
}

func checkGoneNode(t *testing.T, c consoleTest) {
	c.open("events?show=nodes&search=Removed")
	c.tab.WaitForText("tbody", "Gone after")
	assert.Len(t, c.tab.Texts("tbody tr"), 1)

	c.tab.Click("tbody a")
	c.tab.WaitForText("#ending", "Emptied by NodeOptimization, and removed at")
	assert.Equal(t, []string{"Gone"}, c.tab.Texts(".facts .mark"))
	assert.Contains(t, c.tab.Texts("#actions")[0], "Undone", "the drain that the pool's switch stopped")
	assert.Contains(t, c.tab.Texts("#steps")[0], "Evicted")
	c.screenshot("node-gone")

	c.tab.Open("events?search=Evicted")
	c.tab.Click("#detail")
	assert.Contains(t, c.tab.Texts("tbody td:nth-child(2)"), "Evicted")

	c.tab.Open("node?name=never")
	c.tab.WaitForText(".state", "The event log has nothing on it either")
}

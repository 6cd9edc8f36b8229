//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/browser"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// markup would run, load and restyle, were it taken for HTML.
const markup = `"><img src=x onerror="window.injected=1"><script>window.injected=1</script><b>bold</b> &amp;`

func TestTheConsole(t *testing.T) {
	t.Parallel()
	browser.Require(t)
	c := consoleTest{testCluster: newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1}), tab: browser.Start(t)}

	c.play("five thousand nodes", checkFiveThousandNodes)
	c.play("Back restores the filter", checkBackOnNodes)
	c.play("rows show the reason asked for", checkFilteredReasons)
	c.play("tabs and chips", checkTabsAndChips)
	c.play("a partial dump", checkPartialDump)
	c.play("a dump with no pods", checkDumpWithNoPods)
	c.play("a closed window", checkClosedWindow)
	c.play("an unknown address", checkUnknownAddress)
	c.play("sizes from Prometheus", checkSizesFromPrometheus)

	c.makeSpare(stuckWeb)
	marked := rig.App{Name: "marked", MilliCPU: 100, Annotations: map[string]string{"ebb.dev/removal-disabled": markup}}
	require.NoError(t, c.RunBarePod(t.Context(), marked, anchored))
	c.admin = c.startConsole("console", "--kubeconfig="+c.Kubeconfig(rig.UserTest))
	c.play("sizes from stored history", checkSizesFromStoredHistory)
	c.play("an outage", checkOutage)

	c.startVerboseEbb("nodeOptimization: {waitBeforeRemoving: 1h}")
	c.waitUntilMidDrain()
	c.play("a leaving node is in the forecast", checkLeavingNode)
	c.play("a read-only user is refused", checkReadOnlyUser)
	c.play("a user who may read only ConfigMaps gets what they hold", checkConfigMapsUser)
	c.step("switching the pool off stops its drains", checkPoolSwitch)
	c.step("a setting reaches the sidecar", checkSettingSwitch)
	c.play("a refused value stays as typed", checkRefusedValue)
	c.play("a notice ends with what it says", checkPauseNotice)
	c.play("the event log goes on after Back", checkBackOnEvents)
	c.play("HTML in an annotation shows as text", checkMarkup)
	c.play("copying holds no update back", checkCopying)
	c.step("switches flipped at the same moment all hold", checkConcurrentSwitches)
	c.step("the drain goes on and the keyboard works the forms", checkKeyboard)
	c.play("the story of a node that has gone", checkGoneNode)
	c.play("every page", func(_ *testing.T, c consoleTest) {
		c.open("./")
		c.tour(map[string]string{
			"./": "Top fixes", "savings": "A node that Ebb has removed", "nodes": "1 node held", "node?name=" + anchored: "Fits on no other node", "events": "Pool general is disabled.",
			"constraints": "NoReadinessProbe", "sizes": "default/web", "pools": "Enabled", "settings": "Evictor dry run", "traces": "NodeGroupDeleteNodes",
		})
	})
	c.play("damaged state", checkDamagedState)
	assert.Empty(t, c.tab.Complaints())
}

//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ebb-autoscaler/ebb/e2e/browser"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const (
	poolSwitch  = `[role=switch][aria-label="Ebb works in pool general"]`
	waitField   = `[id="nodeOptimization.waitBeforeRemoving"]`
	reasonField = `[aria-label="Reason for the pause"]`
)

func settingSwitch(label string) string { return fmt.Sprintf(`[role=switch][aria-label=%q]`, label) }

func checkReadOnlyUser(t *testing.T, c consoleTest) {
	c.tab.Open(c.startConsole("viewer", c.userWith("viewer", rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}})))
	c.tab.WaitForText("#content", "On their way out")
	c.tab.Open("pools")
	c.tab.WaitForText("#lock", "may look, and not switch")
	c.tab.Click(poolSwitch)
	c.tab.WaitForText("#notice", "Nothing was changed: your Kubernetes user may not do that")
	c.tab.WaitForText("#notice", "the right to update the ConfigMap kube-system/ebb-state")
	assert.Equal(t, []string{"On"}, c.tab.Texts(poolSwitch))
	assert.True(t, c.operator().status().Pools[0].Enabled)
	assert.Equal(t, rig.Draining, rig.StepOf(c.node(spare)))

	c.tab.Open("settings")
	c.tab.Fill(reasonField, "audit")
	c.tab.Press(input.Enter)
	c.tab.WaitForText("#notice", "Nothing was changed")
	assert.Equal(t, "audit", c.tab.Value(reasonField))
}

func checkConfigMapsUser(t *testing.T, c consoleTest) {
	c.tab.Open(c.startConsole("partial", c.userWith("partial", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}})))
	c.tab.WaitForText("#content", `User "partial" cannot list resource "nodes"`)
	c.tab.Open("events")
	c.tab.WaitForText("#content", "Not gone yet")
	c.tab.Open("pools")
	assert.Equal(t, []string{"2"}, c.tab.Texts(`[data-label=Nodes]`))
}

func checkPoolSwitch(t *testing.T, c consoleTest) {
	c.open("pools")
	c.tab.Click(poolSwitch)
	assert.Equal(t, []string{"Off"}, c.tab.Texts(poolSwitch), "the switch should show at once")
	c.tab.WaitForText("#content", "Overrides the file, which says on.")
	c.waitUntilUnmarked(spare)
	c.unstick()
	c.operator().run("resume") // With the back-off lifted, only the switch keeps Ebb from the node.
	c.letEbbPlan()
	assert.Empty(t, rig.MarksOn(c.node(spare)))
	assert.Equal(t, 1, c.evictionsOf(stuckWeb))
	c.tab.Open("nodes?code=PoolDisabled")
	c.tab.WaitForText("tbody", spare)
}

func checkSettingSwitch(t *testing.T, c consoleTest) {
	c.open("settings")
	c.tab.Click(settingSwitch("Node optimization"))
	c.tab.Open("pools")
	c.tab.Click(`[id="clear-pools.general.enabled"]`)
	assert.Equal(t, []string{"On"}, c.tab.Texts(poolSwitch))
	c.letEbbPlan()
	assert.Empty(t, rig.MarksOn(c.node(spare)))
	assert.Regexp(t, `\nnodeOptimization.enabled +false +true\n`, c.operator().run("status"))
}

func checkRefusedValue(t *testing.T, c consoleTest) {
	c.open("settings")
	c.tab.Fill(waitField, "soon")
	c.tab.Press(input.Enter)
	c.tab.WaitForText("#notice", `want a duration such as 90s, 10m or 1h30m, not "soon"`)
	assert.Equal(t, "soon", c.tab.Value(waitField+":focus"))
	c.screenshot("refused")

	c.operator().run("pause")
	c.tab.WaitForText("#content", "Ebb has been paused")
	assert.Equal(t, "soon", c.tab.Value(waitField+":focus"), "an update should leave it alone")
	assert.Len(t, c.tab.Texts("#notice"), 1, "a refusal stays true")
	c.operator().run("resume")
}

func checkPauseNotice(t *testing.T, c consoleTest) {
	c.open("settings")
	c.tab.Click("#pause")
	c.tab.WaitForText("#notice", "Paused")
	assert.NotEmpty(t, c.assertOneTimeFormat())
	assert.Regexp(t, "paused since [^ ]+ by "+string(rig.UserTest), c.tab.Texts("#content")[0])

	c.operator().run("resume")

	c.tab.WaitForText("#source", "Active")
	assert.Empty(t, c.tab.Texts("#notice"))
}

func checkConcurrentSwitches(t *testing.T, c consoleTest) {
	c.open("settings")
	statuses := browser.Eval[[]int](c.tab, `async () => Promise.all(
		[["evictor.enabled", "false"], ["evictor.dryRun", "true"], ["sizing.automaticallyOptimize", "true"], ["nodeOptimization.waitBeforeRemoving", "2h"]]
		.map(async ([key, value]) => (await fetch("settings", {method: "POST", body: new URLSearchParams({action: "override", key, value})})).status))`)
	assert.Equal(t, []int{200, 200, 200, 200}, statuses)
	c.tab.WaitForText(settingSwitch("Automatically optimize"), "On") // The page follows by itself.
	assert.Len(t, c.tab.Texts(".override"), 5)
	c.tab.WaitForText(".caveat", "neither --webhook-service nor --webhook-url")
	c.tab.Click(settingSwitch("Automatically optimize"))
}

func checkKeyboard(t *testing.T, c consoleTest) {
	c.tab.Click(`[id="clear-nodeOptimization.enabled"]`)
	c.letDrainFinish()
	c.waitForStep(rig.Waiting, spare)
	c.startAutoscaler(rig.AutoscalerOptions{}) // Any sooner, the real one would have drained the half-empty node itself.
	c.tab.Fill(waitField, "0s")
	c.tab.Press(input.Enter)
	c.waitForRemovals(1)
	c.tab.Fill(reasonField, "audit")
	c.tab.Press(input.Enter)
	assert.Equal(t, "audit", c.operator().status().Paused.Cause)
	c.tab.Press(input.Space) // The focus is back on the button, which now resumes.
	assert.Nil(t, c.operator().status().Paused)
}

func checkDamagedState(t *testing.T, c consoleTest) {
	const cause = "state in ConfigMap ebb-state was damaged"
	c.open("settings")
	c.tab.Click(settingSwitch("Evictor dry run"))
	overrides := c.tab.Texts(".override")
	c.letEbbPlan()

	c.editState(func(stored string) string { return stored + "," })

	c.tab.WaitForText("#loss", cause)
	c.waitForEvents(cause, 1)
	c.tab.Open("./")
	c.tab.WaitForText("#content", "Fill by pool")
	assert.Equal(t, 1, strings.Count(c.tab.Texts("#content")[0], "Nothing is drained until"))
	c.screenshot("lost-state")

	c.tab.Click(`#loss [href=settings]`)
	assert.Equal(t, overrides, c.tab.Texts(".override"))
	c.tab.Click("#pause")
	assert.Empty(t, c.tab.Texts("#loss"))
	assert.Nil(t, c.operator().status().Paused)
}

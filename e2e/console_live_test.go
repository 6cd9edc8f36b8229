//go:build e2e

package e2e

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/browser"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func checkMarkup(t *testing.T, c consoleTest) {
	c.open("./")
	for _, page := range []string{"nodes", "node?name=" + anchored} {
		c.tab.Open(page)
		c.tab.WaitForText("#content", "the annotation ebb.dev/removal-disabled="+markup+".")
		assert.Empty(t, c.tab.Texts("#content :is(img, script, b)"))
		assert.False(t, browser.Eval[bool](c.tab, `() => "injected" in window`))
	}
}

func checkBackOnEvents(t *testing.T, c consoleTest) {
	c.open("events")
	for _, words := range []string{"paused", "claimed"} {
		c.tab.Fill("[name=search]", words)
		c.tab.Press(input.Enter)
	}
	c.tab.Back()
	assert.Equal(t, "paused", c.tab.Value("[name=search]"))

	c.tab.Fill("[name=search]", "half a wo")
	c.operator().run("pause", "--reason=after going back")
	c.tab.WaitForText("tbody", "after going back")
	assert.Equal(t, "half a wo", c.tab.Value("[name=search]:focus"))
	c.operator().run("resume")
}

func checkCopying(t *testing.T, c consoleTest) {
	const (
		command = "kubectl -n default annotate pod marked --overwrite cluster-autoscaler.kubernetes.io/safe-to-evict=true"
		mark    = `command => [...document.querySelectorAll(".command")].some(code => {
			getSelection().selectAllChildren(code)
			return code.textContent === command
		})`
		selected = `() => getSelection().toString()`
	)
	c.open("./")
	c.tab.WaitForText("#content", command)
	require.True(t, browser.Eval[bool](c.tab, mark, command))

	c.operator().run("pause")
	c.tab.WaitForText("#content", "Ebb has been paused")
	assert.Equal(t, command, browser.Eval[string](c.tab, selected), "the selection should outlast an update, as one line")
	c.operator().run("resume")

	c.tab.Push(".copy")
	c.tab.WaitForText(".copy", "Copied")
	assert.Equal(t, browser.Eval[string](c.tab, `() => document.querySelector(".command").textContent`), c.tab.Clipboard())
}

func checkOutage(t *testing.T, c consoleTest) {
	const noAnswer = "The API server does not answer"
	everything := func(rig.Call) bool { return true }
	proxy, err := c.StartProxy(t.Context(), rig.UserTest)
	require.NoError(t, err)
	c.tab.Open(c.startConsole("proxied", proxy.Flag()))
	c.tab.Open("nodes")
	c.tab.WaitForText("tbody", spare)

	// A plan is under way when the server goes.
	lists := proxy.Hang(func(call rig.Call) bool { return call.Verb == "list" && call.Resource == "pods" })
	c.tab.Click("[value=refresh]")
	c.waitFor("a plan to hang", func(context.Context) error {
		if lists.Hits() == 0 {
			return errors.New("no pods were listed")
		}
		return nil
	})
	silence := proxy.Hang(everything)
	c.tab.WaitForText("#stale", noAnswer)
	assert.Equal(t, []string{anchored, spare}, c.tab.Texts("tbody th"), "the last plan should stay")
	c.screenshot("outage")

	silence.Lift()
	c.tab.WaitForText("#stale", "takes much longer than the last time")
	c.operator().run("pool", "disable", "general")
	lists.Lift()
	c.tab.WaitForText("tbody", "PoolDisabled")
	c.tab.WaitUntilGone("#stale")
	c.operator().run("overrides", "clear", "pools.general.enabled")

	refusal := proxy.Refuse(everything, http.StatusServiceUnavailable)
	for _, page := range []string{"./", "sizes", "savings", "events", "pools", "traces", "settings"} {
		c.tab.Open(page)
		assert.Equal(t, 1, strings.Count(c.tab.Texts("#content")[0], noAnswer), page)
	}
	c.screenshot("outage-settings")
	refusal.Lift()
	c.tab.WaitForText("#content", "Evictor dry run")
}

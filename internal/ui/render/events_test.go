package render

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

func nightAt(minute int) time.Time { return time.Date(2026, time.March, 1, 2, minute, 0, 0, time.UTC) }

func lastNight() ebbv1.EventList {
	return ebbv1.EventList{
		Actions: []ebbv1.Action{
			{
				Kind: ebbv1.ActionDrain, Outcome: ebbv1.OutcomeUndone, By: ebbv1.Evictor, Node: "n2", Pool: "general",
				Started: nightAt(30), Ended: nightAt(40), Cause: "Back in service. It timed out.",
			},
			{
				Kind: ebbv1.ActionDrain, Outcome: ebbv1.OutcomeRemoved, By: ebbv1.NodeOptimization, Node: "n1", Pool: "general",
				Started: nightAt(0), Emptied: nightAt(2), Ended: nightAt(17), PodCount: 3, Pods: []string{"shop/a", "shop/b", "shop/c"}, HourlySaving: 0.192,
			},
		},
		Events: []ebbv1.Event{
			{Time: nightAt(25), Kind: ebbv1.EventFailed, Message: "No answer.", Count: 2, Earlier: []time.Time{nightAt(20)}},
			{Time: nightAt(17), Kind: ebbv1.EventRemoved, Node: "n1", Message: "The node is gone."},
		},
	}
}

func printed[T any](t *testing.T, format Format, write func(Printer, T) error, value T) string {
	t.Helper()
	out := &strings.Builder{}
	require.NoError(t, write(Printer{Out: out, Format: format}, value))
	return "\n" + out.String()
}

func TestEachActionIsOneLine(t *testing.T) {
	assert.Equal(t, `
TIME                   EVENT     OBJECT    MESSAGE
2026-03-01T02:40:00Z   Undone    node/n2   Moved no pod. Stopped after 10m. Back in service. It timed out.
2026-03-01T02:25:00Z   Failed    -         No answer. (2 times since 2026-03-01T02:20:00Z)
2026-03-01T02:17:00Z   Removed   node/n1   Moved 3 pods in 2m (shop/a, shop/b and 1 more). Gone after 17m. Saves 0.19 an hour.
`, printed(t, Table, Printer.Events, lastNight()))
	assert.Equal(t, `
TIME                   OUTCOME   OBJECT    POOL      BY                 PODS   TOOK   SAVES/HOUR   DETAIL
2026-03-01T02:40:00Z   Undone    node/n2   general   Evictor            0      10m    -            Back in service. It timed out.
2026-03-01T02:17:00Z   Removed   node/n1   general   NodeOptimization   3      17m    0.19         shop/a, shop/b and shop/c
`, printed(t, Wide, Printer.Actions, lastNight()))
	assert.Contains(t, printed(t, Wide, Printer.Events, lastNight()), "The node is gone.")
}

func TestADryRunDoesNotBuryTheActions(t *testing.T) {
	list := lastNight()
	for i := range 500 {
		list.Events = append(list.Events, ebbv1.Event{Time: nightAt(50), Kind: ebbv1.EventDryRun, Node: fmt.Sprint("spare-", i)})
	}

	table := printed(t, Table, Printer.Events, list)

	assert.Equal(t, shownDryRuns, strings.Count(table, "DryRun"))
	assert.Contains(t, table, "Saves 0.19 an hour.\nAnd 480 earlier events of a dry run, which -o wide lists.\n")
	assert.Equal(t, 500, strings.Count(printed(t, Wide, Printer.Events, list), "DryRun"))
}

func TestTheStoryOfAGoneNodeClaimsOnlyWhatEbbDid(t *testing.T) {
	undone, removed := lastNight().Actions[:1], lastNight().Actions[1:]
	deleted := []ebbv1.Event{{Time: nightAt(55), Kind: ebbv1.EventScaledDown}}
	for want, e := range map[string]*ebbv1.Explanation{
		"emptied by NodeOptimization, and removed at 2026-03-01T02:17:00Z":                   {Actions: removed},
		"its deletion was asked for at 2026-03-01T02:55:00Z, and not after a drain of Ebb's": {Actions: undone, Events: deleted},
		"the event log does not show that Ebb removed it":                                    {Actions: undone},
	} {
		e.Verdict = ebbv1.Gone
		assert.Contains(t, printed(t, Table, Printer.Explanation, e), "Verdict:  gone: "+want+"\n")
	}
}

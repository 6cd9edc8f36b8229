package journal

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/ledger"
)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

func step(at int, kind ebbv1.EventKind, node, pod string) ebbv1.Event {
	e := ebbv1.Event{Time: second(at).Add(time.Millisecond), Kind: kind, Node: node, Pod: pod, Pool: "general", Message: string(kind)}
	if kind == ebbv1.EventClaimed {
		e.Action = &ebbv1.ActionFacts{By: ebbv1.NodeOptimization, HourlyPrice: 0.192}
	}
	return e
}

// removal takes a minute to empty a node, which is gone after 15.
func removal(at int, node string, pods ...string) []ebbv1.Event {
	events := []ebbv1.Event{step(at, ebbv1.EventClaimed, node, "")}
	for _, pod := range pods {
		events = append(events, step(at+1, ebbv1.EventEvicted, node, pod))
	}
	return append(events, step(at+60, ebbv1.EventEmptied, node, ""), step(at+600, ebbv1.EventHandedOver, node, ""), step(at+900, ebbv1.EventRemoved, node, ""))
}

func add(t *testing.T, client *fake.Clientset, events ...ebbv1.Event) {
	t.Helper()
	require.NoError(t, Append(t.Context(), client, namespace, events...))
}

func read(t *testing.T, client *fake.Clientset, filter Filter) ebbv1.EventList {
	t.Helper()
	log, err := Read(t.Context(), client, namespace, filter)
	require.NoError(t, err)
	return log
}

func storedLog(t *testing.T, client *fake.Clientset) *corev1.ConfigMap {
	t.Helper()
	configMap, err := client.CoreV1().ConfigMaps(namespace).Get(t.Context(), ConfigMapName, metav1.GetOptions{})
	require.NoError(t, err)
	return configMap
}

func editLog(t *testing.T, client *fake.Clientset, edit func(*corev1.ConfigMap)) {
	t.Helper()
	configMap := storedLog(t, client)
	edit(configMap)
	_, err := client.CoreV1().ConfigMaps(namespace).Update(t.Context(), configMap, metav1.UpdateOptions{})
	require.NoError(t, err)
}

func outcomes(actions []ebbv1.Action) (lines []string) {
	for _, a := range actions {
		lines = append(lines, fmt.Sprintf("%s %s %d", a.Node, a.Outcome, a.PodCount))
	}
	return lines
}

func TestEventsAddUpToActions(t *testing.T) {
	drain := func(outcome ebbv1.Outcome, edit func(*ebbv1.Action)) ebbv1.Action {
		a := ebbv1.Action{Kind: ebbv1.ActionDrain, Outcome: outcome, By: ebbv1.NodeOptimization, Node: "n1", Pool: "general", Started: start}
		edit(&a)
		return a
	}
	claimed, displaced := step(0, ebbv1.EventClaimed, "n1", ""), step(1, ebbv1.EventEvicted, "n2", "shop/small")
	displaced.Related = []string{"n1"}
	sizing := &ebbv1.ActionFacts{By: ebbv1.Sizing, Started: start}
	for name, tc := range map[string]struct {
		events []ebbv1.Event
		want   []ebbv1.Action
		// others are the kinds that no action sums up.
		others []ebbv1.EventKind
	}{
		"a removal that needs room made": {
			events: slices.Insert(removal(0, "n1", "shop/web"), 1, displaced),
			want: []ebbv1.Action{drain(ebbv1.OutcomeRemoved, func(a *ebbv1.Action) {
				a.Emptied, a.Ended, a.PodCount, a.Pods, a.HourlySaving = second(60), second(900), 2, []string{"shop/small", "shop/web"}, 0.192
			})},
		},
		"an undo saves nothing": {
			events: []ebbv1.Event{claimed, step(9, ebbv1.EventUndone, "n1", ""), step(20, ebbv1.EventScaledDown, "n1", "")},
			want:   []ebbv1.Action{drain(ebbv1.OutcomeUndone, func(a *ebbv1.Action) { a.Ended, a.Cause = second(9), "Undone" })},
			others: []ebbv1.EventKind{ebbv1.EventScaledDown},
		},
		"a pod that is given back ends no drain": {
			events: []ebbv1.Event{claimed, step(9, ebbv1.EventUndone, "n1", "shop/web")},
			want:   []ebbv1.Action{drain(ebbv1.OutcomeInProgress, func(a *ebbv1.Action) { a.HourlySaving = 0.192 })},
			others: []ebbv1.EventKind{ebbv1.EventUndone},
		},
		"a node that goes before it is empty is no saving": {
			events: []ebbv1.Event{claimed, step(9, ebbv1.EventRemoved, "n1", "")},
			want:   []ebbv1.Action{drain(ebbv1.OutcomeInterrupted, func(a *ebbv1.Action) { a.Ended = second(9) })},
		},
		"a second claim closes the first": {
			events: []ebbv1.Event{claimed, step(9, ebbv1.EventClaimed, "n1", "")},
			want: []ebbv1.Action{
				drain(ebbv1.OutcomeInProgress, func(a *ebbv1.Action) { a.Started, a.HourlySaving = second(9), 0.192 }),
				drain(ebbv1.OutcomeUnknown, func(*ebbv1.Action) {}),
			},
		},
		"a launch costs": {
			events: []ebbv1.Event{{Time: second(90), Kind: ebbv1.EventLaunched, Node: "n9", Action: &ebbv1.ActionFacts{By: ebbv1.Replacement, Started: start, HourlyPrice: 0.1}}},
			want:   []ebbv1.Action{{Kind: ebbv1.ActionLaunch, Outcome: ebbv1.OutcomeLaunched, By: ebbv1.Replacement, Node: "n9", Started: start, Ended: second(90), HourlySaving: -0.1}},
		},
		"a restart that fails": {
			events: []ebbv1.Event{step(1, ebbv1.EventEvicted, "n1", "shop/web"), {Time: second(30), Kind: ebbv1.EventFailed, Pod: "shop/web", Message: "not Ready", Action: sizing}},
			want: []ebbv1.Action{{
				Kind: ebbv1.ActionRestart, Outcome: ebbv1.OutcomeFailed, By: ebbv1.Sizing, Started: start, Ended: second(30), PodCount: 1, Pods: []string{"shop/web"}, Cause: "not Ready",
			}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			atOnce, oneByOne := newClient(), newClient()
			add(t, atOnce, tc.events...)
			for _, e := range tc.events {
				add(t, oneByOne, e)
			}

			log := read(t, atOnce, Filter{})
			assert.Equal(t, tc.want, log.Actions)
			assert.Equal(t, log, read(t, oneByOne, Filter{}))
			var others []ebbv1.EventKind
			for _, e := range OtherEvents(log) {
				others = append(others, e.Kind)
			}
			assert.Equal(t, tc.others, others)
		})
	}
}

func TestFilters(t *testing.T) {
	const day = 24 * 60 * 60
	client := newClient()
	add(t, client, step(0, ebbv1.EventClaimed, "slow", ""))
	add(t, client, slices.Concat(removal(10, "old"), removal(2*day, "new"))...)
	add(t, client, ebbv1.Event{Time: second(3 * day), Kind: ebbv1.EventScaledDown, Pool: "spot", Related: []string{"a", "b"}, Message: "both"})

	for name, tc := range map[string]struct {
		filter  Filter
		actions []string
		events  int
	}{
		"all":                     {Filter{}, []string{"new Removed 0", "old Removed 0", "slow InProgress 0"}, 10},
		"since the midst of one":  {Filter{Since: second(2*day + 700)}, []string{"new Removed 0", "slow InProgress 0"}, 2},
		"a node":                  {Filter{Node: "old"}, []string{"old Removed 0"}, 4},
		"one node of a deletion":  {Filter{Node: "b"}, nil, 1},
		"a pool":                  {Filter{Pool: "spot"}, nil, 1},
		"a node in another pool":  {Filter{Pool: "spot", Node: "old"}, nil, 0},
		"a node that went before": {Filter{Since: second(day), Node: "old"}, nil, 0},
	} {
		log := read(t, client, tc.filter)
		assert.Equal(t, tc.actions, outcomes(log.Actions), name)
		assert.Len(t, log.Events, tc.events, name)
	}
}

func TestMergedEventsKeepTheirTimes(t *testing.T) {
	client := newClient()
	for minute := range 70 {
		add(t, client, ebbv1.Event{Time: second(60 * minute), Kind: ebbv1.EventFailed, Message: "again"})
	}

	entries := list(t, client)
	require.Equal(t, []string{"again x9", "again x61"}, summaries(entries), "an entry covers an hour at most")
	minutes := func(e ebbv1.Event) (all []int) {
		for _, at := range append(e.Earlier, e.Time) {
			all = append(all, int(at.Sub(start).Minutes()))
		}
		return all
	}
	assert.Equal(t, []int{61, 62, 63, 64, 65, 66, 67, 68, 69}, minutes(entries[0]))
	assert.Equal(t, []int{0, 52, 53, 54, 55, 56, 57, 58, 59, 60}, minutes(entries[1]))

	scaleUp := ebbv1.Event{Kind: ebbv1.EventScaledUp, Pool: "general", Message: "one more"}
	add(t, client, scaleUp, scaleUp)
	assert.Equal(t, []string{"one more x1", "one more x1"}, summaries(list(t, client)[:2]), "each change has its own entry")
}

func TestADryRunPushesNothingElseOut(t *testing.T) {
	for name, message := range map[string]string{"by count": "moved", "by bytes": strings.Repeat("m", 600)} {
		t.Run(name, func(t *testing.T) {
			flood := func(kind ebbv1.EventKind) (events []ebbv1.Event) {
				for i := range eventLog.MaxEntries + 300 {
					events = append(events, ebbv1.Event{Time: start, Kind: kind, Node: "n1", Pod: string(kind) + strconv.Itoa(i), Message: message})
				}
				return events
			}
			client := newClient()
			add(t, client, flood(ebbv1.EventEvicted)...)
			before, dryRun := list(t, client), flood(ebbv1.EventDryRun)

			add(t, client, dryRun...)

			after := list(t, client)
			assert.Equal(t, dryRun[len(dryRun)-1].Pod, after[0].Pod, "a full log still shows a dry run")
			assert.Equal(t, before, slices.DeleteFunc(after, eventLog.Filler))
			assert.Less(t, storedLog(t, client).Size(), maxLogBytes+maxDryRunBytes+2048)
		})
	}
}

// busyDays digests days of drains with random names, times and prices. Each moves 10 to 40 pods, and one in ten is undone.
func busyDays(days, drainsADay int) ledger.Stored[ebbv1.Event] {
	random, stored := rand.New(rand.NewPCG(1, 2)), ledger.Stored[ebbv1.Event]{ID: "busy"}
	var number uint64
	for day := range days {
		stored.Records = nil
		for i := range drainsADay {
			at, pool := day*86400+i*80000/drainsADay+random.IntN(60), random.IntN(8)
			node := fmt.Sprintf("ip-10-%d-%d-%d.eu-west-1.compute.internal", random.IntN(4), random.IntN(256), random.IntN(256))
			pods := make([]string, 10+random.IntN(31))
			for j := range pods {
				app := random.IntN(300)
				pods[j] = fmt.Sprintf("team-%d/service-%d-%x-%05x", app%20, app, 0x5d8f9c7b64*(app+1)%(1<<40), random.IntN(1<<20))
			}
			events := removal(at, node, pods...)
			emptied, last := &events[len(events)-3], &events[len(events)-1]
			emptied.Time, last.Time = second(at+20+random.IntN(400)), second(at+900+random.IntN(600))
			if events[0].Action.HourlyPrice = 0.096 * float64(1+pool); random.IntN(10) == 0 {
				last.Kind, last.Message = ebbv1.EventUndone, "Back in service. Pod "+pods[0]+" could run nowhere else."
			}
			for _, e := range events {
				number++
				e.Pool = "pool-" + strconv.Itoa(pool)
				stored.Records = append(stored.Records, ledger.Record[ebbv1.Event]{Number: number, Entry: e})
			}
		}
		stored.Attachments = digest(stored)
	}
	stored.Records = nil
	return stored
}

func sizeOf(pages map[string][]byte) (size int) {
	for _, page := range pages {
		size += len(page)
	}
	return size
}

func TestAMonthOfActionsIsKeptOnABusyCluster(t *testing.T) {
	t.Parallel()
	const days, drainsADay = daysKept + 3, 300
	stored := busyDays(days, drainsADay)

	actions, gaps := actionsIn(stored, time.Time{})

	require.Empty(t, gaps)
	require.Len(t, actions, (daysKept+1)*drainsADay, "today and the 31 days before")
	assert.Len(t, actions[0].Pods, actions[0].PodCount, "the newest name their pods")
	oldest := actions[len(actions)-1]
	assert.Empty(t, oldest.Pods)
	assert.GreaterOrEqual(t, oldest.PodCount, 10)
	assert.LessOrEqual(t, sizeOf(stored.Attachments), maxArchiveBytes)
	assert.Less(t, maxLogBytes+maxDryRunBytes+maxArchiveBytes+2048, corev1.MaxSecretSize, "the API server's limit on a ConfigMap")
}

func TestActionsThatFindNoRoomAreOwnedUpTo(t *testing.T) {
	t.Parallel()
	random, stored := rand.New(rand.NewPCG(1, 2)), ledger.Stored[ebbv1.Event]{ID: "flood"}
	const drains = 4000
	for i := range drains {
		var node strings.Builder
		for range 15 {
			fmt.Fprintf(&node, "%016x", random.Uint64())
		}
		for _, e := range removal(i, node.String()) {
			stored.Records = append(stored.Records, ledger.Record[ebbv1.Event]{Number: uint64(len(stored.Records)) + 1, Entry: e})
		}
	}

	stored.Attachments = digest(stored)

	assert.LessOrEqual(t, sizeOf(stored.Attachments), maxArchiveBytes)
	actions, gaps := actionsIn(stored, time.Time{})
	require.Len(t, actions, drains/2)
	assert.Equal(t, second(drains-1), actions[0].Started)
	require.Len(t, gaps, 1)
	require.ErrorContains(t, gaps[0], "no room for those until "+second(drains/2-1+900).Format(time.RFC3339))
	_, gaps = actionsIn(stored, second(drains))
	assert.Empty(t, gaps, "nothing is missing since then")
}

func TestAnActionOutlivesItsEvents(t *testing.T) {
	pods := make([]string, eventLog.MaxEntries+100)
	for i := range pods {
		pods[i] = strconv.Itoa(i)
	}
	client := newClient()
	add(t, client, removal(0, "n1", pods...)...)

	log := read(t, client, Filter{})

	assert.Len(t, log.Events, eventLog.MaxEntries)
	assert.Equal(t, []string{fmt.Sprint("n1 Removed ", len(pods))}, outcomes(log.Actions))
	assert.Equal(t, pods[:maxPods], log.Actions[0].Pods)
}

func TestWhatAnEbbWithoutActionsAddsIsCaughtUpWith(t *testing.T) {
	older, client, events := eventLog, newClient(), removal(0, "n1", "shop/a", "shop/b")
	older.Digest = nil
	add(t, client, events[:2]...)
	require.NoError(t, older.Append(t.Context(), client, namespace, events[2:]...))

	assert.Equal(t, []string{"n1 Removed 2"}, outcomes(read(t, client, Filter{}).Actions))
	note(t, client, "a write")
	assert.Equal(t, []string{"n1 Removed 2"}, outcomes(read(t, client, Filter{}).Actions))
}

func TestTheLogsOfTheFirstReleaseOpenWhole(t *testing.T) {
	paths, err := filepath.Glob("../../../e2e/testdata/released/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			var recording struct{ ConfigMaps []*corev1.ConfigMap }
			require.NoError(t, yaml.Unmarshal(data, &recording))
			released := recording.ConfigMaps[slices.IndexFunc(recording.ConfigMaps, func(c *corev1.ConfigMap) bool { return c.Name == ConfigMapName })]
			released.Namespace = namespace
			var written struct {
				Records []struct{ Entry json.RawMessage }
			}
			require.NoError(t, json.Unmarshal([]byte(released.Data["log.json"]), &written))
			client := newClient(released)

			before := read(t, client, Filter{})
			add(t, client, ebbv1.Event{Time: start, Kind: ebbv1.EventLeading, Message: "the upgrade"})
			after := read(t, client, Filter{})

			var want, got []string
			for _, record := range written.Records {
				want = append(want, string(record.Entry))
			}
			for _, entry := range after.Events[:len(after.Events)-1] {
				encoded, err := json.Marshal(entry)
				require.NoError(t, err)
				got = append(got, string(encoded))
			}
			assert.ElementsMatch(t, want, got)
			assert.Equal(t, before.Actions, after.Actions)
			assert.Equal(t, "1", storedLog(t, client).Data["version"], "the release can still read it")
			if filepath.Base(path) == "handed-over.yaml" {
				assert.Equal(t, []string{"general-1 InProgress 2", "general-2 Removed 0"}, outcomes(after.Actions))
			}
		})
	}
}

func TestDamagedActionsCostNoEventAndAreKept(t *testing.T) {
	for _, key := range []string{indexKey, dayKey(start)} {
		t.Run(key, func(t *testing.T) {
			client := newClient()
			add(t, client, removal(0, "n1")...)
			editLog(t, client, func(c *corev1.ConfigMap) { c.BinaryData[key] = c.BinaryData[key][:40] })
			damaged := storedLog(t, client).BinaryData

			add(t, client, removal(1000, "n2")...)

			assert.Equal(t, damaged, storedLog(t, client).BinaryData)
			log := read(t, client, Filter{})
			assert.Len(t, log.Events, 8)
			assert.Contains(t, outcomes(log.Actions), "n2 Removed 0")
			require.Len(t, log.Warnings, 1)
			assert.Contains(t, log.Warnings[0], `kubectl -n ebb patch configmap ebb-events -p '{"binaryData":{"`+key+`":null}}'`)

			editLog(t, client, func(c *corev1.ConfigMap) { delete(c.BinaryData, key) })
			note(t, client, "a write")
			mended := read(t, client, Filter{})
			assert.Empty(t, mended.Warnings)
			assert.Equal(t, log.Actions, mended.Actions)
		})
	}
}

func TestActionsOfANewerFormatAreLeftAlone(t *testing.T) {
	client := newClient()
	note(t, client, "a")
	newer := map[string][]byte{indexKey: pack(index{Version: pageFormat + 1})}
	editLog(t, client, func(c *corev1.ConfigMap) { c.BinaryData = newer })

	add(t, client, removal(0, "n1")...)

	assert.Equal(t, newer, storedLog(t, client).BinaryData)
	assert.Equal(t, []string{"Some actions are missing: they have format 2 and this Ebb knows format 1; upgrade Ebb."}, read(t, client, Filter{}).Warnings)
}

// BenchmarkDigest files one drain in a full archive.
func BenchmarkDigest(b *testing.B) {
	stored := busyDays(daysKept+1, 300)
	for i, e := range removal((daysKept+1)*86400-1000, "n1", "shop/web") {
		stored.Records = append(stored.Records, ledger.Record[ebbv1.Event]{Number: 1<<40 + uint64(i), Entry: e})
	}
	for b.Loop() {
		digest(stored)
	}
}

package settings

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func readFile(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Clean(name))
	require.NoError(tb, err)
	return string(data)
}

func mustParse(tb testing.TB, input string) *Settings {
	tb.Helper()
	s, err := Parse("s.yaml", []byte(input))
	require.NoError(tb, err)
	return s
}

func TestNothingSetGivesTheDefaults(t *testing.T) {
	for _, input := range []string{"", "# a comment\n", "---\n", "{}", "---\nkind: Settings\n---\n", "pools: []\nevictor:\nautoscalerProfile: {}\n"} {
		assert.Equal(t, Default(), mustParse(t, input), input)
	}
}

func TestLoad(t *testing.T) {
	want := Default()
	want.DryRun = true
	want.NodeOptimization.MinNodeAge = duration(90 * time.Minute)
	want.NodeOptimization.WaitBeforeRemoving = duration(0)
	want.NodeOptimization.ReplacementFirst = false
	want.NodeOptimization.Breaker.BuyBacks = 5
	want.NodeOptimization.AllowDuring = Windows{
		{Days: []Weekday{Weekday(time.Friday), Weekday(time.Saturday)}, Start: 22 * 60, End: 6*60 + 30, TimeZone: "Europe/Berlin"},
	}
	want.Evictor.Enabled, want.Evictor.Threshold = false, 0.25
	want.AutoscalerProfile.Expander = "priority,least-waste"
	want.AutoscalerProfile.MaxGracefulTermination = 30 * time.Second
	want.AutoscalerProfile.SkipNodesWithSystemPods = false
	want.ExpendablePriorityCutoff = -1_000_000
	want.SchedulerAliases = []string{"bin-packer"}
	want.SafeOwnerKinds = []string{"Rollout.argoproj.io", "CloneSet"}
	want.Pools = []Pool{{Name: "general", Enabled: new(false), MinSize: 3, HourlyPrice: 0.77}, {Name: "2024", Enabled: new(false), Fixed: true}}

	got, err := Load("testdata/full.yaml")
	require.NoError(t, err)
	assert.Equal(t, want, got)

	_, err = Load("testdata/absent.yaml")
	require.ErrorIs(t, err, os.ErrNotExist)
}

func asUTF16(t *testing.T, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestFilesSavedOnWindows(t *testing.T) {
	full := readFile(t, "testdata/full.yaml")
	crlf := strings.ReplaceAll(full, "\n", "\r\n")
	for _, input := range []string{crlf, "\ufeff" + full, asUTF16(t, crlf)} {
		assert.Equal(t, mustParse(t, full), mustParse(t, input))
	}
}

func TestASyntaxErrorNamesItsLikelyCause(t *testing.T) {
	for input, want := range map[string]string{
		"```yaml\ndryRun: true\n```\n":                     "line 1 has a Markdown fence",
		"evictor:\n\tenabled: true\n":                      "line 2 has a tab",
		"evictor:\n  enabled:\u00a0true\n  dryRun: true\n": "line 2 has a no-break space",
	} {
		for _, saved := range []string{input, "\ufeff" + input, asUTF16(t, input)} {
			_, err := Parse("s.yaml", []byte(saved))
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestProblems(t *testing.T) {
	for input, want := range map[string]string{
		"\ndryrun: true":                         `:2: unknown key "dryrun"; did you mean "dryRun"?`,
		"nodeOptimisation: {}":                   `:1: unknown key "nodeOptimisation"; did you mean "nodeOptimization"?`,
		"evictor:\n  treshold: 1":                `:2: evictor: unknown key "treshold"; did you mean "threshold"?`,
		"minNodeAge: 1m":                         `:1: unknown key "minNodeAge"; it belongs under nodeOptimization`,
		"evictor: {pools: []}":                   `:1: evictor: unknown key "pools"; it belongs at the top level`,
		"evictor: {colour: red}":                 `:1: evictor: unknown key "colour"; the keys here are enabled, dryRun, interval, threshold`,
		`evictor: {"\e[2J": 1}`:                  `:1: evictor: unknown key "\x1b[2J"; the keys here are enabled, dryRun, interval, threshold`,
		"dryRun: true\ndryRun: false":            ":2: dryRun: already set on line 1",
		"dryRun: maybe":                          `:1: dryRun: want true or false, not "maybe"`,
		`dryRun: ""`:                             `:1: dryRun: want true or false, not ""`,
		"dryRun: [true]":                         ":1: dryRun: want a single value",
		"evictor: false":                         `:1: evictor: want "key: value" pairs`,
		"- dryRun":                               `:1: want "key: value" pairs`,
		"pools: {name: a}":                       ":1: pools: want a list",
		"apiVersion: ebb.dev/v2":                 ":1: apiVersion: want ebb.dev/v1",
		"kind: Plan":                             ":1: kind: want Settings",
		"dryRun: true\n---\nsteering: true":      ":2: a second YAML document; want one",
		"dryRun: true\nevictor: a: b":            ": yaml: line 2: mapping values are not allowed in this context",
		"evictor: {interval: 60}":                `:1: evictor.interval: want a duration such as 90s, 10m or 1h30m, not "60"`,
		"evictor: {interval: 0s}":                ":1: evictor.interval: want a duration above 0s",
		"evictor: {threshold: 50}":               ":1: evictor.threshold: want a share from 0 to 1, such as 0.5 for 50%",
		"evictor: {threshold: NaN}":              `:1: evictor.threshold: want a number such as 0.5, not "NaN"`,
		"nodeOptimization: {minNodeAge: -1m}":    `:1: nodeOptimization.minNodeAge: want a duration of 0s or more, not "-1m"`,
		"expendablePriorityCutoff: 1.5":          `:1: expendablePriorityCutoff: want a whole number, not "1.5"`,
		"expendablePriorityCutoff: 4000000000":   `:1: expendablePriorityCutoff: want a number that fits in 32 bits, not "4000000000"`,
		"schedulerAliases: [My Scheduler]":       ":1: schedulerAliases[0]: want a scheduler's name, in lower case",
		"safeOwnerKinds: [argoproj.io/Rollout]":  ":1: safeOwnerKinds[0]: want Kind or Kind.group, such as Rollout.argoproj.io",
		"pools:\n- name: a\n- minSize: 1":        ":3: pools[1].name: every pool needs a name",
		"pools:\n- name: a\n- name: a":           `:3: pools[1].name: pool "a" is already listed on line 2`,
		"pools: [{name: a, minSize: -1}]":        ":1: pools[0].minSize: want 0 or more",
		"autoscalerProfile: {expander: prority}": `:1: autoscalerProfile.expander: unknown expander "prority"; did you mean "priority"?`,

		"autoscalerProfile: {scan_interval: 1s}":                      `:1: autoscalerProfile: unknown key "scan_interval"; did you mean "scan-interval"?`,
		"autoscalerProfile:\n  scan-interval: 1s\n  scanInterval: 2s": ":3: autoscalerProfile.scan-interval: already set on line 2",
		"autoscalerProfile: {max-total-unready-percentage: 101}":      ":1: autoscalerProfile.max-total-unready-percentage: want 0 to 100",
		"autoscalerProfile: {max-graceful-termination-sec: 10m}":      `:1: autoscalerProfile.max-graceful-termination-sec: want a number of seconds, such as 600, not "10m"`,
		"nodeOptimization: {breaker: {window: 0s}}":                   ":1: nodeOptimization.breaker.window: want a duration above 0s",
		"nodeOptimization:\n  allowDuring:\n  -":                      ":3: nodeOptimization.allowDuring[0]: the entry is empty",
		"nodeOptimization: {allowDuring: [{days: [Mon-Fri]}]}":        `:1: nodeOptimization.allowDuring[0].days[0]: want one of Mon, Tue, Wed, Thu, Fri, Sat, Sun, not "Mon-Fri"`,
		"nodeOptimization: {allowDuring: [{start: 10pm}]}":            `:1: nodeOptimization.allowDuring[0].start: want a time on the 24-hour clock, such as 22:30, not "10pm"`,
		"nodeOptimization: {allowDuring: [{timeZone: Mars/Olympus}]}": `:1: nodeOptimization.allowDuring[0].timeZone: want an IANA time zone such as Europe/Berlin, not "Mars/Olympus"`,
		"pools: [" + strings.Repeat("{},", maxListLength+1) + "]":     ":1: pools: want at most 1000 entries",
		"# " + strings.Repeat("x", MaxSize):                           ": larger than the limit of 1 MiB",
	} {
		s, err := Parse("s.yaml", []byte(input))
		require.EqualError(t, err, "s.yaml"+want)
		assert.Nil(t, s)
	}
}

func TestProblemsAreReportedTogetherInOrder(t *testing.T) {
	_, err := Parse("s.yaml", []byte("evictor: {threshold: 2}\ndryrun: true\nkind: X\n"))
	require.Error(t, err)
	assert.Regexp(t, `^s.yaml:1: evictor.threshold.*\ns.yaml:2: unknown key.*\ns.yaml:3: kind.*$`, err.Error())

	_, err = Parse("s.yaml", []byte(strings.Repeat("x: 1\n", 1000)))
	require.ErrorContains(t, err, "stopped after 25 problems")
}

func TestIsSafeOwner(t *testing.T) {
	s := mustParse(t, "safeOwnerKinds: [Rollout.argoproj.io, CloneSet]")
	assert.True(t, s.IsSafeOwner(schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}))
	assert.True(t, s.IsSafeOwner(schema.GroupKind{Group: "apps.kruise.io", Kind: "CloneSet"}))
	assert.False(t, s.IsSafeOwner(schema.GroupKind{Group: "example.com", Kind: "Rollout"}))
}

func TestIsDefaultScheduler(t *testing.T) {
	s := mustParse(t, "schedulerAliases: [bin-packer]")
	for name, want := range map[string]bool{"": true, "default-scheduler": true, "bin-packer": true, "volcano": false} {
		assert.Equal(t, want, s.IsDefaultScheduler(name), name)
	}
}

func TestDocsExamplesParse(t *testing.T) {
	blocks := strings.Split(readFile(t, "../../docs/guides/configure.md"), "```yaml\n")[1:]
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		example, _, _ := strings.Cut(block, "```")
		assert.NotEqual(t, Default(), mustParse(t, example))
	}
}

// FuzzParse also checks that accepted settings survive being published as JSON.
func FuzzParse(f *testing.F) {
	f.Add("")
	f.Add(readFile(f, "testdata/full.yaml"))
	f.Add(readFile(f, "testdata/az-aks-show.json"))
	f.Add("pools: &a [*a]\nnodeOptimization: {allowDuring: [{end: '24:00'}]}")
	f.Add(`pools: [{name: "<größe> & \"😀\"", hourlyPrice: 1e-9}]`)
	f.Fuzz(func(t *testing.T, input string) {
		if _, err := LoadProfile("s.yaml", []byte(input)); err != nil {
			require.ErrorContains(t, err, "s.yaml:")
		}
		s, err := Parse("s.yaml", []byte(input))
		if err != nil {
			require.ErrorContains(t, err, "s.yaml:")
			return
		}
		published, err := json.Marshal(s)
		require.NoError(t, err)
		assert.Equal(t, s, mustParse(t, string(published)))
		var unmarshalled Settings
		require.NoError(t, json.Unmarshal(published, &unmarshalled))
		assert.Equal(t, s, &unmarshalled)
	})
}

func TestNodeCounts(t *testing.T) {
	for written, want := range map[string][2]int{"": {1, 20}, "3": {3, 22}, `"3"`: {3, 22}, "10%": {20, 39}, `"1 %"`: {2, 21}} {
		o := mustParse(t, "nodeOptimization: {maxConcurrentDrains: "+written+"}").NodeOptimization
		assert.Equal(t, want, [2]int{o.MaxConcurrentDrains.Of(195), o.AwaitingRemoval(195)}, written)
	}
	for _, written := range []string{"0", "0%", "101%", "-1", "1.5", "all", "4294967297"} {
		_, err := Parse("s.yaml", []byte("nodeOptimization: {maxConcurrentDrains: "+written+"}"))
		assert.ErrorContains(t, err, "maxConcurrentDrains", written)
	}
}

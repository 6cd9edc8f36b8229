package settings

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCostlySettingsAreRefusedEarly(t *testing.T) {
	const aliases = "YAML aliases take it past the limit of 1 MiB or 100000 entries"
	long := strings.Repeat("x", 900_000)
	for name, tc := range map[string]struct{ input, want string }{
		"aliased windows": {"nodeOptimization: {allowDuring: [&w {days: [" + strings.Repeat("Mon,", 1000) + "]}" + strings.Repeat(",*w", 999) + "]}", aliases},
		"aliased text":    {"schedulerAliases: [&a " + long + strings.Repeat(",*a", 999) + "]", aliases},
		"an alias loop":   {"pools: &a [*a]", aliases},
		"a flow list":     {"pools: [" + strings.Repeat("1,", 500_000) + "]", "more than the limit of 100000 entries"},
		"a long value":    {"pools: [{name: " + long + "}]", "pools[0].name: want at most 4096 bytes"},
		"a long key":      {"? " + long + "\n: 1", "unknown key"},
		"a long alias":    {"pools: *" + long, "unknown anchor"},
		"a long week":     {"nodeOptimization: {allowDuring: [{days: [" + strings.Repeat("Mon,", 8) + "]}]}", "days: want at most 7 days"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse("s.yaml", []byte(tc.input))
		runtime.ReadMemStats(&after)

		require.ErrorContains(t, err, tc.want, name)
		assert.Less(t, len(err.Error()), 500, name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20), name)
	}
}

func TestEveryListFitsAtItsLongest(t *testing.T) {
	list := func(format string) string {
		var entries strings.Builder
		for n := range maxListLength {
			fmt.Fprintf(&entries, format+",", n)
		}
		return "[" + entries.String() + "]"
	}
	s := mustParse(t, "pools: "+list("{name: p%d, enabled: true, minSize: 1, hourlyPrice: 1, spotHourlyPrice: 1, allowSpot: true, fixed: true}")+
		"\nprices:\n  machineTypes: "+list("{name: t%d, cpu: 1, memory: 1Gi, hourlyPrice: 1}")+
		"\nsizing:\n  overrides: "+list("{namespace: a, kind: A, name: w%d, container: c, enabled: true, policy: savings, min: {cpu: 1, memory: 1Gi}, max: {cpu: 1, memory: 1Gi}}")+
		"\nexcludeNamespaces: "+list("n%d")+
		"\nnodeOptimization: {allowDuring: [&w {days: [Mon, Tue, Wed, Thu, Fri, Sat, Sun], start: '01:00', end: '02:00', timeZone: Asia/Tokyo}"+strings.Repeat(",*w", maxListLength-1)+"]}")
	assert.Len(t, s.NodeOptimization.AllowDuring, maxListLength)
}

func TestADurationLeavesRoomForSums(t *testing.T) {
	s := mustParse(t, "nodeOptimization: {drainTimeout: 2562047h}")
	assert.Equal(t, 87600*time.Hour, s.NodeOptimization.DrainTimeout.Duration)
}

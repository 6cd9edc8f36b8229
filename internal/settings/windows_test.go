package settings

import (
	"cmp"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWindows(t *testing.T) {
	// 2 January 2026 is a Friday. Berlin's clocks skip 02:00 to 03:00 on 29 March and repeat it on 25 October.
	const (
		fridayNight = "[{days: [Fri], start: 22:00, end: 06:00}]"
		berlinAtTwo = "[{days: [Sun], start: 02:15, end: 02:45, timeZone: Europe/Berlin}]"
	)
	for name, tc := range map[string]struct{ windows, now, opens string }{
		"none":                  {windows: "[]", now: "2026-01-02T12:00:00Z"},
		"just before":           {fridayNight, "2026-01-02T21:59:30Z", "2026-01-02T22:00:00Z"},
		"at the start":          {windows: fridayNight, now: "2026-01-02T22:00:00Z"},
		"past midnight":         {windows: fridayNight, now: "2026-01-03T05:59:59Z"},
		"at the end":            {fridayNight, "2026-01-03T06:00:00Z", "2026-01-09T22:00:00Z"},
		"the same day's dawn":   {fridayNight, "2026-01-02T03:00:00Z", "2026-01-02T22:00:00Z"},
		"Saturday into Sunday":  {windows: "[{days: [Sat], start: 22:00, end: 01:00}]", now: "2026-01-04T00:30:00Z"},
		"a whole day":           {windows: "[{days: [Sat]}]", now: "2026-01-03T23:59:00Z"},
		"after a whole day":     {"[{days: [Sat]}]", "2026-01-04T00:00:00Z", "2026-01-10T00:00:00Z"},
		"until 24:00":           {windows: "[{start: 20:00, end: 24:00}]", now: "2026-01-02T23:59:00Z"},
		"the earliest of two":   {"[{days: [Mon]}, {days: [Sun]}]", "2026-01-02T12:00:00Z", "2026-01-04T00:00:00Z"},
		"the zone's own day":    {"[{days: [Sat], timeZone: Asia/Kathmandu}]", "2026-01-02T12:00:00Z", "2026-01-02T18:15:00Z"},
		"skipped whole":         {berlinAtTwo, "2026-03-22T12:00:00Z", "2026-04-05T00:15:00Z"},
		"start skipped":         {"[{start: 02:30, end: 04:00, timeZone: Europe/Berlin}]", "2026-03-29T00:00:00Z", "2026-03-29T01:00:00Z"},
		"repeated, first time":  {berlinAtTwo, "2026-10-24T12:00:00Z", "2026-10-25T00:15:00Z"},
		"repeated, second time": {berlinAtTwo, "2026-10-25T00:50:00Z", "2026-10-25T01:15:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			windows := mustParse(t, "nodeOptimization: {allowDuring: "+tc.windows+"}").NodeOptimization.AllowDuring
			now, err := time.Parse(time.RFC3339, tc.now)
			require.NoError(t, err)
			assert.Equal(t, tc.opens == "", windows.Open(now))
			assert.Equal(t, cmp.Or(tc.opens, tc.now), windows.NextOpening(now).Format(time.RFC3339))
		})
	}
}

func TestNextOpeningIsTheFirstOpenMinute(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	// Shortly after each, one of the zones changes its clocks, or a leap year ends.
	dates := []string{"2026-03-27", "2026-10-23", "2026-04-03", "2026-10-02", "2026-09-04", "2040-12-29"}
	zones := []string{"Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"}
	for range 300 {
		windows := Windows{{
			Days:  []Weekday{Weekday(random.IntN(daysInWeek))},
			Start: TimeOfDay(random.IntN(16) * 15), End: TimeOfDay(random.IntN(16) * 15), TimeZone: zones[random.IntN(len(zones))],
		}}
		now, err := time.Parse(time.DateOnly, dates[random.IntN(len(dates))])
		require.NoError(t, err)
		now = now.Add(time.Duration(random.IntN(3000)) * time.Minute)
		want := now
		for !windows.Open(want) {
			want = want.Add(time.Minute)
		}
		require.Equal(t, want, windows.NextOpening(now), "%v from %v", windows, now)
	}
}

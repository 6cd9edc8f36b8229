package savings

import (
	"maps"
	"math"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Until returns how far an account can be trusted: to now, or to when a sidecar was last heard. The status may be nil.
func Until(account *state.Savings, status *state.Status, now time.Time) time.Time {
	switch {
	case status.IsRunning(now) || account.At.IsZero():
		return now
	case status != nil && status.Updated.After(account.At):
		return status.Updated
	}
	return account.At
}

// Report sums the days that a period touches, up to a time. It leaves the account as it is.
func Report(account *state.Savings, since, until time.Time) ebbv1.SavingsReport {
	since = since.UTC().Truncate(day)
	if account.Earlier != (ebbv1.Saved{}) && len(account.Days) > 0 {
		since = firstDate(account.Days, since, until) // The days before it have been dropped.
	}
	report := ebbv1.SavingsReport{
		TypeMeta: ebbv1.TypeMeta("Savings"), Since: since, Until: until.UTC().Truncate(time.Second), Method: Method,
		Rate: roundedRate(total(account.Rates)), Pools: []ebbv1.PoolSaving{}, Days: []ebbv1.DaySaving{},
	}
	days, byPool := daysUntil(account, until), map[string]ebbv1.Saved{}
	for pool := range account.Rates {
		byPool[pool] = ebbv1.Saved{}
	}
	for date := firstDate(days, since, until); !date.After(until); date = date.Add(day) {
		entry := ebbv1.DaySaving{Day: date.Format(time.DateOnly), Pools: map[string]ebbv1.Saved{}}
		for _, pool := range slices.Sorted(maps.Keys(days[entry.Day])) {
			saved := days[entry.Day][pool]
			entry.Saved, entry.Pools[pool], byPool[pool] = entry.Plus(saved), rounded(saved), byPool[pool].Plus(saved)
		}
		report.Saved, entry.Saved = report.Plus(entry.Saved), rounded(entry.Saved)
		report.Days = append(report.Days, entry)
	}
	for _, pool := range slices.Sorted(maps.Keys(byPool)) {
		report.Pools = append(report.Pools, ebbv1.PoolSaving{Pool: pool, Saved: rounded(byPool[pool]), Rate: roundedRate(account.Rates[pool])})
	}
	report.Saved = rounded(report.Saved)
	return report
}

// Total returns all that has ever been saved, up to a time.
func Total(account *state.Savings, until time.Time) ebbv1.Saved {
	sum := account.Earlier
	for _, pools := range daysUntil(account, until) {
		for _, saved := range pools {
			sum = sum.Plus(saved)
		}
	}
	return rounded(sum)
}

func daysUntil(account *state.Savings, until time.Time) map[string]map[string]ebbv1.Saved {
	if account.At.IsZero() {
		return nil
	}
	ahead := state.Savings{At: account.At, Rates: account.Rates, Days: maps.Clone(account.Days)}
	// Only the last day on record can grow.
	if date := account.At.UTC().Format(time.DateOnly); ahead.Days[date] != nil {
		ahead.Days[date] = maps.Clone(ahead.Days[date])
	}
	accrue(&ahead, until)
	return ahead.Days
}

// firstDate leaves out the days before anything was saved. With none, it is after the last.
func firstDate(days map[string]map[string]ebbv1.Saved, since, until time.Time) time.Time {
	for _, key := range slices.Sorted(maps.Keys(days)) {
		if date, err := time.Parse(time.DateOnly, key); err == nil && !date.Before(since) {
			return date
		}
	}
	return until.Add(day)
}

func round(x float64) float64 { return math.Round(x*1e6)/1e6 + 0 } // Adding 0 turns -0 into 0.

func rounded(s ebbv1.Saved) ebbv1.Saved {
	return ebbv1.Saved{NodeHours: round(s.NodeHours), Amount: round(s.Amount)}
}

func roundedRate(r ebbv1.SavingRate) ebbv1.SavingRate {
	return ebbv1.SavingRate{Nodes: round(r.Nodes), HourlyPrice: round(r.HourlyPrice)}
}

// Command backtest replays synthetic usage through Ebb's policies and a model
// of VPA's default rule, and prints the table in docs/reference/benchmarks.md.
package main

import (
	"fmt"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/settings"
)

const (
	seeds = 3
	// Each series is learnt from for warmUp minutes, and then scored for as long as scored.
	warmUp = 2 * week
	scored = 4 * week
)

var policies = []settings.Policy{settings.Balanced, settings.Stability, settings.Savings}

func main() { fmt.Print(table()) }

func table() string {
	lines := []string{
		"| Usage | Rule | CPU saved | Time above the CPU request | Memory saved | Days with a memory overrun | Worst overrun |",
		"|---|---|--:|--:|--:|--:|--:|",
	}
	for _, p := range patterns {
		ofEbb, ofVPA := make([]score, len(policies)), score{}
		for seed := range uint64(seeds) {
			replay(p.series(seed, warmUp+scored), ofEbb, &ofVPA)
		}
		lines = append(lines, ofVPA.row(p.name, "VPA"))
		for i, policy := range policies {
			lines = append(lines, ofEbb[i].row("", "Ebb, "+string(policy)))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// replay has every rule set a request each hour, from the past alone.
func replay(series []minute, ofEbb []score, ofVPA *score) {
	e, v := newEbb(), &vpa{}
	for at := 0; at < len(series); at += hour {
		coming := series[at : at+hour]
		if at >= warmUp {
			ofVPA.add(v.request(), coming, at)
			for i, policy := range policies {
				ofEbb[i].add(e.request(policy), coming, at)
			}
		}
		for _, m := range coming {
			e.observe(m)
			v.observe(m)
		}
	}
}

// score is how one rule has fared on one pattern.
type score struct {
	minutes, minutesAbove float64
	requested             request
	overrunDays           int
	overranToday          bool
	worstOverrun          float64
}

func (s *score) add(r request, coming []minute, at int) {
	s.overranToday = s.overranToday && at%day != 0
	for _, m := range coming {
		s.minutes++
		s.requested.cpu += r.cpu
		s.requested.memory += r.memory
		if m.cpu > r.cpu {
			s.minutesAbove++
		}
		if m.memory > r.memory && !s.overranToday {
			s.overrunDays, s.overranToday = s.overrunDays+1, true
		}
		s.worstOverrun = max(s.worstOverrun, m.memory/r.memory-1)
	}
}

func (s *score) row(usage, rule string) string {
	saved := func(requested, declared float64) float64 { return 100 - 100*requested/s.minutes/declared }
	return fmt.Sprintf("| %s | %s | %.0f%% | %.1f%% | %.0f%% | %d | %.0f%% |", usage, rule,
		saved(s.requested.cpu, template.cpu), 100*s.minutesAbove/s.minutes, saved(s.requested.memory, template.memory), s.overrunDays, 100*s.worstOverrun)
}

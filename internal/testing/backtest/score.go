package main

import (
	"fmt"

	"github.com/ebb-autoscaler/ebb/pools/cost"
)

const header = `| Usage | Rule | Time above the CPU request | Days with a memory overrun | CPU saved | Memory saved | Cost saved |
|---|---|--:|--:|--:|--:|--:|
`

// score is how one rule has fared.
type score struct {
	samples, samplesAbove float64
	requested, declared   request
	overrunDays           int
	overranToday          bool
}

// add scores the hour that begins at a minute.
func (s *score) add(given size, template request, coming []sample, at int) {
	s.overranToday = s.overranToday && at%day != 0
	for _, used := range coming {
		if used.missing {
			continue
		}
		has := given.started
		if used.starting {
			has = given.starting
		}
		s.samples, s.requested, s.declared = s.samples+1, s.requested.plus(has, 1), s.declared.plus(template, 1)
		if used.cpu > has.cpu {
			s.samplesAbove++
		}
		if used.memory > has.memory && !s.overranToday {
			s.overrunDays, s.overranToday = s.overrunDays+1, true
		}
	}
}

// merge adds another score as if it were one sample, of a template that costs 1.
func (s *score) merge(other score) {
	weight := 1 / other.declared.cost()
	s.samples, s.samplesAbove, s.overrunDays = s.samples+1, s.samplesAbove+other.above(), s.overrunDays+other.overrunDays
	s.requested, s.declared = s.requested.plus(other.requested, weight), s.declared.plus(other.declared, weight)
}

func (s *score) above() float64 { return s.samplesAbove / s.samples }

func (s *score) saved() float64 { return 1 - s.requested.cost()/s.declared.cost() }

func (s *score) row(usage, rule string) string {
	return fmt.Sprintf("| %s | %s | %.1f%% | %d | %.0f%% | %.0f%% | %.0f%% |\n", usage, rule, 100*s.above(), s.overrunDays,
		100-100*s.requested.cpu/s.declared.cpu, 100-100*s.requested.memory/s.declared.memory, 100*s.saved())
}

func (r request) plus(more request, times float64) request {
	return request{r.cpu + times*more.cpu, r.memory + times*more.memory}
}

// cost is in cores.
func (r request) cost() float64 { return r.cpu/1000 + r.memory/1024*cost.WeightPerGiB }

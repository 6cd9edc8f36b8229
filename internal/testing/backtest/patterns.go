package main

import (
	"math"
	"math/rand/v2"

	"github.com/ebb-autoscaler/ebb/internal/settings"
)

const (
	seeds = 3
	// Each pattern is learnt from for patternWarmUp, and then scored for the rest of patternLength.
	patternWarmUp = 2 * week
	patternLength = 6 * week
)

var patternTemplate = request{cpu: 2000, memory: 4096}

// minute is what a container uses in one minute, in millicores and MiB.
type minute struct {
	cpu, memory float64
	// starts is true if a new pod starts with this minute.
	starts bool
}

// pattern makes up one kind of usage, before noise. Its function is called for each minute in turn.
type pattern struct {
	name string
	make func(*rand.Rand) func(at int) minute
}

var patterns = []pattern{
	{"bursty", func(random *rand.Rand) func(int) minute {
		left, height := 0, 0.0
		return func(int) minute {
			if left--; left <= 0 && random.IntN(90) == 0 {
				left, height = 5+random.IntN(21), math.Exp(0.4*random.NormFloat64())
			}
			if left > 0 {
				return minute{cpu: 150 + 700*height, memory: 600 + 400*height}
			}
			return minute{cpu: 150, memory: 600}
		}
	}},
	{"daily", func(random *rand.Rand) func(int) minute {
		height := 0.0
		return func(at int) minute {
			if at%day == 0 {
				height = 1 + 0.1*random.NormFloat64()
			}
			return minute{cpu: 150 + 750*height*daylight(at), memory: 700 + 500*height*daylight(at)}
		}
	}},
	{"weekly", func(*rand.Rand) func(int) minute {
		return func(at int) minute {
			switch weekday := at % week / day; {
			case weekday == 6 && at%day < 3*hour:
				return minute{cpu: 1200, memory: 2000}
			case weekday >= 5:
				return minute{cpu: 100, memory: 700}
			}
			return minute{cpu: 150 + 750*daylight(at), memory: 700 + 500*daylight(at)}
		}
	}},
	{"leaking", func(random *rand.Rand) func(int) minute {
		started, next := 0, 0
		return func(at int) minute {
			if at == next {
				started, next = at, at+3*day+random.IntN(9*day)
			}
			return minute{cpu: 300, memory: 500 + 200*float64(at-started)/day, starts: at == started}
		}
	}},
	{"start-up-heavy", func(*rand.Rand) func(int) minute {
		return func(at int) minute {
			if age := at % 30; age < 4 {
				return minute{cpu: 1500, memory: 1400, starts: age == 0}
			}
			return minute{cpu: 200, memory: 1000}
		}
	}},
}

// daylight rises from 0 at midnight to 1 at noon.
func daylight(at int) float64 { return (1 - math.Cos(2*math.Pi*float64(at%day)/day)) / 2 }

// series adds noise of 10% to the CPU and 1% to the memory.
func (p pattern) series(seed uint64) series {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // Seeded on purpose.
	next, samples := p.make(random), make([]sample, patternLength)
	startupPeriod, warmAt := int(settings.Default().Sizing.StartupPeriod.Minutes()), 0
	for at := range samples {
		m := next(at)
		if m.starts {
			warmAt = at + startupPeriod
		}
		used := request{cpu: m.cpu * math.Exp(0.1*random.NormFloat64()), memory: m.memory * math.Exp(0.01*random.NormFloat64())}
		samples[at] = sample{request: used, starts: m.starts, starting: at < warmAt}
	}
	return series{samples: samples, step: 1, warmUp: patternWarmUp, template: patternTemplate}
}

func onPatterns() []result {
	results := make([]result, len(patterns))
	for i, p := range patterns {
		results[i] = newResult(p.name)
		for seed := range uint64(seeds) {
			results[i].replay(p.series(seed))
		}
	}
	return results
}

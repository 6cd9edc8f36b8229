package demand

import (
	"math"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// trend is what a history shows, of CPU and of memory.
type trend struct{ cpu, memory movement }

// movement is what a history shows of one resource. Only fall can be negative.
type movement struct {
	// swing is how far demand is under a recent peak, as far as it has shown that it rises again.
	swing int64
	// growth is how much the peak has risen in each of the last two windows.
	growth int64
	// yesterday is the rise that came in the next window a day ago, as far as today is under it.
	yesterday int64
	// fall is how much lower the last window's peak is than that of the two before.
	fall int64
}

// isFalling is true if one resource falls, and the other does not rise.
func (t trend) isFalling() bool {
	return max(t.cpu.fall, t.memory.fall) > 0 && min(t.cpu.fall, t.memory.fall) >= 0
}

func (t trend) within(limit trend) trend {
	return trend{t.cpu.within(limit.cpu), t.memory.within(limit.memory)}
}

func (m movement) within(limit movement) movement {
	return movement{min(m.swing, limit.swing), min(m.growth, limit.growth), min(m.yesterday, limit.yesterday), min(m.fall, limit.fall)}
}

// reader finds the trend in a history.
type reader struct {
	now    time.Time
	window time.Duration
	// lookBack is how long a peak is expected to return.
	lookBack time.Duration
}

// dimension picks one resource.
type dimension func(state.Requests) int64

func (r reader) read(past state.Demand, requests simulator.Resources) trend {
	present := requestsOf(requests)
	return trend{
		cpu:    r.movement(past, present, func(r state.Requests) int64 { return r.MilliCPU }),
		memory: r.movement(past, present, func(r state.Requests) int64 { return r.MemoryMiB }),
	}
}

func (r reader) movement(past state.Demand, present state.Requests, d dimension) (m movement) {
	ago := func(age time.Duration) time.Time { return r.now.Add(-age) }
	recent, level := series(past.Recent), d(present)
	m.swing = min(max(d.peak(recent.since(ago(r.lookBack)))-level, 0), d.largestRise(recent.since(ago(2*r.lookBack))))

	last := max(d.peak(recent.since(ago(r.window))), level)
	second := d.peak(recent.since(ago(2 * r.window)).until(ago(r.window)))
	third := d.peak(recent.since(ago(3 * r.window)).until(ago(2 * r.window)))
	m.fall = max(second, third) - last
	if third > 0 {
		// One step up, as for a new workload, shows in only one of the two.
		m.growth = max(min(last-second, second-third), 0)
	}

	then := series(past.Hourly).since(ago(day)).until(ago(day - r.window))
	m.yesterday = min(max(d.peak(then)-level, 0), d.largestRise(then))
	return m
}

func (d dimension) peak(s series) (peak int64) {
	for _, sample := range s {
		peak = max(peak, d(sample.Peak))
	}
	return peak
}

// largestRise is the most by which demand has exceeded what it was earlier.
func (d dimension) largestRise(s series) (rise int64) {
	low := int64(math.MaxInt64)
	for _, sample := range s {
		low = min(low, d(sample.First))
		rise = max(rise, d(sample.Peak)-low)
	}
	return rise
}

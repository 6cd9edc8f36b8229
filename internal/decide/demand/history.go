package demand

import (
	"cmp"
	"slices"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/simulator"
)

const (
	// samplesPerWindow and windowsKept bound the recent samples.
	samplesPerWindow = 6
	windowsKept      = 4
	// maxPools bounds the record, which shares a ConfigMap with the state. The largest pools are kept.
	maxPools = 20

	day      = 24 * time.Hour
	mebibyte = 1 << 20
)

// window is the time scale of every forecast: twice what a node takes from the end of its
// drain, through its removal and a scale-up, to the end of the rest that follows that.
func window(s *settings.Settings) time.Duration {
	return 2 * (s.NodeOptimization.WaitBeforeRemoving.Duration + s.AutoscalerProfile.ScaleDownUnneededTime + s.AutoscalerProfile.ScaleDownDelayAfterAdd)
}

// Record returns the view's history with the present demand in it. While demand stays the same, so does the history.
func Record(v *decide.View) state.DemandHistory {
	now, window := measure(v), window(v.Settings)
	extend := func(past state.Demand, requests simulator.Resources) state.Demand {
		present := requestsOf(requests)
		if len(v.InFlight.Moves) > 0 && len(past.Recent) > 0 {
			// A pod that is moving may not exist just now, which is no fall in demand.
			present = higher(present, past.Recent[len(past.Recent)-1].Peak)
		}
		sample := state.Sample{At: v.Now.UTC().Truncate(time.Second), First: present, Peak: present}
		return state.Demand{
			Recent: series(past.Recent).with(sample, window/samplesPerWindow, windowsKept*window),
			Hourly: series(past.Hourly).with(sample, time.Hour, day),
		}
	}
	history := state.DemandHistory{Version: v.Demand.Version, Cluster: extend(v.Demand.Cluster, now.cluster), Pools: map[string]state.Demand{}}
	pools := slices.SortedStableFunc(slices.Values(v.Pools), func(a, b *decide.Pool) int { return cmp.Compare(len(b.Members), len(a.Members)) })
	for _, p := range pools[:min(len(pools), maxPools)] {
		history.Pools[p.Name] = extend(v.Demand.Pools[p.Name], now.pools[p])
	}
	return history
}

// HasFallen reports whether the cluster's recent history shows any scale-in.
func HasFallen(v *decide.View) bool {
	recent := series(v.Demand.Cluster.Recent).since(v.Now.Add(-windowsKept * window(v.Settings)))
	for i := 1; i < len(recent); i++ {
		if first := recent[i].First; higher(first, recent[i-1].Peak) != first {
			return true
		}
	}
	return false
}

func requestsOf(r simulator.Resources) state.Requests {
	return state.Requests{MilliCPU: r.MilliCPU, MemoryMiB: r.Memory / mebibyte}
}

func higher(a, b state.Requests) state.Requests {
	return state.Requests{MilliCPU: max(a.MilliCPU, b.MilliCPU), MemoryMiB: max(a.MemoryMiB, b.MemoryMiB)}
}

// series is a step function of time, the oldest sample first.
type series []state.Sample

// with returns a copy that has the sample. Samples are at least a step apart, and go back as far as is to be kept.
func (s series) with(sample state.Sample, step, keep time.Duration) series {
	// What a leader with a fast clock has written would otherwise absorb every sample until its time came.
	s = slices.Clone(s.until(sample.At.Add(step)))
	last := len(s) - 1
	switch {
	case last >= 0 && sample.At.Sub(s[last].At) < step:
		s[last].Peak = higher(s[last].Peak, sample.Peak)
	case last < 0 || s[last].Peak != sample.Peak:
		s = append(s, sample).since(sample.At.Add(-keep))
	}
	return s
}

// since begins with the sample that holds at a time, or with the first.
func (s series) since(t time.Time) series { return s[max(0, len(s.until(t))-1):] }

// until ends with the sample that holds at a time. It is empty before the first.
func (s series) until(t time.Time) series {
	if i := slices.IndexFunc(s, func(sample state.Sample) bool { return sample.At.After(t) }); i >= 0 {
		return s[:i]
	}
	return s
}

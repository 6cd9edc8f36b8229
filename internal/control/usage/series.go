package usage

import (
	"slices"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
)

// slotLength is the grain at which samples leave their window.
const slotLength = 12 * time.Hour

// series is one resource's samples for one container. Times are in Unix seconds.
type series struct {
	// Slots are in the order of time.
	Slots []slot
	// Latest is the time of the last sample that counted as coverage.
	Latest int64
	// Partial is true if a replica was missing from the latest reading.
	Partial bool
}

// slot sums up the samples of one slotLength.
type slot struct {
	First, Last int64
	// Covered is the seconds that the samples stand for.
	Covered int64
	// A series has either CPU or a Peak.
	CPU  histogram
	Peak int64
}

func slotNumber(at int64) int64 { return at / int64(slotLength/time.Second) }

// slotAt returns the slot for a sample. One that comes late joins the newest.
func (s *series) slotAt(at time.Time) *slot {
	if n := len(s.Slots); n == 0 || slotNumber(at.Unix()) > slotNumber(s.Slots[n-1].Last) {
		s.Slots = append(append(make([]slot, 0, n+1), s.Slots...), slot{First: at.Unix()})
	}
	newest := &s.Slots[len(s.Slots)-1]
	newest.Last = max(newest.Last, at.Unix())
	return newest
}

// cover counts the step that ends with a sample, unless it has been counted.
func (s *series) cover(at time.Time, step time.Duration) bool {
	if at.Unix() <= s.Latest {
		return false
	}
	s.slotAt(at).Covered += min(int64(step/time.Second), at.Unix()-s.Latest)
	s.Latest = at.Unix()
	return true
}

func (s *series) addCPU(at time.Time, step time.Duration, millicores int64) {
	if s.cover(at, step) {
		s.slotAt(at).CPU.add(millicores)
	}
}

func (s *series) addPeak(at time.Time, bytes int64) {
	slot := s.slotAt(at)
	slot.Peak = max(slot.Peak, bytes)
}

// continuedBy returns the series that replaces s, once that has been given the slots from before its own first.
func (s *series) continuedBy(next *series) *series {
	if next == nil || next == s || len(next.Slots) == 0 {
		return s
	}
	var older []slot
	first := &next.Slots[0]
	for _, stored := range s.Slots {
		switch {
		case slotNumber(stored.Last) < slotNumber(first.Last):
			older = append(older, stored)
		case stored.First < first.First:
			// Samples cannot be told apart within a slot, so the fuller one stands for both.
			peak, last := max(stored.Peak, first.Peak), max(stored.Last, first.Last)
			if stored.Covered > first.Covered {
				*first = stored
			}
			first.First, first.Last, first.Peak = stored.First, last, peak
		}
	}
	next.Slots = slices.Concat(older, next.Slots)
	return next
}

func (s *series) dropBefore(start time.Time) {
	s.Slots = slices.DeleteFunc(s.Slots, func(slot slot) bool { return slot.Last < start.Unix() })
}

// dropAllButLastBefore is for what is rare: the last of it is all that there is to go by.
func (s *series) dropAllButLastBefore(start time.Time) {
	if n := len(s.Slots); n > 0 {
		s.dropBefore(time.Unix(min(start.Unix(), s.Slots[n-1].Last), 0))
	}
}

// coveredSince takes a slot's samples to be evenly spread, so that the oldest fades out.
func (s *slot) coveredSince(start time.Time) float64 {
	switch from := start.Unix(); {
	case from <= s.First:
		return float64(s.Covered)
	case from >= s.Last:
		return 0
	default:
		return float64(s.Covered) * float64(s.Last-from) / float64(s.Last-s.First)
	}
}

func (s *series) coverage(start time.Time) sizing.Coverage {
	var seconds float64
	for i := range s.Slots {
		seconds += s.Slots[i].coveredSince(start)
	}
	return sizing.Coverage{Covered: time.Duration(seconds) * time.Second, Latest: time.Unix(s.Latest, 0).UTC(), Partial: s.Partial}
}

// cpuUse overwrites scratch.
func (s *series) cpuUse(now time.Time, scratch distribution) sizing.CPUUse {
	start := now.Add(-sizing.CPUWindow)
	clear(scratch)
	for i := range s.Slots {
		scratch.add(s.Slots[i].CPU, s.Slots[i].coveredSince(start))
	}
	return sizing.CPUUse{
		Coverage: s.coverage(start),
		P60:      scratch.percentile(60), P93: scratch.percentile(93), P95: scratch.percentile(95), P99: scratch.percentile(99),
	}
}

func (s *series) memoryUse(now time.Time) sizing.MemoryUse {
	start := now.Add(-sizing.MemoryWindow)
	return sizing.MemoryUse{Coverage: s.coverage(start), Peak: s.peakSince(start)}
}

// peakSince keeps a peak until the whole of its slot is before the start.
func (s *series) peakSince(start time.Time) (peak int64) {
	for i := range s.Slots {
		if s.Slots[i].Last >= start.Unix() {
			peak = max(peak, s.Slots[i].Peak)
		}
	}
	return peak
}

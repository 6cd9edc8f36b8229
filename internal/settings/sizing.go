package settings

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Sizing fits each container's requests to what it uses.
type Sizing struct {
	// AutomaticallyOptimize applies the sizes. Ebb gathers usage and gives advice either way.
	AutomaticallyOptimize bool `json:"automaticallyOptimize"`
	// Policy is one of "balanced", "stability" and "savings".
	Policy Policy `json:"policy"`
	// Floor is where cuts stop. A request that is already smaller is not raised to it.
	Floor Amounts `json:"floor"`
	// StartupPeriod is how long a container keeps the CPU that it starts with, and its use counts as that of a start.
	// It can be at most 24h. With 0s, new pods get their final size at once.
	StartupPeriod metav1.Duration `json:"startupPeriod"`
	// FullHistory is the length of history that lifts the cap on cuts. It can only be made shorter.
	// Default: 2 days for CPU, 7 for memory.
	FullHistory metav1.Duration `json:"fullHistory"`
	// MaxOOMGrowth lets OOM kills raise memory to at most this many times the pod's original, from 1 to 100.
	MaxOOMGrowth float64 `json:"maxOOMGrowth"`
	// SampleInterval is the time between readings of the metrics API, from 1s to 10m. Prometheus is read a fifth as
	// often.
	SampleInterval metav1.Duration `json:"sampleInterval"`
	// Prometheus replaces the metrics API as the source of usage, if it has a URL.
	Prometheus Prometheus `json:"prometheus"`
	// Overrides lists adjustments for chosen containers. See docs/guides/configure.md#sizing-overrides.
	Overrides []Override `json:"overrides,omitempty"`
	// AllowCPULimitCuts lets a Guaranteed pod's CPU limit come down with its request. Otherwise that cut is only advice.
	AllowCPULimitCuts bool `json:"allowCPULimitCuts"`
	// AllowReservedMemoryCuts lets a Burstable pod's memory request be cut where it equals its limit. Otherwise that
	// cut is only advice.
	AllowReservedMemoryCuts bool `json:"allowReservedMemoryCuts"`

	// DriftThreshold is the share, from 0 to 1, by which a running pod's request must be off for a resize. It must
	// also be off by 10m or 16Mi.
	DriftThreshold float64 `json:"driftThreshold"`
	// MaxResizesPerMinute bounds the resizes in place. It must be at least 1.
	MaxResizesPerMinute int `json:"maxResizesPerMinute"`
	// AllowRestarts lets Ebb restart the pods that need more, and cannot be resized in place.
	AllowRestarts bool `json:"allowRestarts"`
	// AllowRestartsForCuts extends "allowRestarts" to the pods that only need less.
	AllowRestartsForCuts bool `json:"allowRestartsForCuts"`
	// RestartInterval is the least time between two such restarts. It must be above 0.
	RestartInterval metav1.Duration `json:"restartInterval"`
}

// Policy trades savings against room for bursts.
type Policy string

// The policies.
const (
	Balanced  Policy = "balanced"
	Stability Policy = "stability"
	Savings   Policy = "savings"
)

func defaultSizing() Sizing {
	return Sizing{
		Policy:         Balanced,
		Floor:          Amounts{CPU: 10, Memory: 64 << 20},
		StartupPeriod:  duration(5 * time.Minute),
		MaxOOMGrowth:   2,
		SampleInterval: duration(time.Minute),

		DriftThreshold:      0.1,
		MaxResizesPerMinute: 30,
		AllowRestarts:       true,
		RestartInterval:     duration(5 * time.Minute),
	}
}

const wantPolicy = "want balanced, stability or savings"

func (p Policy) isKnown() bool { return p == Balanced || p == Stability || p == Savings }

func (s *Sizing) validate(r *report, at path) {
	r.require(s.Policy.isKnown(), at.child("policy"), wantPolicy)
	r.require(s.StartupPeriod.Duration <= 24*time.Hour, at.child("startupPeriod"), "want at most 24h")
	r.require(1 <= s.MaxOOMGrowth && s.MaxOOMGrowth <= 100, at.child("maxOOMGrowth"), "want 1 to 100")
	interval := s.SampleInterval.Duration
	r.require(time.Second <= interval && interval <= 10*time.Minute, at.child("sampleInterval"), "want 1s to 10m")
	r.require(isShare(s.DriftThreshold), at.child("driftThreshold"), wantShare)
	r.require(s.MaxResizesPerMinute > 0, at.child("maxResizesPerMinute"), wantPositive)
	r.require(s.RestartInterval.Duration > 0, at.child("restartInterval"), wantPositiveDuration)
	s.Prometheus.validate(r, at.child("prometheus"))
	for i, override := range s.Overrides {
		override.validate(r, at.child("overrides").index(i))
	}
}

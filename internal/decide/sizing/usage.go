package sizing

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// How far back usage counts.
const (
	CPUWindow    = 3 * 24 * time.Hour
	MemoryWindow = 8 * 24 * time.Hour
)

// StaleAfter is the age at which the newest sample no longer supports a cut.
const StaleAfter = 3 * time.Hour

// Usage is all that is known of the containers' past.
type Usage struct {
	// Source names where the samples came from.
	Source string
	// Problem is why the latest reading failed, or the history is missing. Nothing is lowered then.
	Problem    string
	Containers map[Key]Observed
}

// IsEmpty reports whether no container has a sample.
func (u Usage) IsEmpty() bool {
	for _, observed := range u.Containers {
		if observed.CPU.Covered > 0 || observed.Memory.Covered > 0 {
			return false
		}
	}
	return true
}

// Observed is the past of one container, over all replicas.
type Observed struct {
	CPU    CPUUse
	Memory MemoryUse
	// Kill is the last OOM kill that was counted.
	Kill Kill
	// Starved is when a cut last left a replica short of CPU.
	Starved time.Time
}

// Coverage says how far a resource's samples can be trusted.
type Coverage struct {
	// Covered is the time within the window for which there are samples.
	Covered time.Duration
	Latest  time.Time
	// Partial is true if a running replica was missing from the latest reading.
	Partial bool
}

// CPUUse holds percentiles of the busiest replica's use, in millicores.
type CPUUse struct {
	Coverage
	P60, P93, P95, P99 int64
	// StartPeak is the most that a replica used while it started, or zero if no start was seen. The percentiles leave starts out.
	StartPeak int64
}

// MemoryUse holds the largest working set of any replica, in bytes.
type MemoryUse struct {
	Coverage
	Peak int64
}

// Declared is what a container's author asked for, in millicores and bytes.
type Declared struct {
	CPU, Memory, MemoryLimit int64
}

// DeclaredBy reads a container's resources.
func DeclaredBy(container *corev1.Container) Declared {
	return Declared{
		CPU:         cpu.sizeOf(container).request,
		Memory:      memory.sizeOf(container).request,
		MemoryLimit: memory.sizeOf(container).limit,
	}
}

package sizing

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// An OOM kill raises memory by the larger of these.
const (
	killRaisePercent = 25
	killRaiseBytes   = 100 * mebibyte
)

// Kill is an OOM kill. The zero value means none.
type Kill struct {
	At time.Time
	// Level is the memory that was not enough, in bytes: the container's limit, or else its request.
	Level int64
}

// After returns the kill that counts once a container's status has been seen.
//
// A status shows a kill long after the raise that answered it, and other
// replicas die of the same cause before the raise reaches them. So only a run
// that began after the last kill can count as another.
func (k Kill) After(pod *corev1.Pod, container *corev1.Container, now time.Time) Kill {
	status := StatusOf(pod, container.Name)
	for _, end := range []*corev1.ContainerStateTerminated{status.LastTerminationState.Terminated, status.State.Terminated} {
		if end == nil || end.Reason != "OOMKilled" {
			continue
		}
		at := cmp.Or(end.FinishedAt.Time, now)
		if !at.After(k.At) || end.StartedAt.Time.Before(k.At) || now.Sub(at) > MemoryWindow {
			continue
		}
		had := memory.sizeOf(container)
		if status.Resources != nil {
			// The spec may hold a raise that the kubelet has not made yet.
			had = memory.sizeOf(&corev1.Container{Resources: *status.Resources})
		}
		level := max(had.limit, had.request)
		if at.Sub(k.At) <= MemoryWindow {
			level = max(level, k.Level)
		}
		k = Kill{At: at, Level: level}
	}
	return k
}

// matters reports whether a kill is recent, or the container still needs what it was killed for.
func (k Kill) matters(peak int64, now time.Time) bool {
	return k.Level > 0 && (now.Sub(k.At) <= MemoryWindow || peak >= k.Level)
}

// raised returns the memory that answers the kill.
func (k Kill) raised() int64 {
	return memory.roundUp(max(plusPercent(k.Level, killRaisePercent), k.Level+killRaiseBytes))
}

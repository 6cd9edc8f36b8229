package sizing

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// An OOM kill raises memory by the larger of these.
const (
	killRaisePercent = 25
	killRaiseBytes   = 100 * mebibyte
)

// Kill is what is kept of a container's OOM kills. The zero value means none.
type Kill struct {
	// At is when it last hit its own limit, and Level that limit in bytes.
	At    time.Time
	Level int64
	// NodeAt is when it was last killed because its node had run out.
	NodeAt time.Time
}

// After returns the kill that counts once a container's status has been seen.
//
// A status shows a kill long after the raise that answered it, and other
// replicas die of the same cause before the raise reaches them. So only a run
// that began after the last kill can count as another.
func (k Kill) After(c *cluster.Cluster, pod *corev1.Pod, container *corev1.Container, evidence NodeEvidence, now time.Time) Kill {
	status := StatusOf(pod, container.Name)
	for _, end := range killsIn(status) {
		at := cmp.Or(end.FinishedAt.Time, now)
		if !at.After(k.At) || !at.After(k.NodeAt) || end.StartedAt.Time.Before(k.At) || now.Sub(at) > MemoryWindow {
			continue
		}
		limit := memory.sizeOf(container).limit
		if status.Resources != nil {
			// The spec may hold a raise that the kubelet has not made yet.
			limit = memory.in(status.Resources.Limits)
		}
		switch {
		case evidence.blamesNode(c, killedRun{pod, container.Name, limit, at}):
			k.NodeAt = at
		case at.Sub(k.At) <= MemoryWindow:
			k.At, k.Level = at, max(limit, k.Level)
		default:
			k.At, k.Level = at, limit
		}
	}
	return k
}

// killsIn returns the runs that ended for lack of memory, the older first.
func killsIn(status *corev1.ContainerStatus) (kills []*corev1.ContainerStateTerminated) {
	for _, end := range []*corev1.ContainerStateTerminated{status.LastTerminationState.Terminated, status.State.Terminated} {
		if end != nil && end.Reason == "OOMKilled" {
			kills = append(kills, end)
		}
	}
	return kills
}

// WasKilledSince reports whether a container's status shows an OOM kill after a time.
func WasKilledSince(pod *corev1.Pod, container string, since time.Time) bool {
	return slices.ContainsFunc(killsIn(StatusOf(pod, container)), func(end *corev1.ContainerStateTerminated) bool {
		return end.FinishedAt.IsZero() || end.FinishedAt.After(since)
	})
}

// matters reports whether a kill is recent, or the container still needs what it was killed for.
func (k Kill) matters(peak int64, now time.Time) bool {
	return k.Level > 0 && (now.Sub(k.At) <= MemoryWindow || peak >= k.Level)
}

// raised returns the memory that answers the kill.
func (k Kill) raised() int64 {
	return memory.roundUp(max(plusPercent(k.Level, killRaisePercent), k.Level+killRaiseBytes))
}

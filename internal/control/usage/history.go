// Package usage keeps what containers have used. It reads the metrics API or
// Prometheus, and stores the history in ConfigMaps.
//
// At each moment only a workload's busiest replica counts, since all replicas
// get the same size.
package usage

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// History is the usage of every container, in a form that does not grow with
// the number of samples or replicas. It is not safe for concurrent use.
type History struct {
	records map[sizing.Key]*record
	// latest is the last reading of each instance, which is not stored.
	latest   map[instance]reading
	latestAt time.Time
}

// record is the history of one container. Its exported fields are the stored format.
type record struct {
	Key         sizing.Key
	CPU, Memory *series
	// Starts has the peaks of CPU while a replica started.
	Starts series
	Kill   sizing.Kill
	// Starved is when a cut last left a replica short of CPU, and starvedFor the readings in a row that suggest it now.
	Starved    time.Time
	starvedFor int
	// Seen is when the cluster last had the container, in Unix seconds.
	Seen int64
}

// NewHistory returns an empty History.
func NewHistory() *History { return &History{records: map[sizing.Key]*record{}} }

func (h *History) record(key sizing.Key) *record {
	r := h.records[key]
	if r == nil {
		r = &record{Key: key, CPU: &series{}, Memory: &series{}}
		h.records[key] = r
	}
	return r
}

// NotePods takes in what the pods themselves say: which containers exist, and
// their OOM kills. It returns the containers whose kill changes their size, or
// could be judged otherwise later. systemOOMs may be nil.
func (h *History) NotePods(c *cluster.Cluster, systemOOMs func() []corev1.Event, now time.Time) (killed []sizing.Key) {
	evidence := sizing.NodeEvidence{SystemOOMs: systemOOMs, MemoryUsed: h.memoryUsed}
	for workload, pods := range sizing.Workloads(c) {
		for _, pod := range pods {
			for _, container := range sizing.Containers(&pod.Spec) {
				r := h.record(sizing.Key{Workload: workload, Container: container.Name})
				r.Seen = now.Unix()
				kill := r.Kill.After(c, pod, container, evidence, now)
				if kill.Level != r.Kill.Level || !kill.NodeAt.Equal(r.Kill.NodeAt) {
					killed = append(killed, r.Key)
				}
				r.Kill = kill
			}
		}
	}
	h.forget(now)
	return killed
}

// forget drops the samples that have left their window, and the containers that are gone for good.
func (h *History) forget(now time.Time) {
	maps.DeleteFunc(h.records, func(key sizing.Key, r *record) bool {
		r.CPU.dropBefore(now.Add(-sizing.CPUWindow))
		r.Memory.dropBefore(now.Add(-sizing.MemoryWindow))
		r.Starts.dropAllButLastBefore(now.Add(-sizing.MemoryWindow))
		return now.Sub(time.Unix(r.Seen, 0)) > keptWhileGone(key.Workload)
	})
}

// keptWhileGone is short for the kinds that get a new name for every run, which would crowd out the rest.
func keptWhileGone(workload sizing.Workload) time.Duration {
	switch workload.Kind {
	case cluster.DeploymentKind.Kind, cluster.StatefulSetKind.Kind, cluster.DaemonSetKind.Kind, sizing.CronJobKind:
		return sizing.MemoryWindow
	}
	return time.Hour
}

// Observed sums up the history for [sizing.Recommend].
func (h *History) Observed(now time.Time) map[sizing.Key]sizing.Observed {
	observed, scratch := make(map[sizing.Key]sizing.Observed, len(h.records)), make(distribution, len(bucketValues))
	for key, r := range h.records {
		cpu := r.CPU.cpuUse(now, scratch)
		cpu.StartPeak = r.Starts.peakSince(time.Time{})
		observed[key] = sizing.Observed{CPU: cpu, Memory: r.Memory.memoryUse(now), Kill: r.Kill, Starved: r.Starved}
	}
	return observed
}

package sizing

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// startAllowance is how long a probe with the default settings waits before it gives a container up.
const startAllowance = 30 * time.Second

// Start is the CPU that a container gets while it starts. The larger of the two counts, up to its original request.
type Start struct {
	// Request covers the busiest start that was seen, in millicores.
	Request int64 `json:"request,omitempty"`
	// Percent is a share of the original request.
	Percent int64 `json:"percent,omitempty"`
}

// start works out what a container needs to start, from its workload's pods, the newest first.
//
// Readings are too far apart to show a short start. So a container is taken to
// have used all of its request until it was Ready, and gets enough to do that
// work within the allowance. One with no probe is Ready before it has done any.
func (a *advisor) start(container string, pods []*corev1.Pod, margin int64) Start {
	if a.Settings.Sizing.StartupPeriod.Duration == 0 {
		return Start{}
	}
	start := Start{Request: plusPercent(a.observed.CPU.StartPeak, margin)}
	for _, pod := range pods {
		if took, known := timeToReady(pod, container); known {
			start.Percent = int64(100 * min(took, startAllowance) / startAllowance)
			return start
		}
	}
	if start.Request == 0 {
		start.Percent = 100
	}
	return start
}

// timeToReady errs high for a pod that has been unready since, or that waited for another container.
func timeToReady(pod *corev1.Pod, name string) (_ time.Duration, known bool) {
	container, running := containerNamed(&pod.Spec, name), StatusOf(pod, name).State.Running
	if container == nil || container.ReadinessProbe == nil || running == nil || !cluster.IsPodReady(pod) {
		return 0, false
	}
	took := cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime.Sub(running.StartedAt.Time)
	return took, took >= 0
}

// stage is where a container is in its life, as far as its need for CPU goes.
type stage int

const (
	started stage = iota
	notCreated
	starting
	// restarting is a start that follows a crash or a failed probe.
	restarting
)

func (f *fitting) stageOf(i int) stage {
	period := f.settings.Sizing.StartupPeriod.Duration
	status := StatusOf(f.pod, f.before[i].Name)
	early := status.State.Running == nil || f.now.Sub(status.State.Running.StartedAt.Time) < period
	switch ready := cluster.IsPodReady(f.pod); {
	case f.afterStart:
		return started
	case f.pod.Status.Phase == "":
		return notCreated
	case early && !ready && status.RestartCount > 0:
		return restarting
	case period > 0 && (early || !ready):
		return starting
	}
	return started
}

// forStage keeps a container from losing the CPU that it starts with.
func (f *fitting) forStage(i int, goal Goal) Goal {
	switch f.stageOf(i) {
	case notCreated:
		original := f.uncut(i)
		least := max(goal.Start.Request, original*goal.Start.Percent/100)
		if f.class == corev1.PodQOSGuaranteed && f.settings.Sizing.StartupPeriod.Duration > 0 {
			least = original // Its limit would throttle the start even on an idle node.
		}
		goal.Floor = max(goal.Floor, min(least, original))
	case starting:
		goal.RaiseOnly = true
	case restarting:
		goal.TakeBack = true
	case started:
	}
	return goal
}

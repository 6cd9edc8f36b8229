package sizing

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// originalOf returns a container as it would be without Ebb.
func originalOf(pod *corev1.Pod, container *corev1.Container) *corev1.Container {
	if record, err := marks.SizedOf(pod); err == nil {
		if resources, changed := record.Original[container.Name]; changed {
			return &corev1.Container{Name: container.Name, Resources: resources}
		}
	}
	return container
}

// original returns the size that cuts and raises are capped against. The running
// size would let them compound, and other pods of the workload may have another.
func (f *fitting) original(i int, d dimension) size {
	if f.originals[i] == nil {
		f.originals[i] = originalOf(f.pod, f.before[i])
	}
	return d.sizeOf(f.originals[i])
}

// ownGoal applies the caps that depend on the pod to the goal of its workload.
func (f *fitting) ownGoal(i int, d dimension) Goal {
	goal, was := d.goal(f.targets[f.before[i].Name]), d.sizeOf(f.before[i])
	goal.RaiseOnly = goal.RaiseOnly || f.raiseOnly
	if goal.KeepPercent > 0 {
		goal.Floor = max(goal.Floor, d.kept(f.original(i, d).request, was.request, goal.KeepPercent))
	}
	if d == cpu {
		if goal = f.forStage(i, goal); goal.TakeBack {
			goal = f.takeBack(i, goal)
		}
	}
	if goal.Burst > 0 && f.class == corev1.PodQOSGuaranteed {
		goal.Burst = min(goal.Burst, f.original(i, d).limit)
	}
	if goal.Limit > 0 {
		original := f.original(i, d)
		base := cmp.Or(max(original.request, original.limit), was.request)
		if ceiling := d.roundUp(int64(float64(base) * f.settings.Sizing.MaxOOMGrowth)); goal.Limit > ceiling {
			f.note(i, d.because(OOMCap, "Raises after OOM kills stop at %s.", d.format(ceiling)))
			goal.Limit = ceiling
		}
	}
	if goal.RecentKill {
		goal.Request = max(goal.Request, goal.Limit)
	}
	return goal
}

// backToOriginal undoes what Ebb did before an HPA came, whose target is a share of the author's request.
func (f *fitting) backToOriginal(i int, d dimension) Goal {
	target, known := f.targets[f.before[i].Name]
	original := f.original(i, d)
	if !known || original.request == d.sizeOf(f.before[i]).request {
		return Goal{}
	}
	return Goal{Request: original.request, Burst: original.limit, RaiseOnly: d.goal(target).RaiseOnly || f.raiseOnly}
}

// kept returns the least request that a thin history allows. One that Ebb has
// raised is not cut at all: the samples that called for the raise may be lost.
func (d dimension) kept(original, current, percent int64) int64 {
	if current > original {
		return current
	}
	return min(original, d.roundUp(original*percent/100))
}

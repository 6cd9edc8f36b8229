package sizing

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Fitted is the size that one pod should have.
type Fitted struct {
	Workload Workload
	// Containers are the pod's native sidecars and main containers, changed or not.
	Containers []FittedContainer
	// Reasons concern the whole pod.
	Reasons []Reason
}

// FittedContainer is the size that one container should have.
type FittedContainer struct {
	Name string
	// Sidecar is true for one of the pod's initContainers.
	Sidecar bool
	// Resources replace the container's own. They may share their maps with the pod.
	Resources corev1.ResourceRequirements
	// Changed is true if they differ from the pod's spec.
	Changed bool
	// Due is true if they differ by enough to be worth resizing a running pod.
	Due bool
	// AfterOOM is true if memory rises in answer to an OOM kill, in this pod or another of its workload.
	AfterOOM bool
	// TakesBack is true if CPU rises because a cut has left the container short of it.
	TakesBack bool
	// LimitAlone is true if the memory limit rises, and may do so without the request.
	LimitAlone bool
	// Reasons say why the container does not get its target.
	Reasons []Reason

	// advice is what the container's author should write, even where Ebb would not.
	advice Requests
}

// Changed reports whether any container's resources differ from the pod's spec.
func (f Fitted) Changed() bool {
	return slices.ContainsFunc(f.Containers, func(c FittedContainer) bool { return c.Changed })
}

// Due reports whether the change is worth making to a running pod.
func (f Fitted) Due() bool {
	return slices.ContainsFunc(f.Containers, func(c FittedContainer) bool { return c.Due })
}

// AfterOOM reports whether the change answers an OOM kill in any pod of the workload.
func (f Fitted) AfterOOM() bool {
	return slices.ContainsFunc(f.Containers, func(c FittedContainer) bool { return c.AfterOOM })
}

// TakesBack reports whether the change undoes a cut of CPU that did harm, or may have.
func (f Fitted) TakesBack() bool {
	return slices.ContainsFunc(f.Containers, func(c FittedContainer) bool { return c.TakesBack })
}

// Apply returns a copy of the pod that has the size.
func (f Fitted) Apply(pod *corev1.Pod) *corev1.Pod {
	sized := pod.DeepCopy()
	for i, container := range Containers(&sized.Spec) {
		container.Resources = *f.Containers[i].Resources.DeepCopy()
	}
	return sized
}

// Fit returns as much of a pod's targets as is safe once it has started. The pod
// needs a namespace and no name. One without a phase is taken to be new, and not
// yet charged to any quota. Fit changes none of its arguments. Whether sizing is
// switched on is the caller's business.
func Fit(c *cluster.Cluster, s *settings.Settings, targets Targets, pod *corev1.Pod) Fitted {
	return (&fitting{cluster: c, settings: s, pod: pod, afterStart: true}).fit(targets)
}

// FitAt is like [Fit], and leaves a container that has yet to start the CPU for that.
func FitAt(c *cluster.Cluster, s *settings.Settings, targets Targets, pod *corev1.Pod, now time.Time) Fitted {
	return (&fitting{cluster: c, settings: s, pod: pod, now: now}).fit(targets)
}

// FitRaises is like [FitAt], and cuts nothing.
func FitRaises(c *cluster.Cluster, s *settings.Settings, targets Targets, pod *corev1.Pod, now time.Time) Fitted {
	return (&fitting{cluster: c, settings: s, pod: pod, now: now, raiseOnly: true}).fit(targets)
}

func (f *fitting) fit(targets Targets) Fitted {
	pod := f.pod
	f.owners, f.workload, f.class = ownersOf(f.cluster, pod), WorkloadOf(f.cluster, pod), classOf(&pod.Spec)
	f.targets, f.sized = targets.Workloads[f.workload.String()], withOwnResources(pod)
	f.before, f.after = Containers(&pod.Spec), Containers(&f.sized.Spec)
	f.reasons, f.takenBack = make([][]Reason, len(f.before)), make([]bool, len(f.before))
	f.originals, f.killLimits = make([]*corev1.Container, len(f.before)), make([]int64, len(f.before))

	exemptions := f.exemptions()
	if len(exemptions) == 0 {
		for i := range f.after {
			f.fitContainer(i)
		}
		// Undoing a cut of one resource can change the class, and keeping the class changes the totals.
		for range 2 {
			f.keepBurstable()
			f.checkTotals(memory)
			f.checkTotals(cpu)
		}
	}
	return f.result(append(exemptions, f.adviceOnly()...))
}

// fitting is one call of [Fit].
type fitting struct {
	cluster   *cluster.Cluster
	settings  *settings.Settings
	pod       *corev1.Pod
	owners    []cluster.Ref
	workload  Workload
	class     corev1.PodQOSClass
	targets   map[string]Target
	raiseOnly bool
	// afterStart takes every container to have started. Otherwise that is judged as of now.
	afterStart bool
	now        time.Time

	// sized is the pod as it would become.
	sized *corev1.Pod
	// before and after are the containers of pod and sized. The reasons go with them.
	before, after []*corev1.Container
	reasons       [][]Reason
	// originals are read from the pod's record as they are needed.
	originals []*corev1.Container
	// killLimits hold the memory that answers each container's OOM kill, if it has had one.
	killLimits []int64
	// takenBack tells which containers are to have their original CPU again.
	takenBack []bool
	// advised holds the requests that a container could have, if they were not tied to its limits.
	advised map[advisedKey]int64
}

type advisedKey struct {
	container int
	dimension dimension
}

// withOwnResources copies no more of a pod than its size.
func withOwnResources(pod *corev1.Pod) *corev1.Pod {
	copied := *pod
	copied.Spec.InitContainers, copied.Spec.Containers = slices.Clone(pod.Spec.InitContainers), slices.Clone(pod.Spec.Containers)
	for _, container := range Containers(&copied.Spec) {
		container.Resources = *container.Resources.DeepCopy()
	}
	return &copied
}

func (f *fitting) note(i int, reason Reason) { f.reasons[i] = append(f.reasons[i], reason) }

func (f *fitting) ruleFor(i int) settings.Rule {
	return f.settings.Sizing.RuleFor(f.workload.Namespace, f.workload.Kind, f.workload.Name, f.before[i].Name)
}

func (f *fitting) fitContainer(i int) {
	if !f.ruleFor(i).Enabled {
		f.note(i, Reason{Code: OptedOut, Message: "An entry of sizing.overrides switches it off."})
		return
	}
	for _, d := range dimensions {
		var goal Goal
		if hpa := f.scalingOn(d, f.before[i].Name); hpa != "" {
			f.note(i, d.because(UnderHPA, "HorizontalPodAutoscaler %s scales on use as a share of this request.", hpa))
			goal = f.backToOriginal(i, d)
		} else {
			goal = f.ownGoal(i, d)
		}
		if goal.Request > 0 {
			f.killLimits[i] = max(f.killLimits[i], goal.Limit)
			d.resize(f.after[i], f.withinLimitRanges(i, d, f.withinLimit(i, d, goal)))
		}
	}
}

func (f *fitting) result(untouchable []Reason) Fitted {
	fitted := Fitted{Workload: f.workload, Reasons: untouchable, Containers: make([]FittedContainer, len(f.before))}
	for i, before := range f.before {
		after := f.after[i]
		c := FittedContainer{
			Name: before.Name, Sidecar: i < len(f.before)-len(f.pod.Spec.Containers), Reasons: f.reasons[i],
			advice: Requests{CPU: cpu.quantity(f.advice(i, cpu)), Memory: memory.quantity(f.advice(i, memory))},
		}
		if len(untouchable) > 0 {
			after = before
		}
		c.Resources, c.LimitAlone = after.Resources, after != before && f.mayRaiseLimitAlone(i)
		for _, d := range dimensions {
			was, is := d.sizeOf(before), d.sizeOf(after)
			drift := max(is.request-was.request, was.request-is.request)
			c.Changed = c.Changed || was != is
			c.AfterOOM = c.AfterOOM || d == memory && f.killLimits[i] > max(was.request, was.limit) && (is.request > was.request || is.limit > was.limit)
			c.TakesBack = c.TakesBack || d == cpu && f.takenBack[i] && is.request > was.request
			c.Due = c.Due || c.AfterOOM || drift >= d.slack && float64(drift) >= float64(was.request)*f.settings.Sizing.DriftThreshold
		}
		fitted.Containers[i] = c
	}
	return fitted
}

func (f *fitting) advice(i int, d dimension) int64 {
	if advised, ok := f.advised[advisedKey{i, d}]; ok {
		return advised
	}
	return d.sizeOf(f.after[i]).request
}

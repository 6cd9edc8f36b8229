package holds

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// health sorts a controller's active pods. Age tells starting pods from failing ones.
type health struct {
	ready, starting, failing []*corev1.Pod
}

// startUp is longer than a drain waits, so that a replacement that never starts ends its drain.
func (c *Checker) startUp() time.Duration {
	return 2 * c.settings.NodeOptimization.DrainTimeout.Duration
}

func (c *Checker) healthOf(owner cluster.Ref) health {
	if known, ok := c.health[owner]; ok {
		return known
	}
	var h health
	for _, pod := range c.cluster.PodsOf(owner) {
		switch {
		case !cluster.IsActive(pod):
		case cluster.IsPodReady(pod):
			h.ready = append(h.ready, pod)
		case c.now.Sub(pod.CreationTimestamp.Time) < c.startUp():
			h.starting = append(h.starting, pod)
		default:
			h.failing = append(h.failing, pod)
		}
	}
	c.health[owner] = h
	return h
}

// IsServing reports whether a pod is Ready, and of a kind that is expected to stay so. Jobs, placeholders and expendable pods are not.
func (c *Checker) IsServing(pod *corev1.Pod) bool { return c.isServing(c.subject(pod)) }

func (c *Checker) isServing(s subject) bool { return c.isService(s) && cluster.IsPodReady(s.Pod) }

func (c *Checker) isService(s subject) bool {
	return s.owned && !s.endsByItself() && c.cluster.Priority(s.Pod) >= max(0, c.settings.ExpendablePriorityCutoff)
}

// mayComeBack tells a pod that has just failed a probe, or is recovering its data, from one that is broken.
func (c *Checker) mayComeBack(pod *corev1.Pod) bool {
	ready := cluster.PodCondition(pod, corev1.PodReady)
	return ready != nil && c.now.Sub(ready.LastTransitionTime.Time) < c.startUp()
}

// SettleTime is how long a pod must have been Ready before anything counts on it. Without
// a probe, Ready says only that its containers have started.
func (c *Checker) SettleTime(pod *corev1.Pod) time.Duration {
	var least time.Duration
	containers := pod.Spec.Containers
	if owner := c.cluster.OwnerOf(pod); owner != nil {
		// The probe of an injected proxy says nothing of the application.
		least, containers = owner.MinReady(), owner.Template.Spec.Containers
	}
	if slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.ReadinessProbe != nil }) {
		return least
	}
	return max(least, c.settings.NodeOptimization.SettleTime.Duration)
}

// IsAvailable reports whether a pod is Ready, and has been so for its [Checker.SettleTime].
func (c *Checker) IsAvailable(pod *corev1.Pod) bool {
	if !cluster.IsActive(pod) || !cluster.IsPodReady(pod) {
		return false
	}
	settle := c.SettleTime(pod)
	// The condition's time has whole seconds, so the pod may have become Ready up to one later.
	return settle == 0 || c.now.Sub(cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime.Time) >= settle+time.Second
}

// Recovering says what a pod's workload should get over before the pod is
// taken too, or returns "". A pod that serves nothing waits for nothing.
func (c *Checker) Recovering(pod *corev1.Pod) string {
	owner, owned := cluster.ControllerOf(pod)
	if !owned || !cluster.IsPodReady(pod) {
		return ""
	}
	h := c.healthOf(owner)
	unsettled := slices.DeleteFunc(slices.Clone(h.ready), func(other *corev1.Pod) bool { return other.UID == pod.UID || c.IsAvailable(other) })
	workload, active, missing := c.cluster.Workload(owner), len(h.ready)+len(h.starting)+len(h.failing), 0
	if workload != nil && owner.GroupKind() != cluster.JobKind {
		missing = max(0, workload.Replicas-active)
	}
	switch down := len(h.starting) + len(unsettled) + missing; {
	case down == 0 || down+len(h.failing) < c.mayBeDown(pod):
		return ""
	case down == len(unsettled) && down+len(h.failing) < c.mayBeSettling(pod):
		return ""
	case len(h.starting) > 0:
		return fmt.Sprintf("pod %s of the same workload is not Ready", cluster.NameOf(h.starting[0]))
	case len(unsettled) > 0:
		return fmt.Sprintf("pod %s of the same workload has not been Ready for long enough", cluster.NameOf(unsettled[0]))
	}
	return fmt.Sprintf("%s has only %d of its %s", owner, active, text.Count(workload.Replicas, "pod"))
}

// mayBeDown is how many of a workload's pods may be on the move at once. It is more than one only where several nodes may drain.
func (c *Checker) mayBeDown(pod *corev1.Pod) int {
	if c.settings.NodeOptimization.MaxConcurrentDrains.Of(len(c.cluster.Nodes)) < 2 {
		return 1
	}
	return c.spareReplicas(pod)
}

// mayBeSettling is [Checker.mayBeDown] for pods that their owner counts as available, and only Ebb does not yet.
func (c *Checker) mayBeSettling(pod *corev1.Pod) int {
	if owner := c.cluster.OwnerOf(pod); owner == nil || owner.MinReady() > 0 {
		return 1
	}
	return c.spareReplicas(pod)
}

// spareReplicas is a tenth of a Deployment, and no more than its own rollouts take down. Every workload has one.
func (c *Checker) spareReplicas(pod *corev1.Pod) int {
	ref, _ := c.cluster.TopOwnerOf(pod)
	workload := c.cluster.Workload(ref)
	if workload == nil {
		return 1
	}
	return max(1, min(workload.Replicas/10, workload.MaxUnavailable()))
}

// degraded holds a Ready pod when there is evidence that its replacement would not start.
func (c *Checker) degraded(s subject) []Hold {
	owner, owned := cluster.ControllerOf(s.Pod)
	if !owned || !cluster.IsPodReady(s.Pod) || c.cluster.Priority(s.Pod) < 0 || owner.GroupKind() == cluster.JobKind {
		return nil
	}
	describe := func(object string) ebbv1.Fix {
		return ebbv1.Fix{Advice: "Find out why", Command: text.Kubectl("-n", s.Namespace, "describe", text.Operand(object))}
	}
	var (
		problem string
		fix     ebbv1.Fix
	)
	switch refusal, failing := creationFailure(c.cluster.Workload(owner)), c.telltale(s.Pod, owner); {
	case refusal != "":
		problem, fix = "cannot create pods ("+refusal+")", describe(owner.KubectlName())
	case failing != nil:
		problem, fix = "cannot get pod "+failing.Name+" to start", describe("pod/"+failing.Name)
	default:
		return nil
	}
	return []Hold{{
		Code:    ebbv1.Rollout,
		Remedy:  mendPods,
		Object:  s.workload.AsObject(),
		Message: fmt.Sprintf("%s %s, so pod %s might not be replaced.", s.workload, problem, s.name()),
		Fix:     fix,
	}}
}

func creationFailure(workload *cluster.Workload) string {
	if workload == nil {
		return ""
	}
	if replicaSet, ok := workload.Object.(*appsv1.ReplicaSet); ok {
		for _, condition := range replicaSet.Status.Conditions {
			if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue && condition.Reason != "FailedDelete" {
				return cmp.Or(condition.Message, condition.Reason, string(condition.Type))
			}
		}
	}
	return ""
}

// telltale returns a failing pod that foretells the fate of this one's replacement, or nil.
func (c *Checker) telltale(pod *corev1.Pod, owner cluster.Ref) *corev1.Pod {
	h := c.healthOf(owner)
	if len(h.failing) == 0 {
		return nil
	}
	if startsInOrder(c.cluster.Workload(owner)) {
		if first := slices.MinFunc(h.failing, byOrdinal); byOrdinal(first, pod) < 0 {
			return first
		}
	}
	// A budget is the owner's own word on how many pods may be down.
	if len(c.cluster.PDBsFor(pod)) > 0 {
		return nil
	}
	newest := slices.MaxFunc(h.failing, byAge)
	// The members of a StatefulSet may need a quorum.
	if len(h.ready) <= 1 || owner.GroupKind() == cluster.StatefulSetKind || byAge(newest, slices.MaxFunc(h.ready, byAge)) > 0 {
		return newest
	}
	return nil
}

func startsInOrder(workload *cluster.Workload) bool {
	if workload == nil {
		return false
	}
	statefulSet, ok := workload.Object.(*appsv1.StatefulSet)
	return ok && statefulSet.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func byAge(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }

func byOrdinal(a, b *corev1.Pod) int {
	ordinal := func(pod *corev1.Pod) int {
		n, err := strconv.Atoi(pod.Name[strings.LastIndex(pod.Name, "-")+1:])
		if err != nil {
			return 0
		}
		return n
	}
	return ordinal(a) - ordinal(b)
}

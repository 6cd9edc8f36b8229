package holds

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const awaitFinish = "Wait for it to finish."

// runningJob holds a pod whose work, or place in a queue, an eviction would lose.
func (c *Checker) runningJob(s subject) []Hold {
	if s.isMarkedSafe() {
		return nil
	}
	owner, _ := cluster.ControllerOf(s.Pod)
	switch queue := operators.Queue(c.cluster, s.Pod); {
	case queue != "":
		message := fmt.Sprintf("%s admitted pod %s, and its replacement might have to queue again.", queue, s.name())
		return c.liftedByMark(s, ebbv1.RunningJob, allowRequeue, message, "Wait for it to finish or, if it may queue again, mark it")
	case owner.GroupKind() == cluster.JobKind:
		if ignoresDisruptions(c.cluster.Workload(owner)) {
			return nil
		}
		return newHold(ebbv1.RunningJob, awaitJob,
			fmt.Sprintf("Pod %s runs %s, whose work would start again or fail.", s.name(), owner),
			c.definition(s).Edit("If such work can start again, add a podFailurePolicy that ignores DisruptionTarget").After(awaitFinish))
	case s.task != "" && !c.settings.IsSafeOwner(owner.GroupKind()):
		return newHold(ebbv1.RunningJob, awaitJob, fmt.Sprintf("Pod %s is %s, whose work would be lost.", s.name(), s.task), ebbv1.Fix{Advice: awaitFinish})
	}
	return nil
}

// endsByItself reports whether a pod runs to completion, so that whatever holds it ends too.
func (s subject) endsByItself() bool {
	return s.task != "" || s.workload.GroupKind() == cluster.JobKind
}

// adviseWaiting replaces the fix for a hold that is the pod's own. Nothing that defines such a pod can be changed while it runs.
func adviseWaiting(h *Hold) {
	if h.Remedy != awaitJob {
		h.Remedy, h.Fix = awaitJob, ebbv1.Fix{Advice: awaitFinish}
	}
}

// signalExitCodes are those of a container that SIGKILL or SIGTERM has ended.
var signalExitCodes = []int32{137, 143}

// ignoresDisruptions reports whether a Job's own policy says that an eviction is no failure. The first rule to match decides.
func ignoresDisruptions(workload *cluster.Workload) bool {
	if workload == nil {
		return false
	}
	job, ok := workload.Object.(*batchv1.Job)
	if !ok || job.Spec.PodFailurePolicy == nil {
		return false
	}
	for _, rule := range job.Spec.PodFailurePolicy.Rules {
		ignores := rule.Action == batchv1.PodFailurePolicyActionIgnore
		if slices.ContainsFunc(rule.OnPodConditions, matchesDisruption) {
			return ignores
		}
		if codes := rule.OnExitCodes; codes != nil && !ignores && slices.ContainsFunc(signalExitCodes, func(code int32) bool {
			return slices.Contains(codes.Values, code) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
		}) {
			return false
		}
	}
	return false
}

func matchesDisruption(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
	return pattern.Type == corev1.DisruptionTarget && (pattern.Status == corev1.ConditionTrue || pattern.Status == "")
}

// EndsWithJob reports whether a hold lasts only until a pod has done its work.
func (h Hold) EndsWithJob() bool { return h.Code == ebbv1.RunningJob || h.Remedy == awaitJob }

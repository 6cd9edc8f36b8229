package holds

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// controller holds a pod that nothing is known to replace.
func (c *Checker) controller(s subject) []Hold {
	owner, owned := cluster.ControllerOf(s.Pod)
	switch kind := owner.GroupKind(); {
	case s.isMarkedSafe():
		return nil
	case !owned:
		return c.liftedByMark(s, ebbv1.NoController, addController,
			fmt.Sprintf("Pod %s has no controller, so nothing would replace it.", s.name()),
			"Run it from a Deployment or a Job, delete it, or accept its loss")
	case kind == cluster.ReplicaSetKind, kind == cluster.StatefulSetKind, kind == cluster.JobKind,
		kind == cluster.ReplicationControllerKind, c.settings.IsSafeOwner(kind):
		return nil
	}
	condition := "If it does"
	if policy := s.Spec.RestartPolicy; policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure {
		condition = "If the pod runs to completion, wait for it to finish. If it is replaced and loses nothing"
	}
	return newHold(ebbv1.CustomController, trustController,
		fmt.Sprintf("Pod %s belongs to %s, and Ebb cannot tell whether that replaces an evicted pod.", s.name(), owner),
		ebbv1.Fix{Advice: text.Inert(fmt.Sprintf("%s, add %q to safeOwnerKinds in the settings.", condition, owner.GroupKind()))})
}

// rollout holds the pods of a workload that is between two versions. It has
// less to spare then, and a replacement might be of the other version.
func (c *Checker) rollout(s subject) []Hold {
	progress := updateProgress(c.cluster.Workload(s.workload))
	if versions := c.countVersions(s.workload); progress == "" && versions > 1 {
		progress = fmt.Sprintf("%d versions have pods", versions)
	}
	if progress == "" {
		return nil
	}
	return []Hold{{
		Code:    ebbv1.Rollout,
		Remedy:  finishRollout,
		Object:  s.workload.AsObject(),
		Message: fmt.Sprintf("%s is rolling out (%s) and runs pod %s here.", s.workload, progress, s.name()),
		Fix:     c.rolloutFix(s),
	}}
}

// rolloutFix names `kubectl rollout status` only where that works, and the rollout goes on by itself.
func (c *Checker) rolloutFix(s subject) ebbv1.Fix {
	kubectl := func(verbs ...string) string {
		return text.Kubectl(slices.Concat([]string{"-n", s.Namespace}, verbs, []string{s.workload.KubectlName()})...)
	}
	if operator, managed := operators.Of(c.cluster, s.Pod); managed {
		return ebbv1.Fix{Advice: text.Inert("Wait for " + operator.Owner + " to finish the rollout"), Command: kubectl("describe")}
	}
	workload := c.cluster.Workload(s.workload)
	switch kind := s.workload.GroupKind(); {
	case kind == advice.ArgoRollout:
		return ebbv1.Fix{Advice: "Let the rollout finish, or promote or abort it with Argo's tools", Command: kubectl("describe")}
	case kind != cluster.DeploymentKind && kind != cluster.StatefulSetKind:
		return ebbv1.Fix{Advice: "Let the rollout finish", Command: kubectl("describe")}
	case workload == nil:
	case workload.UpdatesOnDelete():
		return ebbv1.Fix{Advice: "It updates a pod only when that is deleted, so replace the outdated ones one at a time", Command: kubectl("describe")}
	case isStaged(workload):
		return ebbv1.Fix{Advice: "It is paused, or stops at a partition. When the rest may be updated, lift that", Command: kubectl("edit")}
	}
	return ebbv1.Fix{Advice: "Let the rollout finish, or undo it if it is stuck", Command: kubectl("rollout", "status")}
}

func isStaged(workload *cluster.Workload) bool {
	switch object := workload.Object.(type) {
	case *appsv1.Deployment:
		return object.Spec.Paused
	case *appsv1.StatefulSet:
		update := object.Spec.UpdateStrategy.RollingUpdate
		return update != nil && ptr.Deref(update.Partition, 0) > 0
	}
	return false
}

// updateProgress says how far a workload's own status has its rollout, or returns "" if there is none.
func updateProgress(workload *cluster.Workload) string {
	if workload == nil {
		return ""
	}
	var updated, total int32
	switch object := workload.Object.(type) {
	case *appsv1.Deployment:
		updated, total = object.Status.UpdatedReplicas, object.Status.Replicas
	case *appsv1.StatefulSet:
		if object.Status.UpdateRevision != object.Status.CurrentRevision {
			updated, total = object.Status.UpdatedReplicas, object.Status.Replicas
		}
	}
	if updated >= total {
		return ""
	}
	return fmt.Sprintf("%d of %s updated", updated, text.Count(int(total), "pod"))
}

// countVersions sees the rollout of any controller that works through ReplicaSets, such as Argo's.
func (c *Checker) countVersions(workload cluster.Ref) (versions int) {
	for _, replicaSet := range c.cluster.ReplicaSetsOf(workload) {
		if slices.ContainsFunc(c.cluster.PodsOf(cluster.RefTo(cluster.ReplicaSetKind, replicaSet)), cluster.IsActive) {
			versions++
		}
	}
	return versions
}

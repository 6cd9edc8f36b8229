package constraints

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

var (
	podKind     = schema.GroupKind{Kind: "Pod"}
	cronJobKind = schema.GroupKind{Group: cluster.JobKind.Group, Kind: "CronJob"}
)

// workload is the pods that a user would change with one edit, among those that a drain moves.
type workload struct {
	cluster.Ref
	pods []*corev1.Pod
	// newest stands for them all. Unlike the template, it has what admission added.
	newest *corev1.Pod
	// operator is nil if the workload is the user's own to edit.
	operator *operators.Operator
}

func workloadsOf(c *cluster.Cluster) []*workload {
	var workloads []*workload
	byOwner := map[cluster.Ref]*workload{}
	for _, pod := range c.Pods {
		if !cluster.MustMove(pod) {
			continue
		}
		owner := ownerOf(c, pod)
		w := byOwner[owner]
		if w == nil {
			w = &workload{Ref: owner, newest: pod}
			byOwner[owner], workloads = w, append(workloads, w)
		}
		w.pods = append(w.pods, pod)
		if pod.CreationTimestamp.After(w.newest.CreationTimestamp.Time) {
			w.newest = pod
		}
	}
	for _, w := range workloads {
		w.operator = operatorOf(c, w.newest)
	}
	return workloads
}

// operatorOf returns the operator of the first of the pods that has one, or nil.
func operatorOf(c *cluster.Cluster, pods ...*corev1.Pod) *operators.Operator {
	for _, pod := range pods {
		if operator, ok := operators.Of(c, marks.AsOwned(pod)); ok {
			return &operator
		}
	}
	return nil
}

// ownerOf names the object that a user would edit to change a pod, which may be the pod.
func ownerOf(c *cluster.Cluster, pod *corev1.Pod) cluster.Ref {
	owner, owned := c.TopOwnerOf(marks.AsOwned(pod))
	if !owned {
		return cluster.Ref{Kind: podKind.Kind, Namespace: pod.Namespace, Name: pod.Name}
	}
	// A CronJob makes Jobs from its own template, and a DeploymentConfig ReplicationControllers.
	if made, kind := c.Workload(owner), owner.GroupKind(); made != nil && (kind == cluster.JobKind || kind == cluster.ReplicationControllerKind) {
		if parent, ok := cluster.ControllerOf(made.Object); ok {
			return parent
		}
	}
	return owner
}

func (w *workload) finding(code ebbv1.FindingCode, severity ebbv1.Severity, message string, fix ebbv1.Fix) []ebbv1.Finding {
	return []ebbv1.Finding{{Code: code, Severity: severity, Object: w.AsObject(), Message: message, Fix: fix}}
}

// isScalable reports whether the workload is of a built-in kind with a replica count.
func (w *workload) isScalable() bool {
	switch w.GroupKind() {
	case cluster.DeploymentKind, cluster.ReplicaSetKind, cluster.StatefulSetKind, cluster.ReplicationControllerKind:
		return true
	}
	return false
}

// isStateful reports whether the pods have identities, so that only their software knows what another replica would do.
func (w *workload) isStateful() bool { return w.Kind == cluster.StatefulSetKind.Kind }

// runsToCompletion reports whether the pods are batch work, which serves no traffic.
func (w *workload) runsToCompletion() bool {
	policy := w.newest.Spec.RestartPolicy
	return policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure ||
		w.GroupKind() == cluster.JobKind || w.GroupKind() == cronJobKind || operators.Task(w.newest) != ""
}

// kubectl returns a command that acts on the workload.
func (w *workload) kubectl(verb string, flags ...string) string {
	target := strings.ToLower(w.Kind)
	if !w.isScalable() {
		target = strings.ToLower(w.GroupKind().String())
	}
	return text.Kubectl(append(append(strings.Fields(verb), text.Operand(target+"/"+w.Name), "-n", w.Namespace), flags...)...)
}

// edit completes a fix that changes the pods' spec, which a Pod or a Job does
// not allow in place and an operator would undo.
func (w *workload) edit(change string) ebbv1.Fix {
	switch task, kind := operators.Task(w.newest), w.GroupKind(); {
	case task != "":
		return ebbv1.Fix{Advice: change + " in whatever starts such pods. This one is " + task + ", so wait for it to finish."}
	case w.operator != nil:
		return ebbv1.Fix{Advice: change + ", but only through its operator. " + w.operator.Template}
	case kind == cluster.JobKind:
		return ebbv1.Fix{Advice: change + " in its manifest, for the next run."}
	case kind == podKind:
		return ebbv1.Fix{Advice: change + " in its manifest, and create it again."}
	}
	return ebbv1.Fix{Advice: change, Command: w.kubectl("edit")}
}

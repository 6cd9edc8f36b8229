// Package advice words a change to a pod so that it works and lasts: it is made
// where the pod is defined, in a field that can be changed, and by that object's owner.
package advice

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

var (
	cronJobKind = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	// ArgoRollout is Argo's counterpart of a Deployment.
	ArgoRollout = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
)

// templated has the API version of each kind that is known to make its pods from spec.template.
var templated = map[schema.GroupKind]string{
	cluster.DeploymentKind:            "apps/v1",
	cluster.ReplicaSetKind:            "apps/v1",
	cluster.StatefulSetKind:           "apps/v1",
	cluster.DaemonSetKind:             "apps/v1",
	cluster.ReplicationControllerKind: "v1",
	ArgoRollout:                       "argoproj.io/v1alpha1",
}

// Definition is where a pod comes from.
type Definition struct {
	cluster *cluster.Cluster
	pod     *corev1.Pod
	// owner is the object that a user would edit. It is the zero Ref for a pod with no controller.
	owner cluster.Ref
}

// For finds a pod's Definition.
func For(c *cluster.Cluster, pod *corev1.Pod) Definition {
	owner, _ := c.TopOwnerOf(pod)
	switch workload := c.Workload(owner); {
	case owner.GroupKind() == cluster.JobKind && workload != nil:
		if parent, _ := cluster.ControllerOf(workload.Object); parent.GroupKind() == cronJobKind {
			owner = parent
		}
	case owner.GroupKind() == cluster.ReplicaSetKind && workload == nil:
		// A dump lacks the ReplicaSet, whose Deployment would undo an edit of it.
		if name, found := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found {
			owner.Kind, owner.Name = cluster.DeploymentKind.Kind, name
		}
	}
	return Definition{c, pod, owner}
}

// Edit completes advice, which is a sentence without its full stop, with the way to follow it.
func (d Definition) Edit(advice string) ebbv1.Fix {
	if operator, managed := operators.Of(d.cluster, d.pod); managed {
		return ebbv1.Fix{Advice: advice + ". " + operator.Template}
	}
	switch d.owner.GroupKind() {
	case schema.GroupKind{}:
		return ebbv1.Fix{Advice: advice + ", in whatever creates the pod. A running pod cannot be changed so."}
	case cluster.JobKind:
		return ebbv1.Fix{Advice: advice + ", in whatever creates the Job. A running Job cannot be changed so."}
	case cronJobKind:
		advice += ", for its later runs"
	}
	return ebbv1.Fix{Advice: advice + d.staleness(), Command: d.kubectl("edit")}
}

// Annotate is like [Definition.Edit], for setting an annotation. The fix has a manifest if a patch will do.
func (d Definition) Annotate(advice, key, value string) ebbv1.Fix {
	if d.owner == (cluster.Ref{}) {
		return ebbv1.Fix{Advice: advice, Command: text.Kubectl("-n", d.pod.Namespace, "annotate", "pod", d.pod.Name, "--overwrite", key+"="+value)}
	}
	manifest := d.patch(podMetadata{Annotations: entries{key: &value}})
	if manifest == nil {
		return d.Edit(advice + text.Inert(", with the annotation "+key+"="+value+" on its pods"))
	}
	return Patch(advice+d.staleness(), manifest)
}

// Unmark is like [Definition.Edit], for taking a label or an annotation off.
func (d Definition) Unmark(advice string, isLabel bool, key string) ebbv1.Fix {
	verb, of, change := "annotate", (*metav1.ObjectMeta).GetAnnotations, podMetadata{Annotations: entries{key: nil}}
	if isLabel {
		verb, of, change = "label", (*metav1.ObjectMeta).GetLabels, podMetadata{Labels: entries{key: nil}}
	}
	controller := d.cluster.OwnerOf(d.pod)
	inherited := d.owner != cluster.Ref{}
	if controller != nil {
		_, inherited = of(&controller.Template.ObjectMeta)[key]
	}
	manifest := d.patch(change)
	switch {
	case !inherited:
		return ebbv1.Fix{Advice: advice, Command: text.Kubectl("-n", d.pod.Namespace, verb, "pod", d.pod.Name, key+"-")}
	case isLabel && controller != nil && cluster.SelectsBy(controller.Selector(), key):
		return ebbv1.Fix{Advice: advice + ". Its workload selects by that label, and a selector cannot change, so create the workload again without it."}
	case manifest == nil:
		return d.Edit(advice)
	}
	return ebbv1.Fix{Advice: advice + d.staleness(), Command: patchCommand(manifest)}
}

// staleness is for the controllers that leave their running pods as they are.
func (d Definition) staleness() string {
	kind := d.owner.GroupKind()
	if workload := d.cluster.Workload(d.owner); kind == cluster.ReplicaSetKind || kind == cluster.ReplicationControllerKind || workload != nil && workload.UpdatesOnDelete() {
		return ", and then replace its pods one at a time, as it will not"
	}
	return ""
}

func (d Definition) kubectl(verb string) string {
	return text.Kubectl("-n", d.owner.Namespace, verb, d.owner.KubectlName())
}

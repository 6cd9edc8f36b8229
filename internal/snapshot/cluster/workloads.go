package cluster

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// The built-in kinds that own pods.
var (
	DeploymentKind            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSetKind            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSetKind           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSetKind             = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	JobKind                   = schema.GroupKind{Group: "batch", Kind: "Job"}
	ReplicationControllerKind = schema.GroupKind{Kind: "ReplicationController"}
)

// Ref names a controller.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// RefTo names an object of a kind.
func RefTo(kind schema.GroupKind, object metav1.Object) Ref {
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// GroupKind returns the controller's kind with its API group.
func (r Ref) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// String reads like "ReplicaSet default/web".
func (r Ref) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// AsObject names the controller in a reason.
func (r Ref) AsObject() ebbv1.Object {
	return ebbv1.Object{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// KubectlName reads like "deployment/web".
func (r Ref) KubectlName() string {
	kind := strings.ToLower(r.Kind)
	if r.Group != "" && r.Group != apps.Group && r.Group != batch.Group {
		kind += "." + r.Group
	}
	return text.Operand(kind + "/" + r.Name)
}

// ControllerOf returns the controller that an object's owner references name.
func ControllerOf(object metav1.Object) (Ref, bool) {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return Ref{}, false
	}
	group, _, grouped := strings.Cut(owner.APIVersion, "/")
	if !grouped {
		group = ""
	}
	return Ref{Group: group, Kind: owner.Kind, Namespace: object.GetNamespace(), Name: owner.Name}, true
}

// Workload is what the built-in controllers have in common.
type Workload struct {
	Ref
	Object   Object
	Template *corev1.PodTemplateSpec
	// Replicas is how many pods the controller wants running now.
	Replicas int
}

// Selector returns the selector of a workload whose selector cannot change, or nil.
func (w *Workload) Selector() *metav1.LabelSelector {
	switch o := w.Object.(type) {
	case *appsv1.Deployment:
		return o.Spec.Selector
	case *appsv1.ReplicaSet:
		return o.Spec.Selector
	case *appsv1.StatefulSet:
		return o.Spec.Selector
	case *appsv1.DaemonSet:
		return o.Spec.Selector
	}
	return nil
}

// SelectsBy reports whether a selector, which may be nil, looks at a label.
func SelectsBy(selector *metav1.LabelSelector, key string) bool {
	if selector == nil {
		return false
	}
	_, matched := selector.MatchLabels[key]
	return matched || slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key })
}

// UpdatesOnDelete reports whether a new template reaches only the pods that someone deletes.
func (w *Workload) UpdatesOnDelete() bool {
	switch o := w.Object.(type) {
	case *appsv1.StatefulSet:
		return o.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	case *appsv1.DaemonSet:
		return o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	}
	return false
}

// DefaultSurge is the maxSurge of a Deployment that names none.
var DefaultSurge = intstr.FromString("25%")

// SurgeRule returns the maxSurge of a Deployment's rolling update. It is 0 for any other strategy or workload.
func (w *Workload) SurgeRule() intstr.IntOrString {
	deployment, ok := w.Object.(*appsv1.Deployment)
	if !ok || deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return intstr.FromInt32(0)
	}
	if update := deployment.Spec.Strategy.RollingUpdate; update != nil {
		return ptr.Deref(update.MaxSurge, DefaultSurge)
	}
	return DefaultSurge
}

// MaxSurge is how many extra pods a rollout starts.
func (w *Workload) MaxSurge() int {
	extra, _ := intstr.GetScaledValueFromIntOrPercent(new(w.SurgeRule()), w.Replicas, true) // A value that does not parse allows none.
	return min(max(extra, 0), w.Replicas)
}

// MaxUnavailable is how many pods a Deployment's rolling update takes down. It is 0 for any other strategy or workload.
func (w *Workload) MaxUnavailable() int {
	deployment, ok := w.Object.(*appsv1.Deployment)
	if !ok || deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return 0
	}
	rule := intstr.FromString("25%")
	if update := deployment.Spec.Strategy.RollingUpdate; update != nil {
		rule = ptr.Deref(update.MaxUnavailable, rule)
	}
	down, _ := intstr.GetScaledValueFromIntOrPercent(&rule, w.Replicas, false) // A value that does not parse allows none.
	return down
}

// MinReady is how long a pod must be Ready before the controller counts it as available.
func (w *Workload) MinReady() time.Duration {
	var seconds int32
	switch o := w.Object.(type) {
	case *appsv1.ReplicaSet:
		seconds = o.Spec.MinReadySeconds
	case *appsv1.StatefulSet:
		seconds = o.Spec.MinReadySeconds
	case *corev1.ReplicationController:
		seconds = o.Spec.MinReadySeconds
	}
	return time.Duration(seconds) * time.Second
}

// Workload returns the built-in controller that ref names, or nil.
func (c *Cluster) Workload(ref Ref) *Workload { return c.workloads[ref] }

// OwnerOf returns an object's controller, or nil if it has none, if it is of a
// custom kind, or if the cluster does not hold it.
func (c *Cluster) OwnerOf(object metav1.Object) *Workload {
	ref, _ := ControllerOf(object)
	return c.workloads[ref]
}

// TopOwnerOf names the controller that an operator would edit to change a pod:
// the Deployment rather than its ReplicaSet.
func (c *Cluster) TopOwnerOf(pod *corev1.Pod) (Ref, bool) {
	ref, ok := ControllerOf(pod)
	if owner := c.workloads[ref]; owner != nil {
		if parent, owned := ControllerOf(owner.Object); owned && ref.GroupKind() == ReplicaSetKind {
			return parent, true
		}
	}
	return ref, ok
}

func indexWorkloads(objects *Objects) map[Ref]*Workload {
	index := map[Ref]*Workload{}
	add := func(kind schema.GroupKind, object Object, template *corev1.PodTemplateSpec, replicas int32) {
		ref := RefTo(kind, object)
		if object.GetDeletionTimestamp() != nil {
			replicas = 0
		}
		if template == nil {
			template = &corev1.PodTemplateSpec{}
		}
		index[ref] = &Workload{Ref: ref, Object: object, Template: template, Replicas: int(replicas)}
	}
	for _, o := range objects.Deployments {
		add(DeploymentKind, o, &o.Spec.Template, ptr.Deref(o.Spec.Replicas, 1))
	}
	for _, o := range objects.ReplicaSets {
		add(ReplicaSetKind, o, &o.Spec.Template, ptr.Deref(o.Spec.Replicas, 1))
	}
	for _, o := range objects.StatefulSets {
		add(StatefulSetKind, o, &o.Spec.Template, ptr.Deref(o.Spec.Replicas, 1))
	}
	for _, o := range objects.DaemonSets {
		add(DaemonSetKind, o, &o.Spec.Template, o.Status.DesiredNumberScheduled)
	}
	for _, o := range objects.ReplicationControllers {
		add(ReplicationControllerKind, o, o.Spec.Template, ptr.Deref(o.Spec.Replicas, 1))
	}
	for _, o := range objects.Jobs {
		add(JobKind, o, &o.Spec.Template, podsWantedBy(o))
	}
	return index
}

func podsWantedBy(job *batchv1.Job) int32 {
	for _, condition := range job.Status.Conditions {
		// Every Job condition that can be true says that the Job is stopped or stopping.
		if condition.Status == corev1.ConditionTrue {
			return 0
		}
	}
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case ptr.Deref(job.Spec.Suspend, false):
		return 0
	case job.Spec.Completions != nil:
		return max(0, min(parallelism, *job.Spec.Completions-job.Status.Succeeded))
	case job.Status.Succeeded > 0:
		// A work queue starts no more pods once one has succeeded.
		return 0
	}
	return parallelism
}

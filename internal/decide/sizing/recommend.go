package sizing

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Input is all that a recommendation depends on.
type Input struct {
	Cluster  *cluster.Cluster
	Settings *settings.Settings
	Usage    Usage
	Now      time.Time
}

// Recommend sizes every container of every workload.
func Recommend(in Input) *Report {
	report := &Report{
		TypeMeta: metav1.TypeMeta{APIVersion: settings.APIVersion, Kind: "Sizes"},
		Source:   in.Usage.Source, Workloads: []WorkloadSize{}, Targets: Targets{Version: targetsVersion},
	}
	if in.Usage.Problem != "" {
		report.Warnings = append(report.Warnings, "nothing is lowered: "+in.Usage.Problem)
	}
	if unread := in.Cluster.UnreadOf(cluster.SizingKinds); len(unread) > 0 {
		report.Warnings = append(report.Warnings, "the sizes take no account of "+text.List(unread)+", which cannot be listed")
	}
	workloads := Workloads(in.Cluster)
	for _, workload := range slices.SortedFunc(maps.Keys(workloads), Workload.Compare) {
		report.add(in, workload, workloads[workload])
	}
	return report
}

// Workloads returns the pods of each workload: active ones first, and then
// newest first. One that has none is represented by a pod made from its template.
func Workloads(c *cluster.Cluster) map[Workload][]*corev1.Pod {
	workloads := map[Workload][]*corev1.Pod{}
	for _, pod := range c.Pods {
		workload := WorkloadOf(c, pod)
		workloads[workload] = append(workloads[workload], pod)
	}
	rank := map[bool]int{true: 0, false: 1}
	for workload, pods := range workloads {
		slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
			return cmp.Or(rank[cluster.IsActive(a)]-rank[cluster.IsActive(b)], b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
		})
		if oneOff := workload.Kind == PodKind || workload.Kind == cluster.JobKind.Kind; oneOff && !cluster.IsActive(pods[0]) {
			delete(workloads, workload)
		}
	}
	addIdle := func(kind string, owner metav1.Object, template *corev1.PodTemplateSpec) {
		if workload := (Workload{owner.GetNamespace(), kind, owner.GetName()}); workloads[workload] == nil {
			pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Namespace = workload.Namespace
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: workload.Name, Controller: new(true)}}
			workloads[workload] = []*corev1.Pod{pod}
		}
	}
	for _, o := range c.Deployments {
		addIdle(cluster.DeploymentKind.Kind, o, &o.Spec.Template)
	}
	for _, o := range c.StatefulSets {
		addIdle(cluster.StatefulSetKind.Kind, o, &o.Spec.Template)
	}
	for _, o := range c.DaemonSets {
		addIdle(cluster.DaemonSetKind.Kind, o, &o.Spec.Template)
	}
	return workloads
}

func (r *Report) add(in Input, workload Workload, pods []*corev1.Pod) {
	sized := WorkloadSize{Workload: workload, Containers: []ContainerSize{}}
	for _, container := range Containers(&pods[0].Spec) {
		key := Key{workload, container.Name}
		a := newAdvisor(in, key, container, pods)
		target, evidence := a.target(container.Name, pods)
		if target != (Target{}) {
			r.Targets.Set(key, target)
		}
		sized.Containers = append(sized.Containers, ContainerSize{
			Name: container.Name, Current: requestsOf(container), Policy: a.rule.Policy, Evidence: evidence, Reasons: a.reasons,
		})
	}
	fitted := Fit(in.Cluster, in.Settings, r.Targets, pods[0])
	for i, c := range fitted.Containers {
		size := &sized.Containers[i]
		size.Sidecar, size.Recommended, size.Automatic = c.Sidecar, c.advice, requestsOf(&corev1.Container{Resources: c.Resources})
		size.Reasons = slices.Concat(fitted.Reasons, c.Reasons, size.Reasons)
	}
	for _, pod := range pods {
		if pod.Name != "" && cluster.IsActive(pod) {
			sized.Pods++
			r.Summary.add(pod, Fit(in.Cluster, in.Settings, r.Targets, pod))
		}
	}
	r.Workloads = append(r.Workloads, sized)
}

func (s *Summary) add(pod *corev1.Pod, fitted Fitted) {
	for i, container := range Containers(&pod.Spec) {
		s.Current.add(requestsOf(container))
		s.Recommended.add(fitted.Containers[i].advice)
		s.Automatic.add(requestsOf(&corev1.Container{Resources: fitted.Containers[i].Resources}))
	}
}

func newAdvisor(in Input, key Key, container *corev1.Container, pods []*corev1.Pod) *advisor {
	a := &advisor{
		Input: in, observed: in.Usage.Containers[key], current: DeclaredBy(container), declared: DeclaredBy(originalOf(pods[0], container)),
		rule: in.Settings.Sizing.RuleFor(key.Workload.Namespace, key.Workload.Kind, key.Workload.Name, key.Container),
	}
	for _, pod := range pods {
		if same := containerNamed(&pod.Spec, key.Container); same != nil {
			a.observed.Kill = a.observed.Kill.After(in.Cluster, pod, same, NodeEvidence{}, in.Now)
		}
	}
	return a
}

func containerNamed(spec *corev1.PodSpec, name string) *corev1.Container {
	for _, container := range Containers(spec) {
		if container.Name == name {
			return container
		}
	}
	return nil
}

func requestsOf(container *corev1.Container) Requests {
	return Requests{CPU: cpu.quantity(cpu.sizeOf(container).request), Memory: memory.quantity(memory.sizeOf(container).request)}
}

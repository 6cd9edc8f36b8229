package rig

import (
	"context"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

const (
	appLabel          = "app"
	memoryPerMilliCPU = 2 << 20
	// placedHash stands for the template's hash. A Deployment adopts a
	// ReplicaSet with an equal template, whatever its hash.
	placedHash = "placed"
)

// App describes a workload in the default namespace, with the label "app".
type App struct {
	Name string
	// MilliCPU is each pod's request. It also asks for 2 MiB of memory for each
	// of those, so CPU runs out first.
	MilliCPU int64
	// Pool, if set, is the only pool that the pods may run in.
	Pool string
	// Annotations go on every pod. Those that [Rig.Deploy] places count as
	// started long ago, so they skip [StartDelay] and [NeverReady].
	Annotations map[string]string
	// Edit makes any other change to the pod template.
	Edit func(*corev1.PodTemplateSpec)
}

// Deploy creates a Deployment with one replica on each named node, and waits
// until they are Ready. The template names no node, so the scheduler places
// the replacements.
//
// It builds from the pods up, and lets each controller adopt what it finds.
func (r *Rig) Deploy(ctx context.Context, app App, nodes ...string) error {
	template := app.placedTemplate()
	for i, node := range nodes {
		if err := r.place(ctx, template, fmt.Sprintf("%s-%d", app.Name, i), node); err != nil {
			return err
		}
	}
	if err := r.WaitForPods(ctx, app, len(nodes)); err != nil {
		return err
	}
	if err := r.Adopt(ctx, app, len(nodes)); err != nil {
		return err
	}
	return r.WaitFor(ctx, "Deployment "+app.Name, func(ctx context.Context) error {
		deployment, err := r.Client.AppsV1().Deployments(corev1.NamespaceDefault).Get(ctx, app.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return wantReady(int(deployment.Status.AvailableReplicas), len(nodes))
	})
}

// Adopt creates a ReplicaSet and a Deployment for pods that exist, with the
// labels that [Rig.Deploy] gives. They need not be bound or Ready.
func (r *Rig) Adopt(ctx context.Context, app App, replicas int) error {
	name, template := app.Name+"-"+placedHash, app.placedTemplate()
	replicaSets := r.Client.AppsV1().ReplicaSets(corev1.NamespaceDefault)
	if _, err := replicaSets.Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: template.Labels},
		Spec:       appsv1.ReplicaSetSpec{Replicas: replicaCount(replicas), Selector: metav1.SetAsLabelSelector(template.Labels), Template: *template},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := r.WaitFor(ctx, "ReplicaSet "+name, func(ctx context.Context) error {
		replicaSet, err := replicaSets.Get(ctx, name, metav1.GetOptions{})
		if err == nil && int(replicaSet.Status.Replicas) != replicas {
			return fmt.Errorf("it has %d pods, not %d", replicaSet.Status.Replicas, replicas)
		}
		return err
	}); err != nil {
		return err
	}
	return r.CreateDeployment(ctx, app, replicas)
}

// CreateDeployment creates a Deployment whose pods the scheduler places. It does not wait.
func (r *Rig) CreateDeployment(ctx context.Context, app App, replicas int) error {
	_, err := r.Client.AppsV1().Deployments(corev1.NamespaceDefault).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: app.Name},
		Spec:       appsv1.DeploymentSpec{Replicas: replicaCount(replicas), Selector: app.selector(), Template: *app.template()},
	}, metav1.CreateOptions{})
	return err
}

// CreateDaemonSet runs the app on every node, tainted ones too. It does not wait.
func (r *Rig) CreateDaemonSet(ctx context.Context, app App) error {
	template := app.template()
	template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	_, err := r.Client.AppsV1().DaemonSets(corev1.NamespaceDefault).Create(ctx, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: app.Name},
		Spec:       appsv1.DaemonSetSpec{Selector: app.selector(), Template: *template},
	}, metav1.CreateOptions{})
	return err
}

// RunStatefulSet has the scheduler place one replica, and waits until it is Ready.
func (r *Rig) RunStatefulSet(ctx context.Context, app App) error {
	if _, err := r.Client.AppsV1().StatefulSets(corev1.NamespaceDefault).Create(ctx, &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: app.Name},
		Spec:       appsv1.StatefulSetSpec{Selector: app.selector(), Template: *app.template()},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return r.WaitForPods(ctx, app, 1)
}

// RunJob is like [Rig.RunStatefulSet], for a Job that never finishes.
func (r *Rig) RunJob(ctx context.Context, app App) error {
	template := app.template()
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: app.Name}, Spec: batchv1.JobSpec{Template: *template}}
	if _, err := r.Client.BatchV1().Jobs(corev1.NamespaceDefault).Create(ctx, job, metav1.CreateOptions{}); err != nil {
		return err
	}
	return r.WaitForPods(ctx, app, 1)
}

// RunBarePod puts one pod with no controller on a node, and waits until it is Ready.
func (r *Rig) RunBarePod(ctx context.Context, app App, node string) error {
	if err := r.place(ctx, app.template(), app.Name, node); err != nil {
		return err
	}
	return r.WaitForPods(ctx, app, 1)
}

// Protect gives the app a disruption budget, and waits until it has a status.
func (r *Rig) Protect(ctx context.Context, app App, maxUnavailable int32) error {
	budgets := r.Client.PolicyV1().PodDisruptionBudgets(corev1.NamespaceDefault)
	if _, err := budgets.Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: app.Name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: app.selector(), MaxUnavailable: ptr.To(intstr.FromInt32(maxUnavailable))},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return r.WaitFor(ctx, "the budget of "+app.Name, func(ctx context.Context) error {
		budget, err := budgets.Get(ctx, app.Name, metav1.GetOptions{})
		if err == nil && budget.Status.ExpectedPods == 0 {
			return fmt.Errorf("its status is %+v", budget.Status)
		}
		return err
	})
}

// Pods lists the app's pods, but for those that are ending.
func (r *Rig) Pods(ctx context.Context, app App) ([]*corev1.Pod, error) {
	list, err := r.Client.CoreV1().Pods(corev1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: appLabel + "=" + app.Name})
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		if pod := &list.Items[i]; cluster.IsActive(pod) {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

// WaitForPods waits until exactly that many of the app's pods are Ready.
func (r *Rig) WaitForPods(ctx context.Context, app App, count int) error {
	return r.WaitFor(ctx, "the pods of "+app.Name, func(ctx context.Context) error {
		pods, err := r.Pods(ctx, app)
		if err != nil {
			return err
		}
		ready := 0
		for _, pod := range pods {
			if cluster.IsPodReady(pod) {
				ready++
			}
		}
		return wantReady(ready, count)
	})
}

func (r *Rig) place(ctx context.Context, template *corev1.PodTemplateSpec, name, node string) error {
	template = template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Spec.NodeName = name, node
	delete(pod.Annotations, StartDelay)
	delete(pod.Annotations, NeverReady)
	_, err := r.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{})
	return err
}

func wantReady(ready, wanted int) error {
	if ready != wanted {
		return fmt.Errorf("%d are Ready, not %d", ready, wanted)
	}
	return nil
}

func replicaCount(count int) *int32 {
	return ptr.To(int32(count)) //nolint:gosec // No test cluster has 2^31 pods.
}

func (a App) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: a.Name}}
}

func (a App) placedTemplate() *corev1.PodTemplateSpec {
	template := a.template()
	template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = placedHash
	return template
}

func (a App) template() *corev1.PodTemplateSpec {
	template := &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: a.selector().MatchLabels, Annotations: maps.Clone(a.Annotations)},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name:  "main",
			Image: "example.com/app:1",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    *resource.NewMilliQuantity(a.MilliCPU, resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity(a.MilliCPU*memoryPerMilliCPU, resource.BinarySI),
			}},
		}}},
	}
	if a.Pool != "" {
		template.Spec.NodeSelector = map[string]string{kwok.PoolLabel: a.Pool}
	}
	if a.Edit != nil {
		a.Edit(template)
	}
	return template
}

package storm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

const (
	statefulSetName = "database"
	barePodName     = "bare"
	priorityClass   = "urgent"
)

var slowToStart = map[string]string{rig.StartDelay: "1s"}

// The Deployments.
var (
	web    = rig.App{Name: "web", MilliCPU: 600, Pool: general.Name}
	worker = rig.App{Name: "worker", MilliCPU: 2100, Pool: general.Name}
	crunch = rig.App{Name: "crunch", MilliCPU: 2100, Pool: batch.Name}
	queue  = rig.App{Name: "queue", MilliCPU: 500, Pool: batch.Name, Annotations: map[string]string{rig.StopDelay: "300ms"}}

	single         = rig.App{Name: "single", MilliCPU: 500, Pool: batch.Name, Annotations: slowToStart}
	budgetedSingle = rig.App{Name: "budgeted-single", MilliCPU: 500, Pool: general.Name, Annotations: slowToStart}
	// urgent would preempt the others if it were evicted with no room.
	urgent = rig.App{Name: "urgent", MilliCPU: 900, Pool: batch.Name, Edit: func(t *corev1.PodTemplateSpec) {
		t.Spec.PriorityClassName = priorityClass
	}}

	// Each pod of ballast buys a dear node, and leaves room for one of nomad, which can run on a cheap one too.
	ballast = rig.App{Name: "ballast", MilliCPU: 2100, Pool: dear.Name}
	nomad   = rig.App{Name: "nomad", MilliCPU: 1700, Edit: func(t *corev1.PodTemplateSpec) {
		either := corev1.NodeSelectorRequirement{Key: kwok.PoolLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{dear.Name, cheap.Name}}
		t.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{either}}},
		}}}
	}}

	marked  = rig.App{Name: "marked", MilliCPU: 200, Annotations: map[string]string{rig.RemovalDisabled: "true"}}
	scratch = rig.App{Name: "scratch", MilliCPU: 200, Edit: func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}}
)

// copiesOf returns the app and others like it. Only pods of different workloads move side by side.
func copiesOf(app rig.App, count int) []rig.App {
	copies := slices.Repeat([]rig.App{app}, count)
	for i := 1; i < count; i++ {
		copies[i].Name = fmt.Sprint(app.Name, i+1)
	}
	return copies
}

func createWorkloads(ctx context.Context, r *rig.Rig, scale int) error {
	class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: priorityClass}, Value: 1000}
	if _, err := r.Client.SchedulingV1().PriorityClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return err
	}
	one := ptr.To(intstr.FromInt32(1))
	var errs []error
	for _, app := range copiesOf(web, scale) {
		errs = append(errs, r.CreateDeployment(ctx, app, 3), createBudget(ctx, r, app, policyv1.PodDisruptionBudgetSpec{MaxUnavailable: one}))
	}
	for _, app := range copiesOf(queue, scale) {
		errs = append(errs, r.CreateDeployment(ctx, app, 2))
	}
	return errors.Join(
		errors.Join(errs...),
		r.CreateDaemonSet(ctx, rig.App{Name: "agent", MilliCPU: 100}),
		r.CreateDeployment(ctx, worker, 2),
		r.CreateDeployment(ctx, crunch, 2),
		r.CreateDeployment(ctx, single, 1),
		r.CreateDeployment(ctx, budgetedSingle, 1),
		r.CreateDeployment(ctx, urgent, 2),
		r.CreateDeployment(ctx, marked, 1),
		r.CreateDeployment(ctx, scratch, 0),
		r.CreateDeployment(ctx, ballast, 0),
		r.CreateDeployment(ctx, nomad, 0),
		createStatefulSet(ctx, r),
		createBudget(ctx, r, budgetedSingle, policyv1.PodDisruptionBudgetSpec{MinAvailable: one}),
	)
}

func createBudget(ctx context.Context, r *rig.Rig, app rig.App, spec policyv1.PodDisruptionBudgetSpec) error {
	spec.Selector = metav1.SetAsLabelSelector(labelsOf(app.Name))
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: app.Name}, Spec: spec}
	_, err := r.Client.PolicyV1().PodDisruptionBudgets(corev1.NamespaceDefault).Create(ctx, budget, metav1.CreateOptions{})
	return err
}

func createStatefulSet(ctx context.Context, r *rig.Rig) error {
	labels := labelsOf(statefulSetName)
	_, err := r.Client.AppsV1().StatefulSets(corev1.NamespaceDefault).Create(ctx, &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: statefulSetName},
		Spec: appsv1.StatefulSetSpec{
			Replicas: ptr.To[int32](2),
			Selector: metav1.SetAsLabelSelector(labels),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec(general, "600m")},
		},
	}, metav1.CreateOptions{})
	return err
}

func labelsOf(app string) map[string]string { return map[string]string{"app": app} }

func podSpec(pool rig.Pool, cpu string) corev1.PodSpec {
	return corev1.PodSpec{
		NodeSelector: map[string]string{kwok.PoolLabel: pool.Name},
		Containers: []corev1.Container{{
			Name:      "main",
			Image:     "example.com/app:1",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}},
	}
}

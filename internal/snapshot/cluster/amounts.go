package cluster

import (
	"fmt"
	"math"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// ceiling is the most that an amount counts for. The API server takes any number, but the
// scheduler and Ebb add them up in 64 bits, where a request of 1e99 comes to nothing.
type ceiling struct{ cores, pods, other int64 }

// A node has less than a pod may ask for, so that a capped request fits nowhere. Both leave room for sums of 65,000.
var (
	nodeCeiling  = ceiling{cores: 50e9, pods: 10_000, other: 64 << 40}
	podCeiling   = ceiling{cores: 100e9, pods: 20_000, other: 128 << 40}
	quotaCeiling = ceiling{cores: 1e15, pods: 1e15, other: 1 << 60}
)

// maxGraceSeconds is as good as for ever, and still fits in a [time.Duration].
const maxGraceSeconds = int64(10 * 365 * 24 * time.Hour / time.Second)

func (c ceiling) of(name corev1.ResourceName) (int64, resource.Format) {
	switch name {
	case corev1.ResourceCPU, corev1.ResourceRequestsCPU, corev1.ResourceLimitsCPU:
		return c.cores, resource.DecimalSI
	case corev1.ResourcePods:
		return c.pods, resource.DecimalSI
	}
	return c.other, resource.BinarySI
}

// CapAmounts brings an object's numbers into the range where sums are safe. It is for
// whoever reads the object in, before anyone else can see it.
func CapAmounts(object Object) {
	lists, limit := amountsIn(object, make([]corev1.ResourceList, 0, usualLists))
	for _, list := range lists {
		for name, amount := range list {
			if most, format := limit.of(name); amount.AsApproximateFloat64() > float64(most) {
				list[name] = *resource.NewQuantity(most, format)
			} else if amount.Sign() < 0 {
				list[name] = resource.Quantity{}
			}
		}
	}
	if spec := podSpecIn(object); spec != nil && spec.TerminationGracePeriodSeconds != nil {
		*spec.TerminationGracePeriodSeconds = min(max(*spec.TerminationGracePeriodSeconds, 0), maxGraceSeconds)
	}
}

// CheckAmounts refuses an amount that is negative or does not fit in 64 bits.
func CheckAmounts(object Object) error {
	lists, _ := amountsIn(object, make([]corev1.ResourceList, 0, usualLists))
	for _, list := range lists {
		for name, amount := range list {
			if amount.Sign() < 0 || amount.AsApproximateFloat64() > math.MaxInt64 {
				return fmt.Errorf("%.70s: %s is out of range; want an amount from 0 to 8Ei", name, new(amount).String())
			}
		}
	}
	return nil
}

func podSpecIn(object Object) *corev1.PodSpec {
	switch o := object.(type) {
	case *corev1.Pod:
		return &o.Spec
	case *appsv1.Deployment:
		return &o.Spec.Template.Spec
	case *appsv1.ReplicaSet:
		return &o.Spec.Template.Spec
	case *appsv1.StatefulSet:
		return &o.Spec.Template.Spec
	case *appsv1.DaemonSet:
		return &o.Spec.Template.Spec
	case *batchv1.Job:
		return &o.Spec.Template.Spec
	case *corev1.ReplicationController:
		if o.Spec.Template != nil {
			return &o.Spec.Template.Spec
		}
	}
	return nil
}

// usualLists is room enough, on the stack, for those of most pods.
const usualLists = 32

// amountsIn appends the lists that are added up as integers. A volume's size is not among them, and may well be 8Ei.
func amountsIn(object Object, lists []corev1.ResourceList) (_ []corev1.ResourceList, limit ceiling) {
	limit = podCeiling
	if spec := podSpecIn(object); spec != nil {
		lists = appendSpecAmounts(lists, spec)
	}
	switch o := object.(type) {
	case *corev1.Node:
		lists, limit = append(lists, o.Status.Capacity, o.Status.Allocatable), nodeCeiling
	case *corev1.Pod:
		lists = appendStatusAmounts(lists, &o.Status)
	case *corev1.ResourceQuota:
		lists, limit = append(lists, o.Spec.Hard, o.Status.Hard, o.Status.Used), quotaCeiling
	case *corev1.LimitRange:
		for _, item := range o.Spec.Limits {
			lists = append(lists, item.Min, item.Max, item.Default, item.DefaultRequest, item.MaxLimitRequestRatio)
		}
	case *metricsv1beta1.NodeMetrics:
		lists = append(lists, o.Usage)
	case *metricsv1beta1.PodMetrics:
		for _, container := range o.Containers {
			lists = append(lists, container.Usage)
		}
	}
	return lists, limit
}

func appendSpecAmounts(lists []corev1.ResourceList, spec *corev1.PodSpec) []corev1.ResourceList {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			lists = appendRequirements(lists, &containers[i].Resources)
		}
	}
	return appendRequirements(append(lists, spec.Overhead), spec.Resources)
}

func appendStatusAmounts(lists []corev1.ResourceList, status *corev1.PodStatus) []corev1.ResourceList {
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range statuses {
			lists = appendRequirements(append(lists, statuses[i].AllocatedResources), statuses[i].Resources)
		}
	}
	return appendRequirements(append(lists, status.AllocatedResources), status.Resources)
}

func appendRequirements(lists []corev1.ResourceList, requirements *corev1.ResourceRequirements) []corev1.ResourceList {
	if requirements == nil {
		return lists
	}
	return append(lists, requirements.Requests, requirements.Limits)
}

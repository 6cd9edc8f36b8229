package clustertest

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Amounts reads CPU and memory from a text such as "500m/1Gi". Either may be left out, as in "/1Gi".
func Amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	cpu, memory, _ := strings.Cut(text, "/")
	for name, amount := range map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory} {
		if amount != "" {
			list[name] = resource.MustParse(amount)
		}
	}
	return list
}

// Sized gives a pod's first container requests and limits, each in the form of [Amounts].
func Sized(requests, limits string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: Amounts(requests), Limits: Amounts(limits)}
	}
}

// Started says since when a pod's first container has been running.
func Started(pod *corev1.Pod, at time.Time) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at)}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: running}}
}

// OOMKilled leaves a pod's first container waiting to start again, after a run that ran out of memory.
func OOMKilled(pod *corev1.Pod, started, killed time.Time) {
	Unready(pod)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name:  pod.Spec.Containers[0].Name,
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", StartedAt: metav1.NewTime(started), FinishedAt: metav1.NewTime(killed)},
		},
	}}
}

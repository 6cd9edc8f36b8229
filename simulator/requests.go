package simulator

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Scale remembers what the scheduler counts for pods of each size. Its sums make
// some ten kilobytes of garbage for a pod, and most pods are like many others.
// The zero value is ready to use, and it is safe for concurrent use.
type Scale struct {
	mu    sync.Mutex
	known map[string]fwk.PodResource
	key   []byte
}

// Requests is like the function [Requests].
func (s *Scale) Requests(pod *corev1.Pod) Resources { return resourcesOf(s.weigh(pod).Resource, 1) }

func (s *Scale) weigh(pod *corev1.Pod) fwk.PodResource {
	if !isSizedByContainers(pod) {
		return calculate(pod)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = appendSize(s.key[:0], pod)
	weight, known := s.known[string(s.key)]
	if !known {
		if s.known == nil {
			s.known = map[string]fwk.PodResource{}
		}
		weight = calculate(pod)
		s.known[string(s.key)] = weight
	}
	return weight
}

func calculate(pod *corev1.Pod) fwk.PodResource {
	info := framework.PodInfo{Pod: pod}
	return info.CalculateResource()
}

// isSizedByContainers is false for the rare pod whose size depends on more than appendSize writes.
func isSizedByContainers(pod *corev1.Pod) bool {
	isResize := func(c corev1.PodCondition) bool { return c.Type == corev1.PodResizePending }
	return pod.Spec.Resources == nil && len(pod.Spec.ResourceClaims) == 0 &&
		len(pod.Status.NodeAllocatableResourceClaimStatuses) == 0 && !slices.ContainsFunc(pod.Status.Conditions, isResize)
}

func appendSize(key []byte, pod *corev1.Pod) []byte {
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			c := &containers[i]
			if key = append(key, c.Name...); c.RestartPolicy != nil {
				key = append(append(key, ' '), *c.RestartPolicy...)
			}
			key = appendList(key, c.Resources.Requests)
		}
		key = append(key, '\n')
	}
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			key = appendStatus(append(key, statuses[i].Name...), statuses[i].AllocatedResources, statuses[i].Resources)
		}
		key = append(key, '\n')
	}
	return appendStatus(appendList(key, pod.Spec.Overhead), pod.Status.AllocatedResources, pod.Status.Resources)
}

func appendStatus(key []byte, allocated corev1.ResourceList, actual *corev1.ResourceRequirements) []byte {
	if key = appendList(key, allocated); actual != nil {
		key = appendList(key, actual.Requests)
	}
	return key
}

func appendList(key []byte, list corev1.ResourceList) []byte {
	if list == nil {
		return append(key, "()"...)
	}
	names := make([]corev1.ResourceName, 0, 8)
	for name := range list {
		names = append(names, name)
	}
	slices.Sort(names)
	key = append(key, '{')
	for _, name := range names {
		amount := list[name]
		key = append(append(append(append(key, name...), '='), amount.String()...), ',')
	}
	return append(key, '}')
}

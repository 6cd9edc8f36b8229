package rig

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// ResizeAnswer is what a kubelet does about a resize.
type ResizeAnswer string

// The answers.
const (
	// ResizeLate allocates the resources at once, and applies them a second later.
	ResizeLate ResizeAnswer = ""
	// ResizeUnseen is the silence of a kubelet that has not got round to it.
	ResizeUnseen     ResizeAnswer = "Unseen"
	ResizeDeferred   ResizeAnswer = corev1.PodReasonDeferred
	ResizeInfeasible ResizeAnswer = corev1.PodReasonInfeasible
)

const resizeDelay = time.Second

// Resizes stands in for the kubelets' part in a resize, which kwok leaves out.
// It gives running pods their container statuses, and answers each change of
// resources there. Unlike a kubelet it does not look at the node's room.
type Resizes struct {
	client kubernetes.Interface

	mu      sync.Mutex
	answers map[string]ResizeAnswer
	// allocated has when each resize in progress was accepted.
	allocated map[types.UID]time.Time
	restarts  int
}

// StartResizes starts the stand-in. It stops when ctx ends.
func (r *Rig) StartResizes(ctx context.Context) *Resizes {
	k := &Resizes{client: r.Client, answers: map[string]ResizeAnswer{}, allocated: map[types.UID]time.Time{}}
	factory := informers.NewSharedInformerFactory(r.Client, 0)
	lister := factory.Core().V1().Pods().Lister()
	factory.Start(ctx.Done())
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		pods, _ := lister.List(labels.Everything()) // A cache cannot fail to list.
		for _, pod := range pods {
			if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
				continue
			}
			next := pod.DeepCopy()
			if k.report(next); !equality.Semantic.DeepEqual(next.Status, pod.Status) {
				_, _ = k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{}) // The next round tries again.
			}
		}
	}, pollInterval)
	return k
}

// Answer sets what becomes of the resizes of an app's pods, those that are pending too.
func (k *Resizes) Answer(app App, answer ResizeAnswer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.answers[app.Name] = answer
}

// ContainerRestarts is positive once a resize has met a RestartContainer policy.
func (k *Resizes) ContainerRestarts() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.restarts
}

// KillForMemory shows a pod's first container as killed for lack of memory, and the pod as unready.
func (k *Resizes) KillForMemory(ctx context.Context, pod *corev1.Pod) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		k.report(live)
		metav1.SetMetaDataAnnotation(&live.ObjectMeta, NeverReady, "killed")
		cluster.PodCondition(live, corev1.PodReady).Status = corev1.ConditionFalse
		status := &live.Status.ContainerStatuses[0]
		status.Ready, status.RestartCount = false, status.RestartCount+1
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.Now()}
		status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		_, err = pods.UpdateStatus(ctx, live, metav1.UpdateOptions{})
		return err
	})
}

// report takes the pod's status one step towards its spec.
func (k *Resizes) report(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(pod.Status.ContainerStatuses) == 0 {
		startContainers(pod)
	}
	answer := k.answers[pod.Labels[appLabel]]
	since, accepted := k.allocated[pod.UID]
	switch {
	case IsSettled(pod):
		delete(k.allocated, pod.UID)
		setResizeCondition(pod, "", "")
	case answer == ResizeUnseen:
	case answer != ResizeLate:
		setResizeCondition(pod, corev1.PodResizePending, answer)
	case !accepted || time.Since(since) < resizeDelay:
		if !accepted {
			k.allocated[pod.UID] = time.Now()
		}
		for i, container := range pod.Spec.Containers {
			pod.Status.ContainerStatuses[i].AllocatedResources = container.Resources.Requests
		}
		setResizeCondition(pod, corev1.PodResizeInProgress, "")
	default:
		for i := range pod.Spec.Containers {
			k.apply(&pod.Spec.Containers[i], &pod.Status.ContainerStatuses[i])
		}
		setResizeCondition(pod, "", "")
	}
}

func (k *Resizes) apply(container *corev1.Container, status *corev1.ContainerStatus) {
	for _, policy := range container.ResizePolicy {
		name, wanted := policy.ResourceName, container.Resources
		same := wanted.Requests[name].Equal(status.Resources.Requests[name]) && wanted.Limits[name].Equal(status.Resources.Limits[name])
		if policy.RestartPolicy == corev1.RestartContainer && !same {
			status.RestartCount++
			k.restarts++
		}
	}
	status.AllocatedResources, status.Resources = container.Resources.Requests, &container.Resources
}

func startContainers(pod *corev1.Pod) {
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State:              corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: pod.CreationTimestamp}},
			AllocatedResources: container.Resources.Requests, Resources: &container.Resources,
		})
	}
}

// IsSettled reports whether a pod's status shows the resources in its spec.
func IsSettled(pod *corev1.Pod) bool {
	for i, status := range pod.Status.ContainerStatuses {
		if !equality.Semantic.DeepEqual(status.Resources, &pod.Spec.Containers[i].Resources) {
			return false
		}
	}
	return len(pod.Status.ContainerStatuses) > 0
}

// setResizeCondition leaves the pod with that resize condition alone, or with none if the kind is empty.
func setResizeCondition(pod *corev1.Pod, kind corev1.PodConditionType, reason ResizeAnswer) {
	if old := cluster.PodCondition(pod, kind); old != nil && old.Reason == string(reason) && old.ObservedGeneration == pod.Generation {
		return
	}
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress
	})
	if kind != "" {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type: kind, Status: corev1.ConditionTrue, Reason: string(reason), ObservedGeneration: pod.Generation, LastTransitionTime: metav1.Now(),
		})
	}
}

package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// runningJobPods returns the pods that endJobs is to end.
func (d *demo) runningJobPods(ctx context.Context) ([]corev1.Pod, error) {
	if d.jobTime == 0 {
		return nil, nil
	}
	pods, err := d.rig.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner, _ := cluster.ControllerOf(&pod)
		return owner.GroupKind() != cluster.JobKind || !cluster.IsActive(&pod)
	}), nil
}

// endJobs has the pods succeed in their time, as a kubelet would.
func (d *demo) endJobs(ctx context.Context) error {
	if len(d.jobPods) == 0 {
		return nil
	}
	select {
	case <-time.After(d.jobTime):
	case <-ctx.Done():
		return ctx.Err()
	}
	finished := 0
	for _, pod := range d.jobPods {
		if err := d.succeed(ctx, &pod); err == nil {
			finished++
		} else if !apierrors.IsNotFound(err) {
			return fmt.Errorf("ending pod %s: %w", cluster.NameOf(&pod), err)
		}
	}
	log.Printf("The Jobs have ended. %d of their %d pods ran to the end", finished, len(d.jobPods))
	return nil
}

func (d *demo) succeed(ctx context.Context, pod *corev1.Pod) error {
	pods := d.rig.Client.CoreV1().Pods(pod.Namespace)
	// A copied pod lacks the finalizer by which its Job counts it, and the Job would start another.
	tracked := fmt.Appendf(nil, `{"metadata": {"finalizers": [%q]}}`, batchv1.JobTrackingFinalizer)
	if _, err := pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, tracked, metav1.PatchOptions{}); err != nil {
		return err
	}
	_, err := pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"status": {"phase": "Succeeded"}}`), metav1.PatchOptions{}, "status")
	return err
}

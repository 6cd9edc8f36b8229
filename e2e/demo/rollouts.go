package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// rolloutReport holds the figures of the restarts alone.
type rolloutReport struct {
	Restarted     int `json:"restarted"`
	Unschedulable int `json:"unschedulable"`
	Added         int `json:"added"`
}

// rollOut restarts Deployments one after another, to see whether that buys a node.
func (d *demo) rollOut(ctx context.Context) (*rolloutReport, error) {
	history, err := d.rig.Watch(ctx)
	if err != nil {
		return nil, err
	}
	list, err := d.rig.Client.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	// Even steps through the sizes take in the largest, and ordinary ones in their true proportion.
	slices.SortStableFunc(list.Items, func(a, b appsv1.Deployment) int { return cmp.Compare(milliCPUOf(&a), milliCPUOf(&b)) })
	count := min(len(list.Items), d.rollouts)
	for i := range count {
		next := (i+1)*len(list.Items)/count - 1
		if d.largest {
			next = len(list.Items) - 1 - i
		}
		if err := d.restart(ctx, &list.Items[next]); err != nil {
			return nil, err
		}
	}
	if err := d.autoscaler.WaitForLoops(ctx, quietLoops); err != nil {
		return nil, err
	}
	for _, pod := range history.Subjects(rig.PodUnschedulable) {
		log.Printf("  %s %s", pod, rig.PodUnschedulable)
	}
	r := &rolloutReport{count, len(history.Subjects(rig.PodUnschedulable)), len(history.Subjects(rig.NodeAdded))}
	log.Printf("Deployments restarted: %d. Pods ever unschedulable: %d. Nodes added: %d.", r.Restarted, r.Unschedulable, r.Added)
	return r, nil
}

func milliCPUOf(deployment *appsv1.Deployment) int64 {
	requests := resourcehelper.PodRequests(&corev1.Pod{Spec: deployment.Spec.Template.Spec}, resourcehelper.PodResourcesOptions{})
	return int64(deployment.Status.Replicas) * requests.Cpu().MilliValue()
}

// restart does what `kubectl rollout restart` and `kubectl rollout status` do.
func (d *demo) restart(ctx context.Context, deployment *appsv1.Deployment) error {
	log.Printf("Restarting the %d pods of %s", deployment.Status.Replicas, cluster.NameOf(deployment))
	deployments := d.rig.Client.AppsV1().Deployments(deployment.Namespace)
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`, time.Now().Format(time.RFC3339))
	if _, err := deployments.Patch(ctx, deployment.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	return d.rig.WaitFor(ctx, "the rollout of "+deployment.Name, func(ctx context.Context) error {
		current, err := deployments.Get(ctx, deployment.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		status, wanted := current.Status, *current.Spec.Replicas
		if status.ObservedGeneration < current.Generation || status.UpdatedReplicas < wanted || status.Replicas > wanted || status.AvailableReplicas < wanted {
			return fmt.Errorf("%d of %d pods are updated", status.UpdatedReplicas, wanted)
		}
		return nil
	})
}

// Package clone brings a dump of a cluster to life in a rig: every pod runs
// where the dump has it, and the real controllers replace those that are evicted.
package clone

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// Into loads a dump into a rig from [rig.StartAPIServer], starts the rest of
// the control plane, and returns once the controllers have taken stock.
func Into(ctx context.Context, r *rig.Rig, dump cluster.Objects) error {
	objects := prepare(dump)
	client, err := dynamic.NewForConfig(r.Config)
	if err != nil {
		return err
	}
	l := &loader{rig: r, client: client, uids: map[identity]types.UID{}}
	if err := l.load(ctx, objects); err != nil {
		return err
	}
	if err := kwok.Install(ctx, r.Client, rig.Namespace, groupsOf(objects.Nodes)); err != nil {
		return err
	}
	// A controller that saw pods still starting would take them for a failed rollout.
	if err := errors.Join(r.StartKubelets(), r.WaitFor(ctx, "the pods to run", l.podsRun)); err != nil {
		return err
	}
	// The garbage collector would delete whatever has an owner outside the dump.
	if err := r.StartControllers(ctx, rig.GarbageCollector); err != nil {
		return err
	}
	if err := r.WaitFor(ctx, "the StatefulSets", l.stampRevisions); err != nil {
		return err
	}
	return r.WaitFor(ctx, "the controllers to take stock", l.controllersCaughtUp)
}

func (l *loader) podsRun(ctx context.Context) error {
	waiting, err := l.rig.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: "status.phase=Pending,spec.nodeName!=",
		Limit:         1,
	})
	if err == nil && len(waiting.Items) > 0 {
		return fmt.Errorf("%s has not started", cluster.NameOf(&waiting.Items[0]))
	}
	return err
}

// stampRevisions gives each StatefulSet's pods the revision that its
// controller has just computed. With the dump's, they would look out of date.
func (l *loader) stampRevisions(ctx context.Context) error {
	sets, err := l.rig.Client.AppsV1().StatefulSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range sets.Items {
		if err := l.stampRevision(ctx, &sets.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) stampRevision(ctx context.Context, set *appsv1.StatefulSet) error {
	if set.Status.UpdateRevision == "" {
		return fmt.Errorf("%s has no revision yet", cluster.NameOf(set))
	}
	pods := l.rig.Client.CoreV1().Pods(set.Namespace)
	members, err := pods.List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, appsv1.StatefulSetRevisionLabel, set.Status.UpdateRevision)
	for i := range members.Items {
		if _, err := pods.Patch(ctx, members.Items[i].Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// controllersCaughtUp holds once budgets and workloads have a status. Until
// then Ebb would take them for exhausted or rolling out.
func (l *loader) controllersCaughtUp(ctx context.Context) error {
	for _, kind := range cluster.Kinds {
		if kind.Group != appsv1.GroupName && kind.Kind != "PodDisruptionBudget" {
			continue
		}
		list, err := l.client.Resource(kind.GroupVersionResource()).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for i := range list.Items {
			if item := &list.Items[i]; !hasStatus(item) {
				return fmt.Errorf("%s %s has no status yet", kind.Kind, cluster.NameOf(item))
			}
		}
	}
	return nil
}

// hasStatus also accepts a condition alone, which is all that a controller
// writes when it cannot make sense of an object.
func hasStatus(item *unstructured.Unstructured) bool {
	status, _ := item.Object["status"].(map[string]any)
	return status["observedGeneration"] != nil || status["conditions"] != nil
}

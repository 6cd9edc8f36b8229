package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// AwaitWrite returns once the Watcher shows a node, pod or ConfigMap as the API
// server returned it, or newer. The next decision then builds on this write.
func (w *Watcher) AwaitWrite(ctx context.Context, written Object) error {
	kind, goneIsNewer := KindNamed("Node"), true
	switch written.(type) {
	case *corev1.Pod:
		kind = KindNamed("Pod")
	case *corev1.ConfigMap:
		kind, goneIsNewer = KindNamed("ConfigMap"), false
	}
	return w.await(ctx, kind, written, func(cached Object) bool {
		if cached == nil {
			return goneIsNewer
		}
		order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), written.GetResourceVersion())
		return err == nil && order >= 0
	})
}

// AwaitEviction returns once the Watcher shows the pod ending, or gone.
func (w *Watcher) AwaitEviction(ctx context.Context, pod *corev1.Pod) error {
	return w.await(ctx, KindNamed("Pod"), pod, func(cached Object) bool {
		return cached == nil || cached.GetUID() != pod.UID || cached.GetDeletionTimestamp() != nil
	})
}

// await asks the mirror, which gets an event only after the informer's store has it.
func (w *Watcher) await(ctx context.Context, kind Kind, object Object, seen func(cached Object) bool) error {
	err := wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, 10*time.Second, true, func(context.Context) (bool, error) {
		return seen(w.mirror.Get(kind, cache.MetaObjectToName(object))), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the watch to show the change to %s: %w", object.GetName(), err)
	}
	return nil
}

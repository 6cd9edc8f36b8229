package steering

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// unbound selects the pods that have no node, which are few even in a large cluster.
const unbound = "spec.nodeName="

// watchGated delivers each version of each pod that has the gate, until ctx ends.
func watchGated(ctx context.Context, client kubernetes.Interface, namespace string) <-chan *corev1.Pod {
	gated := make(chan *corev1.Pod)
	deliver := func(object any) {
		if pod, ok := object.(*corev1.Pod); ok && marks.IsGatedBy(pod, namespace) {
			select {
			case gated <- pod:
			case <-ctx.Done():
			}
		}
	}
	pods := client.CoreV1().Pods(metav1.NamespaceAll)
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = unbound
			return pods.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = unbound
			return pods.Watch(ctx, options)
		},
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.ToListWatcherWithWatchListSemantics(source, client),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: deliver, UpdateFunc: func(_, object any) { deliver(object) }},
	})
	go informer.RunWithContext(ctx)
	return gated
}

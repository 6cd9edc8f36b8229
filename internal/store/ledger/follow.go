package ledger

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Follow calls show for each entry of the log, oldest first, and then for each
// new or folded one. Once it has started, Follow rides out outages. It returns
// nil when ctx ends.
func (l Log[E]) Follow(ctx context.Context, client kubernetes.Interface, namespace string, show func(E) error) error {
	source := l.listWatch(client, namespace)
	// An informer would retry for ever, where a wrong address or a missing right should be told at once.
	if _, err := source.ListWithContext(ctx, metav1.ListOptions{}); err != nil {
		return fmt.Errorf("read %s: %w", l.Title, err)
	}
	f := &follower[E]{target: l, show: show}
	_, err := watchtools.UntilWithSync(ctx, cache.ToListWatcherWithWatchListSemantics(source, client), &corev1.ConfigMap{}, nil,
		func(event watch.Event) (bool, error) { return false, f.observe(event) })
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Being told to stop is how following ends.
	}
	return err
}

func (l Log[E]) listWatch(client kubernetes.Interface, namespace string) *cache.ListWatch {
	configMaps := client.CoreV1().ConfigMaps(namespace)
	onlyTheLog := fields.OneTermEqualSelector(metav1.ObjectNameField, l.ConfigMap).String()
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = onlyTheLog
			return configMaps.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = onlyTheLog
			return configMaps.Watch(ctx, options)
		},
	}
}

// follower remembers how far it has read in which log.
type follower[E any] struct {
	target Log[E]
	show   func(E) error
	logID  string
	shown  uint64
}

func (f *follower[E]) observe(event watch.Event) error {
	configMap, ok := event.Object.(*corev1.ConfigMap)
	if !ok || configMap.Name != f.target.ConfigMap {
		return nil
	}
	c, err := f.target.decode(configMap)
	if err != nil {
		return err
	}
	if c.ID != f.logID {
		f.logID, f.shown = c.ID, 0
	}
	for _, entry := range f.target.since(c.Records, f.shown) {
		if err := f.show(entry); err != nil {
			return err
		}
	}
	f.shown = max(f.shown, c.Last)
	return nil
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

const byNode = "node"

// Watcher keeps a live cluster in memory.
type Watcher struct {
	client  kubernetes.Interface
	factory informers.SharedInformerFactory

	nodes, pods cache.SharedIndexInformer
	// configMaps has an informer for each name, so that Ebb needs no right to read any other.
	configMaps map[string]cache.SharedIndexInformer
	optional   optionalSources
	mirror     *Mirror
	synced     chan struct{}

	changed    chan struct{}
	generation atomic.Uint64
	namespaces corelisters.NamespaceLister
}

// NewWatcher returns a Watcher for the cluster, for Ebb's ConfigMaps in its
// namespace, and for the autoscaler's status in the autoscaler's.
func NewWatcher(client kubernetes.Interface, namespace, autoscalerNamespace string) (*Watcher, error) {
	w := &Watcher{
		client:     client,
		factory:    informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(newSharedParts().trim)),
		configMaps: map[string]cache.SharedIndexInformer{},
		mirror:     NewMirror(New(Objects{})),
		synced:     make(chan struct{}),
		changed:    make(chan struct{}, 1),
	}
	w.nodes, w.pods = w.factory.Core().V1().Nodes().Informer(), w.factory.Core().V1().Pods().Informer()
	w.namespaces = w.factory.Core().V1().Namespaces().Lister()
	errs := []error{w.countChanges(w.nodes), w.pods.AddIndexers(cache.Indexers{byNode: nodeOfPod})}
	for _, name := range OwnConfigMaps {
		in := namespace
		if name == AutoscalerStatusConfigMap {
			in = autoscalerNamespace
		}
		w.configMaps[name] = coreinformers.NewFilteredConfigMapInformer(client, in, 0, nil, func(options *metav1.ListOptions) {
			options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
		})
		errs = append(errs, w.countChanges(w.configMaps[name]))
	}
	return w, errors.Join(errs...)
}

func nodeOfPod(object any) ([]string, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return nil, fmt.Errorf("indexing a %T as a pod", object)
	}
	return []string{pod.Spec.NodeName}, nil
}

// countChanges has a handler of its own, so that the autoscaler's answers never wait for the mirror.
func (w *Watcher) countChanges(informer cache.SharedIndexInformer) error {
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { w.generation.Add(1) },
		UpdateFunc: func(_, _ any) { w.generation.Add(1) },
		DeleteFunc: func(any) { w.generation.Add(1) },
	})
	return err
}

// follow passes an informer's events to the mirror, and calls then after each.
func (w *Watcher) follow(kind Kind, informer cache.SharedIndexInformer, then func()) (cache.InformerSynced, error) {
	put := func(object any) {
		w.mirror.Put(kind, object.(Object))
		then()
	}
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    put,
		UpdateFunc: func(_, object any) { put(object) },
		DeleteFunc: func(object any) {
			name, err := cache.DeletionHandlingObjectToName(object)
			utilruntime.Must(err) // The informer has stored the object under that name.
			w.mirror.Delete(kind, name)
			then()
		},
	})
	if err != nil {
		return nil, fmt.Errorf("watching %s: %w", kind.Resource, err)
	}
	return handler.HasSynced, nil
}

func (w *Watcher) signalChange() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *Watcher) informersOf(kind Kind) ([]cache.SharedIndexInformer, error) {
	if kind.Kind == "ConfigMap" {
		return slices.Collect(maps.Values(w.configMaps)), nil
	}
	generic, err := w.factory.ForResource(kind.GroupVersionResource())
	if err != nil {
		return nil, fmt.Errorf("watching %s: %w", kind.Resource, err)
	}
	return []cache.SharedIndexInformer{generic.Informer()}, nil
}

// Run watches until ctx ends. It outlasts any outage of the API server.
func (w *Watcher) Run(ctx context.Context) error {
	w.factory.StartWithContext(ctx)
	for _, informer := range w.configMaps {
		go informer.RunWithContext(ctx)
	}
	var synced []cache.InformerSynced
	served := w.servedOptionalResources(ctx)
	for _, kind := range Kinds {
		if kind.isOptional() && !slices.Contains(served, kind.Resource) {
			continue
		}
		informers, err := w.informersOf(kind)
		if err != nil {
			return err
		}
		for _, informer := range informers {
			hasSynced, err := w.follow(kind, informer, w.signalChange)
			if informer.IsStopped() {
				return nil // It takes no handler any more, because ctx has ended.
			}
			if err != nil {
				return err
			}
			synced = append(synced, hasSynced)
		}
	}
	if err := w.followOptionalKinds(ctx); err != nil {
		return err
	}
	w.factory.StartWithContext(ctx)
	if cache.WaitForCacheSync(ctx.Done(), append(synced, w.optional.areSettled)...) {
		close(w.synced)
	}
	<-ctx.Done()
	return nil
}

func (w *Watcher) servedOptionalResources(ctx context.Context) []string {
	var served []string
	ask := func(ctx context.Context) (bool, error) {
		list := &metav1.APIResourceList{}
		err := w.client.Discovery().RESTClient().Get().AbsPath("/apis", devices.Group, devices.Version).Do(ctx).Into(list)
		if err != nil && !apierrors.IsNotFound(err) {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot reach the API server, trying again")
			return false, nil
		}
		for _, resource := range list.APIResources {
			served = append(served, resource.Name)
		}
		return true, nil
	}
	if wait.PollUntilContextCancel(ctx, 2*time.Second, true, ask) != nil {
		return nil
	}
	return served
}

// Synced is closed once every kind has been read.
func (w *Watcher) Synced() <-chan struct{} { return w.synced }

// Changed receives after any change. It is for one reader.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Generation rises whenever a node or one of Ebb's ConfigMaps changes.
func (w *Watcher) Generation() uint64 { return w.generation.Load() }

// Snapshot returns the cluster as it is known now. Call it only once synced.
func (w *Watcher) Snapshot() *Cluster {
	// Asked first, so that a kind which counts as read is whole in the snapshot.
	custom := w.optional.state()
	snapshot := *w.mirror.Cluster()
	snapshot.VPAs, snapshot.NodePools, snapshot.Unread = custom.VPAs, custom.NodePools, custom.Unread
	return &snapshot
}

// Nodes returns the nodes that are known so far.
func (w *Watcher) Nodes() []*corev1.Node { return typed[*corev1.Node](w.nodes.GetStore().List()) }

// PodsOn returns a node's pods that are known so far.
func (w *Watcher) PodsOn(node string) ([]*corev1.Pod, error) {
	pods, err := w.pods.GetIndexer().ByIndex(byNode, node)
	return typed[*corev1.Pod](pods), err
}

// Namespace returns nil for one that is not known so far.
func (w *Watcher) Namespace(name string) *corev1.Namespace {
	namespace, _ := w.namespaces.Get(name)
	return namespace
}

// ConfigMap returns one of Ebb's ConfigMaps. Nil means that it does not exist only if known is true.
func (w *Watcher) ConfigMap(name string) (configMap *corev1.ConfigMap, known bool) {
	informer := w.configMaps[name]
	known = informer.HasSynced()
	if found := typed[*corev1.ConfigMap](informer.GetStore().List()); len(found) > 0 {
		configMap = found[0]
	}
	return configMap, known
}

// FollowConfigMap has see called with each version of one of Ebb's ConfigMaps, however short its life.
func (w *Watcher) FollowConfigMap(name string, see func(*corev1.ConfigMap)) error {
	_, err := w.configMaps[name].AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { see(object.(*corev1.ConfigMap)) },
		UpdateFunc: func(_, object any) { see(object.(*corev1.ConfigMap)) },
	})
	return err
}

func typed[T Object](items []any) []T {
	objects := make([]T, 0, len(items))
	for _, item := range items {
		if object, ok := item.(T); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

package clone

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const parallelWrites = 8

// loadOrder puts each kind after those that it refers to or that admit it.
// Quotas come last, because a new one refuses everything until it has a status.
var loadOrder = []string{
	"Namespace", "PriorityClass", "ConfigMap", "StorageClass", "CSIDriver", "CSIStorageCapacity",
	"Node", "CSINode", "PersistentVolumeClaim", "PersistentVolume",
	"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController",
	"Pod", "PodDisruptionBudget", "ResourceQuota",
}

// identity names an object across clusters, where its UID cannot.
type identity struct{ kind, namespace, name string }

type loader struct {
	rig    *rig.Rig
	client dynamic.Interface
	// uids holds the new UID of each object of the kinds already loaded.
	uids map[identity]types.UID
}

func (l *loader) load(ctx context.Context, objects *cluster.Objects) error {
	for _, class := range runtimeClassesOf(objects) {
		if err := l.createRuntimeClass(ctx, class); err != nil {
			return err
		}
	}
	kinds := map[string]cluster.Kind{}
	for _, kind := range cluster.Kinds {
		kinds[kind.Kind] = kind
	}
	for _, name := range loadOrder {
		if err := l.loadKind(ctx, kinds[name], kinds[name].Items(objects)); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) createRuntimeClass(ctx context.Context, class *nodev1.RuntimeClass) error {
	if _, err := l.rig.Client.NodeV1().RuntimeClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("loading RuntimeClass %s: %w", class.Name, err)
	}
	return nil
}

func (l *loader) loadKind(ctx context.Context, kind cluster.Kind, items []cluster.Object) error {
	uids := make([]types.UID, len(items))
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(parallelWrites)
	for i, item := range items {
		writes.Go(func() error {
			l.relink(item)
			created, err := l.create(ctx, kind, item)
			switch {
			case err == nil:
				uids[i] = created.GetUID()
			case !apierrors.IsAlreadyExists(err): // The built-in namespaces and priority classes do.
				return fmt.Errorf("loading %s %s: %w", kind.Kind, cluster.NameOf(item), err)
			}
			return nil
		})
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	for i, item := range items {
		l.uids[identity{kind.Kind, item.GetNamespace(), item.GetName()}] = uids[i]
	}
	return nil
}

func (l *loader) create(ctx context.Context, kind cluster.Kind, item cluster.Object) (metav1.Object, error) {
	switch item := item.(type) {
	case *corev1.Node:
		return l.rig.AddNode(ctx, item)
	case *corev1.Pod: // By far the most numerous, and the typed client is faster.
		return l.rig.Client.CoreV1().Pods(item.Namespace).Create(ctx, item, metav1.CreateOptions{})
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(item)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(kind.GroupVersionKind)
	return l.client.Resource(kind.GroupVersionResource()).Namespace(item.GetNamespace()).Create(ctx, object, metav1.CreateOptions{})
}

// relink points an object's references at the UIDs that their targets have now.
func (l *loader) relink(item cluster.Object) {
	owners := item.GetOwnerReferences()
	for i, owner := range owners {
		owners[i].UID = l.uidOf(owner.Kind, item.GetNamespace(), owner.Name)
	}
	if volume, ok := item.(*corev1.PersistentVolume); ok && volume.Spec.ClaimRef != nil {
		claim := volume.Spec.ClaimRef
		claim.UID = l.uidOf("PersistentVolumeClaim", claim.Namespace, claim.Name)
	}
}

// uidOf makes up a UID for an object that is not loaded, as a reference needs one.
func (l *loader) uidOf(kind, namespace, name string) types.UID {
	for _, scope := range []string{namespace, metav1.NamespaceNone} {
		if uid := l.uids[identity{kind, scope, name}]; uid != "" {
			return uid
		}
	}
	return types.UID("absent-" + name)
}

// Package guarded keeps an action from landing on a cluster that its decision did not see.
package guarded

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Cache is where views come from. Waiting for it keeps a view from lagging behind Ebb's own writes.
type Cache interface {
	AwaitWrite(ctx context.Context, written cluster.Object) error
	AwaitEviction(ctx context.Context, pod *corev1.Pod) error
}

// Uncached stands for a cache where every view is read from the API server afresh.
type Uncached struct{}

// AwaitWrite has nothing to wait for.
func (Uncached) AwaitWrite(context.Context, cluster.Object) error { return nil }

// AwaitEviction has nothing to wait for.
func (Uncached) AwaitEviction(context.Context, *corev1.Pod) error { return nil }

// Client is what every part of acting works with.
type Client struct {
	Kubernetes kubernetes.Interface
	Cache      Cache
	Store      state.Store
	Journal    journal.Sink
}

var patchOptions = metav1.PatchOptions{FieldManager: "ebb"}

// mergePatch returns a merge patch that the API server refuses if the object
// has changed since it was read. A decision never lands on a state that it did not see.
func mergePatch(before, after cluster.Object) ([]byte, error) {
	before.SetResourceVersion("") // This puts the version in the difference.
	from, fromErr := json.Marshal(before)
	to, toErr := json.Marshal(after)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

// PatchNode changes a node, unless what a decision reads of it has changed since it was read.
// It returns the node as stored, once a new view would show it.
func (c *Client) PatchNode(ctx context.Context, node *corev1.Node, edit func(*corev1.Node)) (*corev1.Node, error) {
	return patch(ctx, c.Cache, c.Kubernetes.CoreV1().Nodes(), node, nodesAgree, func(n *corev1.Node) error {
		edit(n)
		return nil
	})
}

// PatchPod is the same for a pod's metadata.
func (c *Client) PatchPod(ctx context.Context, pod *corev1.Pod, edit func(*corev1.Pod) error) (*corev1.Pod, error) {
	return patch(ctx, c.Cache, listedPods{c.Kubernetes.CoreV1().Pods(pod.Namespace)}, pod, podsAgree, edit)
}

// listedPods reads a pod by a list, since Ebb has no right to get one.
type listedPods struct{ typedcorev1.PodInterface }

func (p listedPods) Get(ctx context.Context, name string, _ metav1.GetOptions) (*corev1.Pod, error) {
	found, err := p.List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()})
	if err != nil {
		return nil, err
	}
	if len(found.Items) == 0 {
		return nil, apierrors.NewNotFound(corev1.Resource("pods"), name)
	}
	return &found.Items[0], nil
}

// patchTries lets a write in between those of a controller that changes the object many times a second.
const patchTries = 5

type patchable[T any] interface {
	cluster.Object
	DeepCopy() T
}

type patcher[T any] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (T, error)
	Patch(ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (T, error)
}

func patch[T patchable[T]](ctx context.Context, cache Cache, objects patcher[T], seen T, agree func(seen, live T) bool, edit func(T) error) (none T, _ error) {
	for try, current := 1, seen; ; try++ {
		edited := current.DeepCopy()
		if err := edit(edited); err != nil {
			return none, err
		}
		difference, err := mergePatch(current.DeepCopy(), edited)
		if err != nil {
			return none, err
		}
		written, err := objects.Patch(ctx, seen.GetName(), types.MergePatchType, difference, patchOptions)
		if err == nil {
			return written, cache.AwaitWrite(ctx, written)
		}
		if !apierrors.IsConflict(err) || try == patchTries {
			return none, err
		}
		live, readErr := objects.Get(ctx, seen.GetName(), metav1.GetOptions{})
		if readErr != nil || !agree(seen, live) {
			return none, err
		}
		current = live
	}
}

// UpdateState changes the stored state, and waits until a new view would show it.
func (c *Client) UpdateState(ctx context.Context, edit func(*state.State)) error {
	written, err := c.Store.Update(ctx, edit)
	if err != nil {
		return err
	}
	return c.Cache.AwaitWrite(ctx, written)
}

// WasRefused is true of a write that is known not to have happened. After a timeout or a server's error, it may have.
func WasRefused(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code >= http.StatusBadRequest && status.Status().Code < http.StatusInternalServerError
}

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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Cache is where views come from. Waiting for it keeps a view from lagging behind Ebb's own writes.
type Cache interface {
	AwaitWrite(ctx context.Context, written cluster.Object) error
	AwaitEviction(ctx context.Context, pod *corev1.Pod) error
}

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

// PatchNode changes a node, unless it has changed since it was read.
// It returns the node as stored, once a new view would show it.
func (c *Client) PatchNode(ctx context.Context, node *corev1.Node, edit func(*corev1.Node)) (*corev1.Node, error) {
	edited := node.DeepCopy()
	edit(edited)
	patch, err := mergePatch(node.DeepCopy(), edited)
	if err != nil {
		return nil, err
	}
	written, err := c.Kubernetes.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, patchOptions)
	if err != nil {
		return nil, err
	}
	return written, c.Cache.AwaitWrite(ctx, written)
}

// PatchPod changes a pod's metadata, unless the pod has changed since it was read.
// It returns the pod as stored, once a new view would show it.
func (c *Client) PatchPod(ctx context.Context, pod *corev1.Pod, edit func(*corev1.Pod) error) (*corev1.Pod, error) {
	edited := pod.DeepCopy()
	if err := edit(edited); err != nil {
		return nil, err
	}
	patch, err := mergePatch(pod.DeepCopy(), edited)
	if err != nil {
		return nil, err
	}
	written, err := c.Kubernetes.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, patchOptions)
	if err != nil {
		return nil, err
	}
	return written, c.Cache.AwaitWrite(ctx, written)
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

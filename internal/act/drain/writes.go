package drain

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

var patchOptions = metav1.PatchOptions{FieldManager: "ebb"}

// guardedPatch returns a merge patch that the API server refuses if the object
// has changed since it was read. A decision never lands on a state that it did not see.
func guardedPatch(before, after cluster.Object) ([]byte, error) {
	before.SetResourceVersion("") // This puts the version in the difference.
	from, fromErr := json.Marshal(before)
	to, toErr := json.Marshal(after)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

func (d *Drainer) patchNode(ctx context.Context, node *corev1.Node, edit func(*corev1.Node)) error {
	edited := node.DeepCopy()
	edit(edited)
	patch, err := guardedPatch(node.DeepCopy(), edited)
	if err != nil {
		return err
	}
	written, err := d.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, patchOptions)
	if err != nil {
		return err
	}
	return d.Cache.AwaitWrite(ctx, written)
}

// PatchPod changes a pod's metadata, unless the pod has changed since it was read.
// It returns the pod as stored, once a new view would show it.
func (d *Drainer) PatchPod(ctx context.Context, pod *corev1.Pod, edit func(*corev1.Pod) error) (*corev1.Pod, error) {
	edited := pod.DeepCopy()
	if err := edit(edited); err != nil {
		return nil, err
	}
	patch, err := guardedPatch(pod.DeepCopy(), edited)
	if err != nil {
		return nil, err
	}
	written, err := d.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, patchOptions)
	if err != nil {
		return nil, err
	}
	return written, d.Cache.AwaitWrite(ctx, written)
}

// EvictFunc makes one call to the Eviction API.
type EvictFunc func(context.Context, *policyv1.Eviction) error

// EvictWith returns an EvictFunc that tries once. The typed client would repeat
// a 429 by itself, long after the fit was checked.
func EvictWith(client kubernetes.Interface) EvictFunc {
	return func(ctx context.Context, eviction *policyv1.Eviction) error {
		return client.CoreV1().RESTClient().Post().
			Namespace(eviction.Namespace).Resource("pods").Name(eviction.Name).SubResource("eviction").
			MaxRetries(0).Body(eviction).Do(ctx).Error()
	}
}

// EvictionOf asks for this very pod, and never for a successor of the same name.
func EvictionOf(pod *corev1.Pod) *policyv1.Eviction {
	return &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
}

// UpdateState changes the stored state, and waits until a new view would show it.
func (d *Drainer) UpdateState(ctx context.Context, edit func(*state.State)) error {
	written, err := d.Store.Update(ctx, edit)
	if err != nil {
		return err
	}
	return d.Cache.AwaitWrite(ctx, written)
}

// wasRefused is true of a write that is known not to have happened. After a timeout or a server's error, it may have.
func wasRefused(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code >= http.StatusBadRequest && status.Status().Code < http.StatusInternalServerError
}

package resize

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// resizeInPlace records the pod's old size and its new one, and then asks for it.
func (p pass) resizeInPlace(ctx context.Context, next resize) error {
	next.record.Asked = resourcesOf(next.inPlace)
	next.remember()
	pod, err := p.saveRecord(ctx, next.pod, next.record)
	if err != nil {
		return err
	}
	p.room.spend(pod.Spec.NodeName, growth(pod, next.inPlace))
	switch err := p.patchSize(ctx, pod, next.inPlace); {
	case isImpossible(err):
		_, err = p.noteRefusal(ctx, next.outdated, pod, fmt.Sprintf("the API server has refused (%v)", err))
		return err
	case err != nil:
		return err
	}
	message := "Resized in place: "
	switch {
	case next.isUrgent():
		message = "Resized in place after an OOM kill: "
	case next.fitted.TakesBack():
		message = "Resized in place, since a cut may have left it short of CPU: "
	}
	p.record(next.outdated, ebbv1.EventResized, message+next.describe(next.inPlace)+".")
	return nil
}

// isImpossible tells a pod or a server that cannot do it from a passing failure,
// and from a missing right or a full quota. Only the first is worth a restart.
func isImpossible(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsInvalid(err) ||
		apierrors.HasStatusCause(err, "NodeCapacity") || apierrors.HasStatusCause(err, "UnsupportedPlatform")
}

// withdraw puts the spec back to what the pod runs with. Left as it is, the
// resize would block later ones, and could keep room that the pod never gets.
func (p pass) withdraw(ctx context.Context, m outdated) (err error) {
	pod := m.pod
	if last := m.record.Refusal; last == nil || last.Cause != m.stuck || p.view.Now.Sub(last.At) >= urgentRefusalMemory {
		if pod, err = p.noteRefusal(ctx, m, pod, m.stuck); err != nil {
			return err
		}
	}
	running := asRunning(pod)
	if err := p.patchSize(ctx, pod, running); err != nil {
		return err
	}
	p.record(m, ebbv1.EventUndone, "The resize is taken back: "+m.describe(running)+".")
	return nil
}

// noteRefusal fails with NotFound if that answer meant the pod, and not the resize subresource.
func (p pass) noteRefusal(ctx context.Context, m outdated, pod *corev1.Pod, cause string) (*corev1.Pod, error) {
	m.record.Refusal = &marks.Refusal{At: p.view.Now, Cause: cause}
	pod, err := p.saveRecord(ctx, pod, m.record)
	if err == nil {
		p.record(m, ebbv1.EventResizeRefused, "It cannot be resized in place: "+cause+".")
	}
	return pod, err
}

func (p pass) saveRecord(ctx context.Context, pod *corev1.Pod, record *marks.Sized) (*corev1.Pod, error) {
	return p.client.PatchPod(ctx, pod, func(edited *corev1.Pod) error {
		record.Save(edited)
		return nil
	})
}

// patchSize gives a pod the other's resources, unless it has changed since it was read.
func (p pass) patchSize(ctx context.Context, pod, sized *corev1.Pod) error {
	from, fromErr := json.Marshal(corev1.Pod{Spec: pod.Spec})
	to, toErr := json.Marshal(corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: pod.ResourceVersion}, Spec: sized.Spec})
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	patch, err := strategicpatch.CreateTwoWayMergePatch(from, to, corev1.Pod{})
	if err != nil {
		return err
	}
	written, err := p.client.Kubernetes.CoreV1().Pods(pod.Namespace).
		Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: "ebb"}, "resize")
	if err != nil {
		return err
	}
	return p.client.Cache.AwaitWrite(ctx, written)
}

package steering

import (
	"context"
	"encoding/json"
	"fmt"
	"path"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Nominate has the scheduler try a node first, or with "" takes that back. It
// fails if the pod has changed since it was read, and so perhaps been bound.
func Nominate(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, node string) (*corev1.Pod, error) {
	written, err := patch(ctx, client, pod, "status", map[string]any{"nominatedNodeName": node}, "status")
	if err != nil {
		return nil, fmt.Errorf("setting the nominated node of pod %s to %q: %w", cluster.NameOf(pod), node, err)
	}
	return written, nil
}

// Ungate takes off the gate of the Ebb in a namespace. It fails if the pod has changed since it was read.
func Ungate(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, namespace string) error {
	ungated := pod.DeepCopy()
	marks.UngatePod(ungated, namespace)
	_, err := patch(ctx, client, pod, "spec", map[string]any{"schedulingGates": ungated.Spec.SchedulingGates})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("taking the gate off pod %s: %w", cluster.NameOf(pod), err)
	}
	return nil
}

func patch(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, part string, fields map[string]any, subresource ...string) (*corev1.Pod, error) {
	body, err := json.Marshal(map[string]any{"metadata": map[string]string{"resourceVersion": pod.ResourceVersion}, part: fields})
	if err != nil {
		return nil, err
	}
	return client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: "ebb"}, subresource...)
}

// CheckAccess fails unless this process may make both writes in every namespace.
// A gate must never go on that could not come off.
func (s *Steerer) CheckAccess(ctx context.Context) error {
	for _, subresource := range []string{"", "status"} {
		review, err := s.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "patch", Resource: "pods", Subresource: subresource},
			},
		}, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("asking what Ebb may do: %w", err)
		}
		if !review.Status.Allowed {
			return fmt.Errorf("the right to patch %s is missing", path.Join("pods", subresource))
		}
	}
	return nil
}

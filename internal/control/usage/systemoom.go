package usage

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// ReadSystemOOMs returns the Events in which kubelets say that their node ran out of memory.
func ReadSystemOOMs(ctx context.Context, client kubernetes.Interface) ([]corev1.Event, error) {
	// A node has no namespace, so its Events are in the default one.
	list, err := client.CoreV1().Events(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{FieldSelector: "reason=SystemOOM,involvedObject.kind=Node"})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

package move

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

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

// evictPod asks for this very pod, and never for a successor of the same name.
func (m *Mover) evictPod(ctx context.Context, v *decide.View, pod *corev1.Pod, message string) (bool, error) {
	m.retryAt[pod.UID] = v.Now.Add(evictionRetry)
	err := m.evict(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	})
	switch {
	case apierrors.IsTooManyRequests(err) || apierrors.IsNotFound(err):
		return false, &Setback{EvictionRefused, fmt.Sprintf("The eviction of pod %s was refused: %v", cluster.NameOf(pod), err), err}
	case guarded.WasRefused(err):
		return false, fmt.Errorf("evicting pod %s: %w", cluster.NameOf(pod), err)
	case err != nil:
		return false, fmt.Errorf("evicting pod %s, though %w: %w", cluster.NameOf(pod), ErrInDoubt, err)
	}
	m.record(v, ebbv1.EventEvicted, pod, message)
	return true, m.Cache.AwaitEviction(ctx, pod)
}

package kit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ebb-autoscaler/ebb/pools"
)

// MarkDenial wraps an API server's Forbidden, whose text names the missing
// permission, in [pools.ErrDenied].
func MarkDenial(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w: %w", pools.ErrDenied, err)
	}
	return err
}

// SetTaint appends a taint in place of any with the same key and effect.
func SetTaint(taints []corev1.Taint, taint corev1.Taint) []corev1.Taint {
	return append(slices.DeleteFunc(taints, func(old corev1.Taint) bool { return old.MatchTaint(&taint) }), taint)
}

package act

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Keep opens a claimed node to pods. The Ebb in the namespace then undoes the rest of its claim, and backs off.
func Keep(ctx context.Context, client kubernetes.Interface, namespace, name string, now time.Time) error {
	nodes := client.CoreV1().Nodes()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit := marks.SalvageClaim(node).Undo
		switch claim, err := marks.OwnClaimOf(node, namespace); {
		case !marks.IsClaimed(node):
			return errors.New("it is not claimed. To keep Ebb off it, label it ebb.dev/removal-disabled=true")
		case marks.IsBeingDeleted(node) || claim != nil && claim.IsDeleting(now):
			return errors.New("its deletion has begun")
		case claim != nil:
			edit = claim.Open
		case !errors.Is(err, marks.ErrClaimLost):
			return err
		}
		_, err = (&guarded.Client{Kubernetes: client, Cache: guarded.Uncached{}}).PatchNode(ctx, node, edit)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot keep node %s: %w", name, err)
	}
	return nil
}

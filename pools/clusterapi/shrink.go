package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// reduction is a lower replica count, with the Machines that must go for it.
type reduction struct {
	replicas int
	doomed   []*machine
}

// decider returns what is left to do to a group, or nil if nothing is. It runs
// again after a conflict, and is then told the count that was asked for, if one was.
type decider func(g *group, asked *int) (*reduction, error)

// shrink carries out a reduction. If that fails for certain, it takes the marks off again.
func (b *Backend) shrink(ctx context.Context, id pools.ID, decide decider) error {
	defer b.writing.Lock(id)()
	var asked *int
	var marked, inDoubt bool
	err := retry.RetryOnConflict(conflictRetries, func() error {
		g, err := b.readGroupAndMachines(ctx, id)
		if err != nil {
			return err
		}
		r, err := decide(g, asked)
		if err != nil || r == nil {
			return err
		}
		marked = marked || len(r.doomed) > 0
		if err := b.markOnly(ctx, g, r); err != nil {
			return err
		}
		asked = &r.replicas
		err = b.api.scale(ctx, g.scalable, r.replicas)
		inDoubt = !wasRefused(err)
		return err
	})
	// A request in doubt may yet arrive. Without the marks it would remove any Machine.
	if err == nil || !marked || inDoubt {
		return err
	}
	if undoErr := b.unmarkAbandoned(ctx, id); undoErr != nil {
		// Only the text: the caller acts on the kind of the first failure.
		return fmt.Errorf("%w; marks may remain: %s", err, undoErr.Error())
	}
	return err
}

// markOnly marks the doomed Machines, and takes off the marks of deletions that
// were given up, which would compete with them.
func (b *Backend) markOnly(ctx context.Context, g *group, r *reduction) error {
	if len(r.doomed) == 0 {
		return nil
	}
	for _, m := range r.doomed {
		if err := b.mark(ctx, m, intent{Replicas: r.replicas, Generation: g.Generation}); err != nil {
			return err
		}
	}
	return b.unmark(ctx, slices.DeleteFunc(g.abandoned(), func(m *machine) bool { return slices.Contains(r.doomed, m) }))
}

func (b *Backend) unmarkAbandoned(ctx context.Context, id pools.ID) error {
	return retry.RetryOnConflict(conflictRetries, func() error {
		g, err := b.readGroupAndMachines(ctx, id)
		if err != nil {
			return err
		}
		return b.unmark(ctx, g.abandoned())
	})
}

// wasRefused reports whether the API server said that it did not carry out a request.
func wasRefused(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && kit.WasRefused(int(status.ErrStatus.Code))
}

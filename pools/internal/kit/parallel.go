package kit

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/ebb-autoscaler/ebb/pools/internal/panics"
)

// Parallelism is how many calls [Each] and [Repeat] make at a time.
const Parallelism = 8

// Each calls do for every item, and returns each one's error or panic.
func Each[T any](ctx context.Context, items []T, do func(int, T) error) []error {
	errs := make([]error, len(items))
	_ = Repeat(ctx, len(items), func(_ context.Context, i int) error { // Failures go to errs, and stop no other item.
		errs[i] = panics.Catch(ctx, func() error { return do(i, items[i]) })
		return nil
	})
	return errs
}

// Repeat calls do count times. The first error or panic cancels the rest, and is returned.
func Repeat(ctx context.Context, count int, do func(context.Context, int) error) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(Parallelism)
	for i := range count {
		calls.Go(func() error { return panics.Catch(ctx, func() error { return do(ctx, i) }) })
	}
	return calls.Wait()
}

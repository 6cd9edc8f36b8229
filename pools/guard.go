package pools

import (
	"context"
	"fmt"
	"time"

	"github.com/ebb-autoscaler/ebb/pools/internal/panics"
)

// guard calls a back end so that it can neither crash the process nor keep the
// caller past the timeout, even if it ignores its context.
func guard[T any](ctx context.Context, timeout time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var value T
	done := spawn(ctx, func() (err error) {
		value, err = call(ctx)
		return err
	})
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var none T
		return none, fmt.Errorf("no answer from the back end: %w", ctx.Err())
	}
}

// spawn starts every goroutine of the cache. The channel gets its error or panic, and need not be read.
func spawn(ctx context.Context, run func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- panics.Catch(ctx, run) }()
	return done
}

// semaphore is a lock, or as many as its capacity, whose waiters can give up.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s semaphore) release() {
	<-s
}

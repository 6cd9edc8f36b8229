package rig

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	pollInterval = 200 * time.Millisecond
	// defaultWaitLimit is far above any healthy wait, so that only a fault reaches it.
	defaultWaitLimit = 3 * time.Minute
)

// Condition returns nil when it holds, and otherwise says what it found.
type Condition func(context.Context) error

// SetWaitLimit replaces the three minutes of [Rig.WaitFor]. No wait may be under way.
func (r *Rig) SetWaitLimit(limit time.Duration) { r.waitLimit = limit }

// WaitFor polls until the condition holds. It gives up when ctx ends, after
// three minutes, or as soon as one of the rig's processes crashes.
func (r *Rig) WaitFor(ctx context.Context, what string, condition Condition) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.waitLimit, defaultWaitLimit))
	defer cancel()
	var found error
	for {
		err := condition(ctx)
		if err == nil {
			return nil
		}
		// A check cut short by ctx says less than the one before it.
		if found == nil || ctx.Err() == nil {
			found = err
		}
		if err := r.Crashes(); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w; last found: %w", what, context.Cause(ctx), found)
		case <-time.After(pollInterval):
		}
	}
}

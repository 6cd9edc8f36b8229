// Package panics keeps a bug in a back end or the cache from ending the process.
package panics

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/go-logr/logr"
)

// Catch makes a call, and returns its panic as an error after logging the stack.
// It does not reach into a goroutine that the call starts.
func Catch(ctx context.Context, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			logr.FromContextOrDiscard(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	return call()
}

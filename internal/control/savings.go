package control

import (
	"context"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/savings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// accountRetry is the pause after the account could not be read or written.
const accountRetry = 10 * time.Second

// accountant keeps the account of savings. Nothing waits for that, so a failure is a problem in the status and fails no pass.
type accountant struct {
	store state.Store
	// account is nil until it has been read.
	account *state.Savings
	problem error
	retryAt time.Time
}

// keep reports whether the account has changed.
func (a *accountant) keep(ctx context.Context, view *decide.View) (changed bool) {
	if view.Now.Before(a.retryAt) {
		return false
	}
	var latest *state.Savings
	switch {
	case a.account == nil:
		latest, a.problem = a.store.Savings(ctx)
	case savings.IsBehind(a.account, view):
		latest, a.problem = a.store.UpdateSavings(ctx, func(account *state.Savings) {
			// The ConfigMap has been deleted or emptied.
			if account.At.IsZero() {
				*account = a.account.Clone()
			}
			savings.Update(account, view)
		})
	default:
		return false
	}
	if a.problem != nil {
		a.retryAt = view.Now.Add(accountRetry)
		return false
	}
	a.account = latest
	return true
}

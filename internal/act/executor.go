// Package act carries actions out. Each call makes one change, after recording it in the
// cluster, so that after a kill at any moment another process can finish or undo the work.
package act

import (
	"context"
	"errors"
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/drain"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/act/launch"
	"github.com/ebb-autoscaler/ebb/internal/act/move"
	"github.com/ebb-autoscaler/ebb/internal/act/provision"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
)

// Config is what an Executor works with.
type Config struct {
	Client *guarded.Client
	Evict  move.EvictFunc
	// Backend may be nil if every pool is known only from the autoscaler's status.
	Backend provision.Backend
	// Webhook may be nil if no view counts on it.
	Webhook move.Webhook
	// InDrain may be nil. It returns the context for work on a node with a claim that can be read, whose spans are then part of that drain.
	InDrain func(context.Context, *decide.Node) context.Context
}

// Executor starts actions, and takes those in flight further. It is not safe for concurrent use.
type Executor struct {
	client   *guarded.Client
	inDrain  func(context.Context, *decide.Node) context.Context
	mover    *move.Mover
	pools    *provision.Pools
	drainer  *drain.Drainer
	launcher *launch.Launcher

	isBehind bool
}

// New returns an Executor.
func New(config Config) *Executor {
	e := &Executor{client: config.Client, inDrain: config.InDrain}
	if e.inDrain == nil {
		e.inDrain = func(ctx context.Context, _ *decide.Node) context.Context { return ctx }
	}
	e.mover, e.pools = move.New(e.client, config.Evict, config.Webhook), provision.NewPools(e.client, config.Backend)
	e.drainer, e.launcher = drain.New(e.client, e.mover, e.pools), launch.New(e.client, e.pools, e.pools.Karpenter)
	return e
}

// Start records an action in the cluster, which puts it in flight. The view is out of date then, even after an error.
func (e *Executor) Start(ctx context.Context, v *decide.View, action decide.Action) error {
	if action.By == ebbv1.Sizing {
		return e.restart(ctx, v, action)
	}
	if len(action.Launch) > 0 {
		return e.launcher.Start(ctx, v, action)
	}
	for _, node := range action.Remove {
		if err := e.drainer.Claim(ctx, v, action, node); err != nil {
			return err
		}
	}
	return nil
}

// maxChanges is how many drains go on from one view. It keeps their checks fresh, their tickets few, and an undo from waiting long.
const maxChanges = 32

// task makes at most one change, and reports whether it did.
type task func(context.Context, *decide.View) (changed bool, err error)

// Advance makes the next change that the actions in flight call for, or one for each of the oldest drains, and reports
// whether it made any. If it did, the view is out of date.
func (e *Executor) Advance(ctx context.Context, v *decide.View) (changed bool, err error) {
	e.drainer.Forget(v)
	pass := lifecycle.NewPass(v)
	advancing := func(n *decide.Node) task {
		return func(ctx context.Context, v *decide.View) (bool, error) {
			if n.Claim != nil {
				ctx = e.inDrain(ctx, n)
			}
			return e.drainer.Advance(ctx, v, pass, n)
		}
	}
	tasks := []task{e.mover.SettleTickets, e.drainer.GiveBack, e.mover.RestoreStrayPods, e.pools.AdjustShields}
	for _, n := range v.Claimed {
		if n.HasLostClaim() || n.Claim != nil && n.Claim.Step != ebbv1.Draining {
			tasks = append(tasks, advancing(n))
		}
	}
	for _, pool := range v.Pools {
		tasks = append(tasks, e.adjusting(pool))
	}

	// One task's failure must not keep another from, say, giving a node back.
	for _, task := range append(tasks, e.followRestart, e.launcher.Advance, e.pools.Karpenter.Release) {
		changed, taskErr := task(ctx, v)
		if err = errors.Join(err, taskErr); changed && taskErr == nil {
			return true, err
		}
	}
	// A node that drains always has something to do, so those come last.
	changes := 0
	for _, n := range v.InFlight.Drains {
		if changes == maxChanges {
			break
		}
		advanced, drainErr := advancing(n)(ctx, v)
		if err = errors.Join(err, drainErr); advanced && drainErr == nil {
			changes++
		}
	}
	e.isBehind = changes == maxChanges
	return changes > 0, err
}

// IsBehind reports whether the drains had more to do than one view may serve. Further drains would only wait.
func (e *Executor) IsBehind() bool { return e.isBehind }

// adjusting makes a change of minimum part of the drain that waits for it, if one does.
func (e *Executor) adjusting(pool *decide.Pool) task {
	return func(ctx context.Context, v *decide.View) (bool, error) {
		if i := slices.IndexFunc(pool.Members, func(n *decide.Node) bool { return n.Claim != nil && n.Claim.Step == ebbv1.HandingOver }); i >= 0 {
			ctx = e.inDrain(ctx, pool.Members[i])
		}
		return e.pools.AdjustMinimum(ctx, v, pool)
	}
}

// TurnPodsAway is [drain.Drainer.TurnPodsAway].
func (e *Executor) TurnPodsAway(ctx context.Context, v *decide.View, avoided drain.Avoided, justClaimed ...string) error {
	return e.drainer.TurnPodsAway(ctx, v, avoided, justClaimed...)
}

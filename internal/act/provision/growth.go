package provision

import (
	"context"
	"maps"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/act/launch"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/pools"
)

// Launch implements [launch.Provisioner].
func (p *Pools) Launch(ctx context.Context, _ *decide.View, machine state.Launch) error {
	if p.backend == nil {
		return pools.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	return p.backend.IncreaseSize(ctx, pools.ID(machine.Pool), 1)
}

// Failure implements [launch.Provisioner]. A view has all that the back end knows.
func (*Pools) Failure(context.Context, *decide.View, state.Launch) (string, error) { return "", nil }

// Withdraw implements [launch.Provisioner]. It takes nothing that has registered, unless that is the machine.
func (p *Pools) Withdraw(ctx context.Context, v *decide.View, machine state.Launch) error {
	if p.backend == nil {
		return launch.ErrNotNow
	}
	if machine.Node != "" {
		return p.DeleteMachine(ctx, v, v.Node(machine.Node))
	}
	ctx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	id, seen := pools.ID(machine.Pool), v.Pool(machine.Pool)
	if seen == nil {
		return nil
	}
	if err := pools.ErrorFor(id, p.backend.Refresh(ctx)); err != nil {
		return err
	}
	pool, err := p.backend.Pool(id)
	if err != nil {
		return err
	}
	machines := len(slices.DeleteFunc(slices.Clone(pool.Instances), func(i pools.Instance) bool { return i.State == pools.InstanceDeleting }))
	waited := v.Now.Sub(machine.AskedAt)
	switch coming := pool.TargetSize - len(seen.Nodes); {
	case pool.TargetSize != seen.TargetSize || machines != len(seen.Nodes)+len(seen.Unregistered):
		return launch.ErrNotNow // The next view has what has changed.
	case coming <= 0 && waited < lifecycle.RequestLag:
		return launch.ErrNotNow
	case coming <= 0:
		return nil
	case v.State.LastScaleUp.After(machine.AskedAt):
		return launch.ErrNotNow // What is on its way may be the autoscaler's.
	case pool.TargetSize > machines:
		return p.backend.DecreaseTargetSize(ctx, id, -1)
	}
	// A machine that is still starting may be about to take pods, and is drained once it has come.
	isOverdue := waited > v.Settings.Replacement.LaunchTimeout.Duration
	for _, providerID := range slices.Sorted(maps.Keys(seen.Unregistered)) {
		if seen.Unregistered[providerID] != "" || isOverdue {
			return p.backend.DeleteNodes(ctx, id, []pools.Node{{Name: providerID, ProviderID: providerID}})
		}
	}
	return launch.ErrNotNow
}

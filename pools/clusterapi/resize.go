package clusterapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// conflictRetries outlast a burst of status updates, each of which is a conflict.
var conflictRetries = wait.Backoff{Steps: 6, Duration: 5 * time.Millisecond, Factor: 2, Jitter: 0.5}

// IncreaseSize raises the replica count.
func (b *Backend) IncreaseSize(ctx context.Context, id pools.ID, delta int) error {
	defer b.writing.Lock(id)()
	var asked *int
	return retry.RetryOnConflict(conflictRetries, func() error {
		g, err := b.readGroup(ctx, id)
		if err != nil || g.hasReached(asked) {
			return err
		}
		if err := cmp.Or(g.refusal(g.resizeObstacle()), g.pool().CheckIncrease(delta)); err != nil {
			return err
		}
		asked = new(g.Spec.Replicas + delta)
		return b.api.scale(ctx, g.scalable, *asked)
	})
}

// hasReached reports whether a request that ended in a conflict was carried out
// all the same. The client repeats a request that timed out at the server, and
// the repeat conflicts with the original.
func (g *group) hasReached(asked *int) bool { return asked != nil && *asked == g.Spec.Replicas }

// DecreaseTargetSize withdraws replicas that have no Machine, and then Machines that have no node.
func (b *Backend) DecreaseTargetSize(ctx context.Context, id pools.ID, delta int) error {
	return b.shrink(ctx, id, func(g *group, asked *int) (*reduction, error) {
		if g.hasReached(asked) {
			return nil, nil
		}
		if err := cmp.Or(g.pool().CheckDecrease(delta), g.refusal(g.resizeObstacle())); err != nil {
			return nil, err
		}
		return g.withdraw(g.Spec.Replicas + delta)
	})
}

// withdraw names the Machines that go. Left to itself, the controller might take
// an unhealthy node that runs pods before a Machine that never started.
func (g *group) withdraw(replicas int) (*reduction, error) {
	counted := g.counted()
	excess := len(counted) + len(g.withoutMachines()) - replicas
	if excess <= 0 {
		return &reduction{replicas: replicas}, g.refusal(g.rolloutObstacle())
	}
	pending := slices.DeleteFunc(counted, (*machine).hasNode)
	if len(pending) < excess {
		return nil, fmt.Errorf("%w: a target of %d would take a node from pool %q", pools.ErrOutOfBounds, replicas, g.id)
	}
	// Those without a providerID come first: they are furthest from running.
	slices.SortStableFunc(pending, func(a, b *machine) int { return cmp.Compare(a.Spec.ProviderID, b.Spec.ProviderID) })
	doomed := pending[:excess]
	obstacle := cmp.Or(g.machinePoolObstacle(), g.rolloutObstacle(), g.foreignMarkObstacle(doomed))
	return &reduction{replicas: replicas, doomed: doomed}, g.refusal(obstacle)
}

// DeleteNodes marks the nodes' Machines and lowers the replica count by as many.
// It changes nothing if one of them is not in the group.
func (b *Backend) DeleteNodes(ctx context.Context, id pools.ID, nodes []pools.Node) error {
	return b.shrink(ctx, id, func(g *group, _ *int) (*reduction, error) {
		doomed, err := g.toDelete(nodes)
		if err != nil || len(doomed) == 0 {
			return nil, err
		}
		if err := g.refusal(g.deletionObstacle(doomed...)); err != nil {
			return nil, err
		}
		if spared := slices.DeleteFunc(slices.Clone(doomed), func(m *machine) bool { return !g.wasScaledFor(m) }); len(spared) > 0 {
			// Another Machine was deleted meanwhile, and took the place of this one.
			return nil, cmp.Or(b.unmark(ctx, spared),
				fmt.Errorf("pool %q has shrunk already, but by another Machine than %s, which stays", id, spared[0].Name))
		}
		replicas := g.Spec.Replicas - len(doomed)
		return &reduction{replicas: replicas, doomed: doomed}, kit.CheckShrink(id, g.Spec.Replicas, len(doomed), g.pool().MinSize)
	})
}

// toDelete returns, once each, the nodes' Machines that the replica count still stands for.
func (g *group) toDelete(nodes []pools.Node) ([]*machine, error) {
	if err := kit.CheckNamed(g.id, nodes); err != nil {
		return nil, err
	}
	unrepresented, counted := g.withoutMachines(), g.counted()
	if slices.ContainsFunc(nodes, func(node pools.Node) bool { return slices.Contains(unrepresented, node.ProviderID) }) {
		return nil, g.refusal(g.machinePoolObstacle())
	}
	// A Machine that is being deleted may still be counted, so its own state does not decide.
	named, err := kit.SelectLive(g.id, nodes, g.machines, func(m *machine) pools.Instance { return pools.Instance{ID: m.instanceID()} })
	return slices.DeleteFunc(named, func(m *machine) bool { return !slices.Contains(counted, m) }), err
}

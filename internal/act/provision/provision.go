// Package provision changes what supplies the machines: so that the nodes which Ebb has emptied can go, and no others,
// and so that cheaper ones come.
package provision

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/act/timers"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/pools"
)

const (
	// backendRetry is the pause before a back end is asked for the same thing again.
	backendRetry = 30 * time.Second
	// backendTimeout keeps a hung back end from holding up an undo for long.
	backendTimeout = 10 * time.Second
)

// Backend is the part of a [pools.Cache] that is needed here.
type Backend interface {
	Refresh(ctx context.Context) error
	Pool(id pools.ID) (pools.Pool, error)
	// SetMinimum refreshes once the change is accepted.
	SetMinimum(ctx context.Context, id pools.ID, size int) error
	IncreaseSize(ctx context.Context, id pools.ID, delta int) error
	DecreaseTargetSize(ctx context.Context, id pools.ID, delta int) error
	DeleteNodes(ctx context.Context, id pools.ID, nodes []pools.Node) error
}

// Pools is the provisioner for the autoscaler's pools. A node leaves one by being handed over, once the
// minimum has given way. Only from a fixed-size pool does Ebb withdraw the machine itself.
// It is not safe for concurrent use.
type Pools struct {
	*guarded.Client
	backend Backend
	// Karpenter has the machines of NodePools.
	Karpenter *Karpenter
	asked     timers.Set[request]
	// refusals holds, by pool, the back end's last refusal to change its minimum.
	refusals map[string]error
	// unheard holds the pools whose back end is known to have taken none of the requests on record.
	unheard sets.Set[string]
}

// request is something asked of the back end, which is not asked again at once.
type request struct {
	pool string
	// minimum is the one asked for, or reread for a fresh look at it.
	minimum int
}

const reread = -1

// NewPools returns a provisioner. The back end may be nil if every pool is known only from the autoscaler's status.
func NewPools(client *guarded.Client, backend Backend) *Pools {
	return &Pools{Client: client, backend: backend, Karpenter: NewKarpenter(client), asked: timers.Set[request]{}, refusals: map[string]error{}, unheard: sets.New[string]()}
}

// HasBackend is false if the cloud cannot be asked anything.
func (p *Pools) HasBackend() bool { return p.backend != nil }

// Refusal returns the back end's last answer about a pool's minimum, if that was no.
func (p *Pools) Refusal(pool string) error { return p.refusals[pool] }

// DeleteMachine deletes a node's machine. [pools.IsRefusal] is true of an error after which it is known to run on.
func (p *Pools) DeleteMachine(ctx context.Context, v *decide.View, n *decide.Node) error {
	callCtx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	var err error
	if n.Pool.IsKarpenters() {
		err = p.Karpenter.DeleteMachine(callCtx, n)
	} else {
		node := pools.Node{Name: n.Name, ProviderID: n.Spec.ProviderID, Labels: n.Labels, Annotations: n.Annotations}
		err = p.backend.DeleteNodes(callCtx, pools.ID(n.Pool.Name), []pools.Node{node})
	}
	if !errors.Is(err, pools.ErrDenied) {
		return err
	}
	// The bar is an obstacle, which puts this node and the pool's other claimed ones back in service.
	bar := state.Bar(n.Pool.Advice.DeletionDenied(err), v.Now)
	return errors.Join(err, p.editPool(ctx, n.Pool.Name, func(pool *state.Pool) { pool.DeletionBarred = bar }))
}

func (p *Pools) editPool(ctx context.Context, name string, edit func(*state.Pool)) error {
	return p.UpdateState(ctx, func(s *state.State) { s.EditPool(name, edit) })
}

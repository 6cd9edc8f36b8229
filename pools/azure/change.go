package azure

import (
	"context"
	"fmt"
	"net/http"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// maxAttempts bounds the races that one write may lose to other writers.
const maxAttempts = 3

// decision checks a write against the pool as it is now and sends it. It
// returns nil if there was nothing to send.
type decision func(g *group) (*pendingWrite, error)

// change makes one write on a fresh read of the pool, and does not wait for
// Azure to carry it out. A 412 means that the read was outdated and that
// nothing happened, so then it reads and decides again.
func (b *backend) change(ctx context.Context, id pools.ID, decide decision) error {
	defer b.writing.Lock(id)()
	remembered := b.memoryOf(id)

	for attempt := 1; ; attempt++ {
		g, err := b.readAfresh(ctx, id)
		if err != nil {
			return err
		}
		if err := kit.CheckObstacle(g.obstacle); err != nil {
			return err
		}
		write, err := decide(g)
		remembered.watch()
		if err == nil && write != nil {
			remembered.accept(*write)
		}
		if !hasStatus(err, http.StatusPreconditionFailed) || attempt == maxAttempts {
			return err
		}
	}
}

func (b *backend) readAfresh(ctx context.Context, id pools.ID) (*group, error) {
	g, err := b.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return g, b.complete(ctx, g, listAfresh)
}

// checkIdle saves asking AKS, which runs one operation on a pool at a time and allows few PUTs.
func (g *group) checkIdle() error {
	switch pool := g.agentPool; {
	case pool == nil:
		return nil
	case pool.isBusy():
		return fmt.Errorf("%s is busy: its provisioning state is %s", g, pool.ProvisioningState)
	case pool.isUpgrading():
		return fmt.Errorf("%s has an unfinished upgrade to %s, which a change could resume", g, pool.OrchestratorVersion)
	}
	return nil
}

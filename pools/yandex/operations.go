package yandex

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/yandex-cloud/go-genproto/yandex/cloud/operation"
	"google.golang.org/grpc/status"

	"github.com/ebb-autoscaler/ebb/pools"
)

// operationMemory is how long an operation is followed. It ends so that one that
// hangs, or cannot be read, does not hide the group's real size for ever.
const operationMemory = 15 * time.Minute

// change is a write whose operation has not been seen to finish.
type change struct {
	operationID string
	accepted    time.Time
	// size is the size that the write asked for, until the instance group shows it.
	size *int
	// deleted is the providerID of the machine that the write deletes, if any.
	deleted string
}

// acceptedChanges holds each pool's changes, oldest first, so that reads show them at once.
type acceptedChanges struct {
	mu     sync.Mutex
	byPool map[pools.ID][]*change
}

func (a *acceptedChanges) add(id pools.ID, c change) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byPool == nil {
		a.byPool = map[pools.ID][]*change{}
	}
	if c.size != nil {
		for _, earlier := range a.byPool[id] {
			earlier.size = nil
		}
	}
	c.accepted = time.Now()
	a.byPool[id] = append(a.byPool[id], &c)
}

func (a *acceptedChanges) pools() []pools.ID {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Keys(a.byPool))
}

func (a *acceptedChanges) oldest(id pools.ID) (change, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.byPool[id]) == 0 {
		return change{}, false
	}
	return *a.byPool[id][0], true
}

func (a *acceptedChanges) forget(id pools.ID, operationID string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byPool[id] = slices.DeleteFunc(a.byPool[id], func(c *change) bool { return c.operationID == operationID })
	if len(a.byPool[id]) == 0 {
		delete(a.byPool, id)
	}
}

// overlay adds to a group what the cloud has accepted and may not show yet.
func (a *acceptedChanges) overlay(g *group) {
	a.mu.Lock()
	defer a.mu.Unlock()
	deleted := map[string]bool{}
	for _, c := range a.byPool[g.id()] {
		if c.deleted != "" {
			deleted[c.deleted] = true
		}
		// An operation lasts until its nodes are ready, which may be never. Once
		// it has reached the instance group, that one knows best.
		if c.size != nil && *c.size == g.liveTarget() && *c.size == g.size() {
			c.size = nil
		}
		if c.size != nil {
			g.requested = c.size
		}
	}
	g.deletions = len(deleted)
	for i, m := range g.machines {
		if deleted[m.ID] {
			g.machines[i] = machine{Instance: pools.Instance{ID: m.ID, State: pools.InstanceDeleting}, managedID: m.managedID}
		}
	}
}

// follow remembers an operation that the cloud has just returned, unless it has failed already.
func (b *backend) follow(id pools.ID, op *operation.Operation, c change) error {
	if err := status.ErrorProto(op.GetError()); err != nil {
		return err
	}
	c.operationID = op.GetId()
	b.accepted.add(id, c)
	return nil
}

// pollOperations forgets a pool's finished operations and logs their failures.
// It stops at the first that runs, so that a large deletion adds one call to a read.
func (b *backend) pollOperations(ctx context.Context, id pools.ID) {
	for {
		c, found := b.accepted.oldest(id)
		if !found {
			return
		}
		log := b.config.Logger.WithValues("pool", id, "operation", c.operationID)
		op, err := b.operations.Get(ctx, &operation.GetOperationRequest{OperationId: c.operationID})
		if err != nil && ctx.Err() == nil {
			log.Error(err, "Cannot read an operation")
		}
		switch {
		case op.GetError() != nil:
			log.Error(status.ErrorProto(op.GetError()), "The cloud accepted a change, then failed to make it")
		case op.GetDone():
		case time.Since(c.accepted) > operationMemory:
			log.Info("No longer following an operation that has not finished", "after", operationMemory)
		default:
			return
		}
		b.accepted.forget(id, c.operationID)
	}
}

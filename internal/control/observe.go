package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/trace"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/pools"
)

// Observers are for the servers that the autoscaler calls. They never block.
func (c *Controller) Observers() externalgrpc.Observers {
	return externalgrpc.Observers{TracerProvider: c.config.TracerProvider, Links: c.drainsOf, OnCall: c.observe}
}

func (c *Controller) observe(ctx context.Context, call externalgrpc.Call) {
	c.metrics.CountCall(call)
	c.list(call, trace.SpanContextFromContext(ctx))
	if call.Change != "" && call.Change != externalgrpc.Expanded {
		c.observeResize(call)
	}
	if call.Method == "Refresh" && call.Err == nil {
		c.observeLoop(call.Start.UTC())
	}
}

// observeLoop stores now and then that an autoscaler with no status is alive, since the leader may be another replica.
func (c *Controller) observeLoop(now time.Time) {
	status, known := c.watcher.ConfigMap(cluster.AutoscalerStatusConfigMap)
	if known && status == nil && now.Sub(c.policy.marked().state.LastLoopWithoutStatus) > time.Minute {
		c.teach(func(s *state.State) { s.LastLoopWithoutStatus = now })
	}
}

// teach has an edit stored in the background. One may be lost while the API server is away: times only explain a wait, and a denial comes again.
func (c *Controller) teach(lesson func(*state.State)) {
	select {
	case c.lessons <- lesson:
	default:
	}
}

func (c *Controller) observeResize(change externalgrpc.Call) {
	now := time.Now().UTC()
	entry := ebbv1.Event{Kind: ebbv1.EventScaledDown, Pool: string(change.Pool)}
	var lesson func(*state.State)
	var request string
	switch change.Change {
	case externalgrpc.Increased:
		entry.Kind, request = ebbv1.EventScaledUp, "add "+text.Count(change.Delta, "node")
		if change.Err == nil {
			lesson = func(s *state.State) { s.LastScaleUp = now }
		}
	case externalgrpc.Decreased:
		request = "stop waiting for " + text.Count(-change.Delta, "node")
	case externalgrpc.Deleted:
		request = "delete " + text.Some(change.Nodes, 5)
		if len(change.Nodes) == 1 {
			entry.Node = change.Nodes[0]
		} else {
			entry.Related = change.Nodes
		}
		if change.Err != nil {
			lesson = c.failedDeletion(change, now)
		}
	}
	entry.Message = "The autoscaler asked to " + request + "."
	if change.Err != nil {
		entry.Kind, entry.Message = ebbv1.EventFailed, fmt.Sprintf("The autoscaler asked to %s, which failed: %v", request, change.Err)
	}
	c.journal.Store(entry)

	if lesson != nil {
		c.teach(lesson)
	}
}

// failedDeletion also stops the drains in a pool whose machines Ebb may not delete.
func (c *Controller) failedDeletion(change externalgrpc.Call, now time.Time) func(*state.State) {
	return func(s *state.State) {
		if s.LastFailedDeletion = now; !errors.Is(change.Err, pools.ErrDenied) {
			return
		}
		pool, _ := c.config.Pools.Pool(change.Pool) // Without the pool, only the advice is missing.
		s.EditPool(string(change.Pool), func(p *state.Pool) {
			p.DeletionBarred = state.Bar(state.Advice(pool.Advice).DeletionDenied(change.Err), now)
		})
	}
}

func (c *Controller) storeLessons(ctx context.Context) {
	for {
		select {
		case edit := <-c.lessons:
			if _, err := c.store.Update(ctx, edit); err != nil && ctx.Err() == nil {
				c.config.Logger.Error(err, "Cannot store what came of the autoscaler's request")
			}
		case <-ctx.Done():
			return
		}
	}
}

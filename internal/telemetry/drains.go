package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/pools"
)

// A drain lasts many passes, and may outlast the process, so no span is held
// open for it. Its span and those of its steps are made again from the claim
// whenever they are needed, and are ended, and so exported, by whichever process
// sees the claim move on.

type outcome string

const (
	removed outcome = "removed"
	undone  outcome = "undone"
	// lost is a node that went before it was empty, as a spot machine may.
	lost outcome = "lost"
)

// InDrain returns a context whose spans belong to the current step of a claim.
func (t *Term) InDrain(ctx context.Context, claimed planner.Claimed) context.Context {
	_, step := t.reopen(ctx, claimed)
	return trace.ContextWithSpanContext(ctx, step.SpanContext())
}

// reopen goes through the tracer, so that the sampler decides as it did before.
func (t *Term) reopen(ctx context.Context, c planner.Claimed) (drain, step trace.Span) {
	about := trace.WithAttributes(semconv.K8SNodeName(c.Node.Name), pools.PoolKey.String(c.Claim.Pool), attribute.String("ebb.by", string(c.Claim.By)))
	began := c.Claim.Since
	if c.Claim.Step == marks.Draining {
		began = c.Claim.ClaimedAt // Since moves on with each pod.
	}
	ctx, drain = t.tracer.Start(withIDs(ctx, drainIDs(c.Node, c.Claim, "")), "drain", about, trace.WithNewRoot(), trace.WithTimestamp(c.Claim.ClaimedAt))
	_, step = t.tracer.Start(withIDs(ctx, drainIDs(c.Node, c.Claim, c.Claim.Step)), string(c.Claim.Step), about, trace.WithTimestamp(began))
	return drain, step
}

// followDrains ends the steps and the drains that have ended since the last view.
func (t *Term) followDrains(ctx context.Context, view *planner.View) {
	current := map[string]planner.Claimed{}
	for _, claimed := range view.Claims() {
		name := claimed.Node.Name
		if claimed.Claim != nil {
			current[name] = claimed
		} else if before, known := t.claims[name]; known {
			current[name] = before // It may yet be mended.
		}
	}
	for name, before := range t.claims {
		switch node, now := view.Cluster.Node(name), current[name].Claim; {
		case node == nil || node.UID != before.Node.UID:
			t.endDrain(ctx, view, before, outcomeOfRemoval(before.Claim))
		case now == nil || !now.ClaimedAt.Equal(before.Claim.ClaimedAt):
			t.endDrain(ctx, view, before, undone)
		case now.Step != before.Claim.Step:
			_, step := t.reopen(ctx, before)
			step.End(trace.WithTimestamp(now.Since))
		}
	}
	t.claims = current
}

func outcomeOfRemoval(last *marks.Claim) outcome {
	if last.Step == marks.Draining {
		return lost
	}
	return removed
}

func (t *Term) endDrain(ctx context.Context, view *planner.View, c planner.Claimed, result outcome) {
	drain, step := t.reopen(ctx, c)
	drain.SetAttributes(attribute.String("ebb.outcome", string(result)))
	if result == undone {
		cause := "Its claim was taken off."
		if backOff := view.State.BackOffs[c.Node.Name]; backOff.ClaimedAt.Equal(c.Claim.ClaimedAt) {
			cause = backOff.Cause
		}
		step.SetStatus(codes.Error, cause)
		drain.SetStatus(codes.Error, cause)
	}
	step.End(trace.WithTimestamp(view.Now))
	drain.End(trace.WithTimestamp(view.Now))
	t.metrics.countDrain(result, view.Now.Sub(c.Claim.ClaimedAt))
	if result == removed {
		t.metrics.countFreed(c, view.Settings.Pool(c.Claim.Pool).HourlyPrice)
	}
}

func (m *Metrics) countDrain(result outcome, took time.Duration) {
	m.drains.WithLabelValues(string(result)).Inc()
	m.drainDuration.WithLabelValues(string(result)).Observe(took.Seconds())
}

func (m *Metrics) countFreed(c planner.Claimed, hourlyPrice float64) {
	allocatable := c.Node.Status.Allocatable
	m.freedCores.Add(allocatable.Cpu().AsApproximateFloat64())
	m.freedMemory.Add(allocatable.Memory().AsApproximateFloat64())
	m.freedPrice.Add(hourlyPrice)
}

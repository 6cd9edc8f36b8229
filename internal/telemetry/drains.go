package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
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
func (l *Leader) InDrain(ctx context.Context, claimed *decide.Node) context.Context {
	_, step := l.reopen(ctx, claimed)
	return trace.ContextWithSpanContext(ctx, step.SpanContext())
}

// reopen goes through the tracer, so that the sampler decides as it did before.
func (l *Leader) reopen(ctx context.Context, c *decide.Node) (drain, step trace.Span) {
	about := trace.WithAttributes(semconv.K8SNodeName(c.Name), pools.PoolKey.String(c.Claim.Pool), attribute.String("ebb.by", string(c.Claim.By)))
	began := c.Claim.Since
	if c.Claim.Step == ebbv1.Draining {
		began = c.Claim.DrainBegan() // Since moves on with each pod.
	}
	ctx, drain = l.tracer.Start(withIDs(ctx, drainIDs(c.Node, c.Claim, "")), "drain", about, trace.WithNewRoot(), trace.WithTimestamp(c.Claim.ClaimedAt))
	_, step = l.tracer.Start(withIDs(ctx, drainIDs(c.Node, c.Claim, c.Claim.Step)), string(c.Claim.Step), about, trace.WithTimestamp(began))
	return drain, step
}

// followDrains ends the steps and the drains that have ended since the last view.
func (l *Leader) followDrains(ctx context.Context, view *decide.View) {
	current := map[string]*decide.Node{}
	for _, claimed := range view.Claimed {
		name := claimed.Name
		if claimed.Claim != nil {
			current[name] = claimed
		} else if before, known := l.claims[name]; known {
			current[name] = before // It may yet be mended.
		}
	}
	for name, before := range l.claims {
		switch node, still := view.Cluster.Node(name), current[name]; {
		case node == nil || node.UID != before.UID:
			l.endDrain(ctx, view, before, outcomeOfRemoval(before.Claim))
		case still == nil || !still.Claim.ClaimedAt.Equal(before.Claim.ClaimedAt):
			l.endDrain(ctx, view, before, undone)
		case still.Claim.Step != before.Claim.Step:
			_, step := l.reopen(ctx, before)
			step.End(trace.WithTimestamp(still.Claim.Since))
		}
	}
	l.claims = current
}

func outcomeOfRemoval(last *marks.Claim) outcome {
	if last.Step.HasPods() {
		return lost
	}
	return removed
}

func (l *Leader) endDrain(ctx context.Context, view *decide.View, c *decide.Node, result outcome) {
	drain, step := l.reopen(ctx, c)
	drain.SetAttributes(attribute.String("ebb.outcome", string(result)))
	if result == undone {
		cause := "Its claim was taken off."
		if backOff := view.State.BackOffs[c.Name]; backOff.ClaimedAt.Equal(c.Claim.ClaimedAt) {
			cause = backOff.Cause
		}
		step.SetStatus(codes.Error, cause)
		drain.SetStatus(codes.Error, cause)
	}
	step.End(trace.WithTimestamp(view.Now))
	drain.End(trace.WithTimestamp(view.Now))
	l.metrics.countDrain(result, view.Now.Sub(c.Claim.ClaimedAt))
	if result == removed {
		l.metrics.countFreed(c, view.PriceOf(c).Hourly)
	}
}

func (m *Metrics) countDrain(result outcome, took time.Duration) {
	m.drains.WithLabelValues(string(result)).Inc()
	m.drainDuration.WithLabelValues(string(result)).Observe(took.Seconds())
}

func (m *Metrics) countFreed(c *decide.Node, hourlyPrice float64) {
	allocatable := c.Status.Allocatable
	m.freedCores.Add(allocatable.Cpu().AsApproximateFloat64())
	m.freedMemory.Add(allocatable.Memory().AsApproximateFloat64())
	m.freedPrice.Add(hourlyPrice)
}

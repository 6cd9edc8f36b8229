package control

import (
	"errors"
	"net/http"

	"go.opentelemetry.io/otel/trace"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/calls"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/telemetry"
)

// Metrics serves the process's Prometheus metrics, whatever becomes of the loops.
func (c *Controller) Metrics() http.Handler { return c.metrics.Handler() }

func (c *Controller) condition() telemetry.Condition {
	inForce := c.settings.get()
	condition := telemetry.Condition{
		DryRun:           inForce.DryRun,
		Paused:           c.policy.marked().state.IsStopped(),
		SettingsRejected: inForce.problem != nil && !errors.Is(inForce.problem, errNotReadYet),
		Companion:        c.config.Companion,
	}
	if c.config.Pools != nil {
		lastRead, err := c.config.Pools.Health()
		condition.Backend = &telemetry.BackendCondition{Failing: err != nil, LastRead: lastRead}
	}
	return condition
}

func (l *loop) features(view *decide.View) telemetry.Features {
	var features telemetry.Features
	// Steering is on by default, so the lack of a webhook is no fault of its.
	if view.State.MaySteer(view.Settings) && l.config.Webhook != nil {
		features.Steering = new(l.steering.Works)
	}
	if view.State.MaySize(view.Settings) || features.Steering != nil {
		proof, _ := l.webhook.health.verdict()
		features.Webhook = new(proof != nil)
	}
	return features
}

// drainsOf leads from the span of a deletion to the drains that made it possible.
func (c *Controller) drainsOf(call externalgrpc.Call) []trace.Link {
	var links []trace.Link
	for _, name := range call.Nodes {
		if node := c.policy.marked().claimed[name]; node != nil {
			if claim, _ := marks.ClaimOf(node); claim != nil {
				links = append(links, telemetry.DrainLink(node, claim))
			}
		}
	}
	return links
}

// list puts a call among the recent ones, once for each pool whose answer was altered.
func (c *Controller) list(call externalgrpc.Call, span trace.SpanContext) {
	entry := calls.Call{
		Time: call.Start, Kind: calls.Polling, Method: call.Method, Code: call.Code.String(),
		Pool: string(call.Pool), Nodes: call.Nodes, Delta: call.Delta, Chosen: call.Chosen, Server: c.config.Identity,
	}
	entry.Slowest.Duration = call.Duration
	switch {
	case call.Failed():
		entry.Kind, entry.Error = calls.Failed, call.Err.Error()
	case call.Change != "":
		entry.Kind = calls.Change
	case len(call.Alterations) > 0:
		entry.Kind = calls.Altered
	}
	if entry.Kind != calls.Polling && span.IsSampled() {
		entry.TraceID = span.TraceID().String()
	}
	if len(call.Alterations) == 0 {
		c.calls.Record(entry)
	}
	for _, altered := range call.Alterations {
		entry.Pool = string(altered.Pool)
		entry.Alteration = calls.Alteration{Kind: calls.AlterationKind(altered.Kind), Minimums: calls.Minimums(altered.Minimums)}
		c.calls.Record(entry)
	}
}

package telemetry

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
)

// unexplained stands for the codes of a needed node that has not had its turn at being explained.
const unexplained ebbv1.Code = "NotYetKnown"

var verdicts = []ebbv1.Verdict{ebbv1.Skipped, ebbv1.Held, ebbv1.Needed, ebbv1.Remove}

// Planning starts timing a plan. The function that it returns takes the outcome.
func (l *Leader) Planning(ctx context.Context, view *decide.View) (done func(*planner.Result, error)) {
	_, span := l.tracer.Start(ctx, "plan")
	started := time.Now()
	return func(plan *planner.Result, err error) {
		defer span.End()
		l.metrics.planDuration.Observe(time.Since(started).Seconds())
		if err != nil {
			span.SetStatus(codes.Error, err.Error())
			return
		}
		counted := l.count(plan.Verdicts)
		counted.at = view.Now
		l.planCounts.Store(counted)

		steps, moves := explain.Steps(view, plan.Actions), 0
		for _, step := range steps {
			moves += len(step.Moves)
		}
		span.SetAttributes(attribute.Int("ebb.plan.moves", moves), attribute.Bool("ebb.plan.dry_run", view.Settings.DryRun), attribute.Bool("ebb.plan.steered", view.Steered))
		for _, v := range verdicts {
			span.SetAttributes(attribute.Int("ebb.plan."+string(v), counted.nodes[v]))
		}
		if len(steps) > 0 {
			span.SetAttributes(attribute.String("ebb.plan.first_node", steps[0].Node))
		}
	}
}

// planCounts counts the nodes of one plan.
type planCounts struct {
	at      time.Time
	nodes   map[ebbv1.Verdict]int
	reasons map[reason]int
}

type reason struct {
	verdict ebbv1.Verdict
	code    ebbv1.Code
}

// count goes by what was last found of a needed node that this plan does not explain.
func (l *Leader) count(nodes []planner.Verdict) *planCounts {
	counted := &planCounts{nodes: map[ebbv1.Verdict]int{}, reasons: map[reason]int{}}
	remembered := make(map[string][]ebbv1.Code, len(l.neededFor))
	for _, node := range nodes {
		found := codesOf(node.Reasons)
		if node.Verdict == ebbv1.Needed {
			if len(found) == 0 {
				found = l.neededFor[node.Name]
			}
			if remembered[node.Name] = found; len(found) == 0 {
				found = []ebbv1.Code{unexplained}
			}
		}
		counted.nodes[node.Verdict]++
		for _, code := range found {
			counted.reasons[reason{node.Verdict, code}]++
		}
	}
	l.neededFor = remembered
	return counted
}

func codesOf(reasons []ebbv1.Reason) []ebbv1.Code {
	var found []ebbv1.Code
	for _, r := range reasons {
		if !slices.Contains(found, r.Code) {
			found = append(found, r.Code)
		}
	}
	return found
}

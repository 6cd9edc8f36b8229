package telemetry

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

const (
	// explainedPerPlan bounds what the metrics add to a plan. Explaining every
	// needed node can take longer than finding the steps.
	explainedPerPlan = 32
	// unexplained stands for the codes of a needed node that has not had its turn.
	unexplained verdict.Code = "NotYetKnown"
)

var verdicts = []verdict.Verdict{verdict.Skipped, verdict.Held, verdict.Needed, verdict.Remove}

// Plan returns the view's steps. It times the work in a span, and keeps the verdicts for the metrics.
func (t *Term) Plan(ctx context.Context, view *planner.View) ([]planner.Step, error) {
	_, span := t.tracer.Start(ctx, "plan")
	defer span.End()
	started := time.Now()
	steps, nodes, err := view.Survey(t.rota.next())
	t.metrics.planDuration.Observe(time.Since(started).Seconds())
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
		return nil, err
	}
	counted := t.rota.count(nodes)
	counted.at = view.Now
	t.census.Store(counted)

	moves := 0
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
	return steps, nil
}

// census counts the nodes of one plan.
type census struct {
	at      time.Time
	nodes   map[verdict.Verdict]int
	reasons map[reason]int
}

type reason struct {
	verdict verdict.Verdict
	code    verdict.Code
}

// rota has the needed nodes take turns at being explained, and remembers what was found.
type rota struct {
	codes map[string][]verdict.Code
	// done has had its turn in this round, which is over once a plan leaves nobody waiting.
	done    sets.Set[string]
	waiting bool
}

// next picks the nodes for one plan.
func (r *rota) next() func(node string) bool {
	if !r.waiting {
		r.done = sets.New[string]()
	}
	r.waiting = false
	turns := explainedPerPlan
	return func(node string) bool {
		if r.done.Has(node) {
			return false
		}
		if turns == 0 {
			r.waiting = true
			return false
		}
		turns--
		r.done.Insert(node)
		return true
	}
}

func (r *rota) count(nodes []planner.NodeVerdict) *census {
	counted := &census{nodes: map[verdict.Verdict]int{}, reasons: map[reason]int{}}
	remembered := make(map[string][]verdict.Code, len(r.codes))
	for _, node := range nodes {
		found := codesOf(node.Reasons)
		if node.Verdict == verdict.Needed {
			if len(found) == 0 {
				found = r.codes[node.Name]
			}
			if remembered[node.Name] = found; len(found) == 0 {
				found = []verdict.Code{unexplained}
			}
		}
		counted.nodes[node.Verdict]++
		for _, code := range found {
			counted.reasons[reason{node.Verdict, code}]++
		}
	}
	r.codes = remembered
	return counted
}

func codesOf(reasons []verdict.Reason) []verdict.Code {
	var found []verdict.Code
	for _, r := range reasons {
		if !slices.Contains(found, r.Code) {
			found = append(found, r.Code)
		}
	}
	return found
}

package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

const surveyMaxAge = 10 * time.Second

// postponed is what pages call a skipped node that goes once a pause ends or a window opens.
const postponed ebbv1.Verdict = "postponed"

// verdicts are in the order in which pages list them: what the operator can act on comes first.
var verdicts = []ebbv1.Verdict{ebbv1.Held, ebbv1.Leaving, ebbv1.Remove, postponed, ebbv1.Needed, ebbv1.Skipped}

// survey is one reading of the cluster with its plan. Requests share it, so it holds no View and never changes.
type survey struct {
	// number tells it from the others, and edition is the Console's when it began.
	number, edition uint64

	input       decide.Input
	plan        *ebbv1.Plan
	pools       []ebbv1.PoolSummary
	drains      []ebbv1.Drain
	constraints ebbv1.Constraints
	// nodes are sorted by verdict, and then by step and name.
	nodes    []surveyed
	warnings []string
}

type surveyed struct {
	ebbv1.NodeVerdict
	Fill fill
	// step is the node's place in the plan, from 1, or 0 if it stays.
	step int
}

func (c *Console) takeSurvey(ctx context.Context) (*survey, error) {
	edition := c.edition.Load()
	read, warnings := c.config.Dump, c.config.DumpWarnings
	if !c.isDump() {
		objects, lacking, err := cluster.Fetch(ctx, c.config.Client, c.config.Namespace)
		if err != nil {
			return nil, markOutage(err)
		}
		read, warnings = cluster.New(objects), lacking
	}
	input, err := decide.InputFrom(read, c.config.Namespace, c.config.Settings, time.Now().UTC())
	if err != nil {
		return nil, err
	}
	view := decide.NewView(input)
	plan, err := explain.Plan(view)
	if err != nil {
		return nil, err
	}
	status := report.Status(view, nil)
	return &survey{
		number: c.surveys.Add(1), edition: edition,
		input: input, plan: plan, pools: status.Pools, drains: status.Drains, constraints: report.Constraints(view),
		nodes: surveyNodes(view, plan), warnings: slices.Concat(warnings, withoutLoss(input.Warnings(), input.State.Lost)),
	}, nil
}

func surveyNodes(view *decide.View, plan *ebbv1.Plan) []surveyed {
	steps := map[string]int{}
	for i, step := range plan.Upcoming() {
		steps[step.Node] = i + 1
	}
	nodes := make([]surveyed, len(plan.Nodes))
	for i, node := range plan.Nodes {
		nodes[i] = surveyed{NodeVerdict: node, Fill: fill{report.FillOf(view, node.Name)}, step: steps[node.Name]}
		if nodes[i].Verdict = node.Shown(); plan.Postponed != nil && nodes[i].step > 0 {
			nodes[i].Verdict = postponed
		}
	}
	slices.SortStableFunc(nodes, func(a, b surveyed) int {
		return cmp.Or(cmp.Compare(slices.Index(verdicts, a.Verdict), slices.Index(verdicts, b.Verdict)), cmp.Compare(a.step, b.step))
	})
	return nodes
}

// goes reports whether the node is missing from the forecast.
func (n surveyed) goes() bool { return n.step > 0 || n.Leaving }

// when completes "4 nodes can go". It is empty unless that is postponed.
func (s *survey) when() string {
	if s.plan.Postponed == nil {
		return ""
	}
	return render.DescribeWhen(s.plan.Postponed)
}

type fill struct{ report.Fill }

// CPU returns the percentage that is requested.
func (f fill) CPU() int { return percent(f.Requested.MilliCPU, f.Allocatable.MilliCPU) }

// Memory returns the percentage that is requested.
func (f fill) Memory() int { return percent(f.Requested.Memory, f.Allocatable.Memory) }

func (f fill) fullest() int { return max(f.CPU(), f.Memory()) }

func percent(part, whole int64) int {
	if whole <= 0 {
		return 0
	}
	return int(100*float64(part)/float64(whole) + 0.5)
}

func cores(milliCPU int64) float64 { return float64(milliCPU) / 1000 }

func gibibytes(bytes int64) float64 { return float64(bytes) / (1 << 30) }

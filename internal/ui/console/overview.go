package console

import (
	"math"
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

const (
	topFixes     = 5
	shownChanges = 2
	nextSteps    = 5
	// shownDrains is above the default maxAwaitingRemoval of most clusters. The Nodes page has any others.
	shownDrains = 12
)

type overview struct {
	Summary ebbv1.Summary
	Figures []figure
	Picture picture
	Fixes   []fix
	Steps   []nodeRow
	// AllSteps links to the nodes of every step.
	AllSteps string
	Drains   []ebbv1.Drain
	// MoreDrains counts those that are left out.
	MoreDrains int
	// Problems are the sidecar's, and Caveats the plan's.
	Problems, Caveats []string
	IsStopped         bool
}

// figure is a quantity now and after the plan.
type figure struct {
	Label, Now, After, Note string
}

type fix struct {
	ebbv1.FixSet
	// More counts the changes that are left out.
	More int
	// Link leads to the nodes that it holds.
	Link string
}

// fixSetsOf lists the changes that free a node, and then the causes that they leave.
func fixSetsOf(summary ebbv1.Summary) []ebbv1.FixSet {
	sets := render.RankFixes(summary)
	for _, cause := range summary.Causes {
		if !slices.ContainsFunc(sets, func(set ebbv1.FixSet) bool { return slices.Equal(set.Changes, cause.Changes) }) {
			sets = append(sets, cause)
		}
	}
	return sets
}

func topFixesOf(summary ebbv1.Summary) []fix {
	sets := fixSetsOf(summary)
	var fixes []fix
	for _, set := range sets[:min(len(sets), topFixes)] {
		shown := min(len(set.Changes), shownChanges)
		more := len(set.Changes) - shown
		set.Changes = set.Changes[:shown]
		fixes = append(fixes, fix{set, more, nodeFilter{Verdict: ebbv1.Held, Fix: set.Title}.link()})
	}
	return fixes
}

func (v *visit) overview() (overview, error) {
	s, err := shown(v, v.plan())
	if err != nil {
		return overview{}, err
	}
	summary := s.plan.Summary
	o := overview{
		Summary: summary, Figures: s.figures(), Picture: s.picture(), Fixes: topFixesOf(summary), Caveats: slices.Clone(s.warnings),
		Drains: s.drains[:min(len(s.drains), shownDrains)], MoreDrains: max(0, len(s.drains)-shownDrains),
	}
	for _, node := range where(s.nodes, func(n surveyed) bool { return 0 < n.step && n.step <= nextSteps }) {
		o.Steps = append(o.Steps, s.rowOf(node))
	}
	if len(o.Steps) > 0 {
		o.AllSteps = nodeFilter{Verdict: o.Steps[0].Verdict}.link()
	}
	if s.plan.Steering == ebbv1.SteeringAssumed {
		o.Caveats = append(o.Caveats, render.SteeringAssumed)
	}
	for _, list := range s.plan.PriceLists {
		o.Caveats = append(o.Caveats, render.DescribePriceList(list))
	}
	if c := v.controls; c != nil {
		o.Problems, o.IsStopped = withoutLoss(c.Problems, c.lost), c.isStopped()
		for _, pool := range c.Pools {
			if pool.Enabled && pool.Paused != nil {
				o.Problems = append(o.Problems, "Pool "+pool.Name+" is "+render.DescribePool(pool)+".")
			}
		}
	}
	return o, nil
}

func (s *survey) figures() []figure {
	var now report.Fill
	for _, node := range s.nodes {
		now = now.Plus(node.Fill.Fill)
	}
	forecast := s.plan.Summary.Forecast
	allCores, allMemory := cores(now.Allocatable.MilliCPU), gibibytes(now.Allocatable.Memory)
	return []figure{
		{"Nodes", number(len(s.nodes)), number(forecast.Nodes), s.change()},
		s.cost(),
		{"CPU cores", whole(allCores), whole(allCores - forecast.Freed.Cores), "Memory: " + whole(allMemory) + " GiB now, " + whole(allMemory-forecast.Freed.MemoryGiB) + " after"},
	}
}

// change accounts for the forecast, as in "1 leaving; 2 more can go, with 5 pod moves".
func (s *survey) change() string {
	steps, leaving := s.plan.Upcoming(), s.plan.Summary.Leaving
	var moves, launches int
	for _, step := range steps {
		moves, launches = moves+len(step.Moves), launches+len(step.Launch)
	}
	words := number(len(steps)) + " can go"
	if leaving > 0 {
		if words = number(leaving) + " leaving"; len(steps) > 0 {
			words += "; " + number(len(steps)) + " more can go"
		}
	}
	if len(steps) == 0 {
		return words
	}
	if when := s.when(); when != "" {
		words += " " + when
	}
	words += ", with " + count(moves, "pod move")
	if launches > 0 {
		words += ", for " + count(launches, "new machine")
	}
	return words
}

func whole(x float64) string { return english.Sprintf("%.0f", x) }

func (s *survey) cost() figure {
	summary, label := s.plan.Summary, "Cost an hour"
	if slices.ContainsFunc(s.pools, func(p ebbv1.PoolSummary) bool { return p.PriceSource == ebbv1.PriceEstimated }) {
		label = "Estimated cost an hour"
	}
	freed := summary.Forecast.Freed
	// Rounded first, the three amounts add up.
	now, saved := math.Round(100*summary.HourlyPrice)/100, math.Round(100*freed.HourlyPrice)/100
	note := english.Sprintf("Saves %.2f an hour and %s a month, or %.1f%%", saved, text.Money(freed.MonthlyPrice), freed.Percent)
	return figure{label, english.Sprintf("%.2f", now), english.Sprintf("%.2f", now-saved), note}
}

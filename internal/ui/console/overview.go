package console

import (
	"math"
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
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
	Drains  []ebbv1.Drain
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

// topFixesOf lists the changes that free a node, and then the causes that they leave.
func topFixesOf(summary ebbv1.Summary) []fix {
	sets := render.RankFixes(summary)
	for _, cause := range summary.Causes {
		if !slices.ContainsFunc(sets, func(set ebbv1.FixSet) bool { return slices.Equal(set.Changes, cause.Changes) }) {
			sets = append(sets, cause)
		}
	}
	var fixes []fix
	for _, set := range sets[:min(len(sets), topFixes)] {
		filter := nodeFilter{Verdict: ebbv1.Held, Code: set.Changes[0].Code}
		if len(set.Changes) == 1 {
			filter.Search = set.Changes[0].Object.String()
		}
		shown := min(len(set.Changes), shownChanges)
		more := len(set.Changes) - shown
		set.Changes = set.Changes[:shown]
		fixes = append(fixes, fix{set, more, filter.link()})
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
	if s.plan.Steering == ebbv1.SteeringAssumed {
		o.Caveats = append(o.Caveats, render.SteeringAssumed)
	}
	if c := v.controls; c != nil {
		o.Problems, o.IsStopped = slices.Clone(c.Problems), c.isStopped()
		for _, pool := range c.Pools {
			if pool.Enabled && pool.Paused != nil {
				o.Problems = append(o.Problems, "Pool "+pool.Name+" is "+render.DescribePool(pool)+".")
			}
		}
	}
	return o, nil
}

func (s *survey) figures() []figure {
	var now, freed report.Fill
	for _, node := range s.nodes {
		if now = now.Plus(node.Fill.Fill); node.Verdict == ebbv1.Remove {
			freed = freed.Plus(node.Fill.Fill)
		}
	}
	before, after, summary := now.Allocatable, now.Allocatable.Minus(freed.Allocatable), s.plan.Summary
	return []figure{
		{"Nodes", number(summary.Nodes), number(summary.Nodes - summary.Remove), number(summary.Remove) + " can go, with " + count(summary.Moves, "pod move")},
		s.cost(),
		{"CPU cores", whole(cores(before.MilliCPU)), whole(cores(after.MilliCPU)), "Memory: " + whole(gibibytes(before.Memory)) + " GiB now, " + whole(gibibytes(after.Memory)) + " after"},
	}
}

func whole(x float64) string { return english.Sprintf("%.0f", x) }

func money(x float64) string { return english.Sprintf("%.2f", x) }

// cost is in money only if every pool has a price, as the plan's percentage is.
func (s *survey) cost() figure {
	freed, total := s.plan.Summary.Freed, 0.0
	for _, pool := range s.pools {
		if len(pool.Nodes) > 0 && pool.HourlyPrice == 0 {
			total = 0
			break
		}
		total += pool.HourlyPrice * float64(len(pool.Nodes))
	}
	if total == 0 {
		return figure{"Cost, by size", "100%", english.Sprintf("%.4g%%", 100-freed.Percent), "Not every pool has a price"}
	}
	// Rounded first, the three amounts add up.
	now, saved := math.Round(100*total)/100, math.Round(100*freed.HourlyPrice)/100
	return figure{"Cost an hour", money(now), money(now - saved), english.Sprintf("Saves %s an hour, or %.1f%%", money(saved), freed.Percent)}
}

package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// SteeringAssumed is the caveat of a plan made with [ebbv1.SteeringAssumed].
const SteeringAssumed = "This assumes that Ebb's webhook steers each replacement. For a plan without it, set steering to false."

var verdictStyles = map[ebbv1.Verdict]style{ebbv1.Leaving: green, ebbv1.Remove: green, ebbv1.Held: yellow, ebbv1.Skipped: faint}

// How many steps and fixes a table lists, unless it is wide.
const (
	shownSteps = 10
	shownFixes = 3
)

// Plan writes a plan. A table leads with the outcome and sums up the rest, and a wide one adds every node's reasons.
func (p Printer) Plan(plan *ebbv1.Plan) error { return show(p, plan, (*page).plan) }

func (p *page) plan(plan *ebbv1.Plan) {
	p.outcome(plan)
	if p.wide {
		p.everyNode(plan)
	} else {
		p.leaving(plan)
		p.steps(plan.Upcoming())
	}
	p.causes(plan)
	if p.wide {
		p.bestFixes(plan.Summary, math.MaxInt)
		return
	}
	p.bestFixes(plan.Summary, shownFixes)
	p.gap()
	p.linef("More: -o wide for every node, `ebb why NODE` for one, `ebb fixes` for every hold.")
}

func (p *page) leaving(plan *ebbv1.Plan) {
	var rows [][]cell
	for _, node := range plan.Nodes {
		if node.Leaving && len(node.Reasons) > 0 {
			rows = append(rows, []cell{{node.Name, green}, {text: orDash(node.Pool)}, {text: node.Reasons[0].Message}})
		}
	}
	if len(rows) == 0 {
		return
	}
	p.gap()
	p.table([]string{"LEAVING", "POOL", "DETAIL"}, rows[:min(len(rows), shownSteps)])
	if len(rows) > shownSteps {
		p.linef("And %d more.", len(rows)-shownSteps)
	}
}

// staying leaves out the nodes of postponed steps, which a table shows as steps and not as skipped.
func staying(plan *ebbv1.Plan) []ebbv1.NodeVerdict {
	going := sets.New[string]()
	for _, step := range plan.Upcoming() {
		going.Insert(step.Node)
	}
	return slices.DeleteFunc(slices.Clone(plan.Nodes), func(n ebbv1.NodeVerdict) bool { return n.Leaving || going.Has(n.Name) })
}

func (p *page) steps(steps []ebbv1.Step) {
	if len(steps) == 0 {
		return
	}
	var rows [][]cell
	for i, step := range steps[:min(len(steps), shownSteps)] {
		rows = append(rows, []cell{{text: strconv.Itoa(i + 1)}, {step.Node, green}, {text: step.Pool}, {text: DescribeStep(step)}})
	}
	p.gap()
	p.table([]string{"STEP", "NODE", "POOL", "DETAIL"}, rows)
	if len(steps) > shownSteps {
		p.linef("And %s more.", text.Count(len(steps)-shownSteps, "step"))
	}
}

func (p *page) everyNode(plan *ebbv1.Plan) {
	var rows [][]cell
	for _, node := range plan.Nodes {
		if node.Leaving {
			rows = append(rows, reasonRows(node)...)
		}
	}
	verdict := cell{string(ebbv1.Remove), green}
	if plan.Postponed != nil {
		verdict = cell{text: "postponed"}
	}
	for i, step := range plan.Upcoming() {
		rows = append(rows, []cell{{text: step.Node}, {text: step.Pool}, verdict, {text: "step " + strconv.Itoa(i+1)}, {text: DescribeStep(step)}})
	}
	for _, group := range []ebbv1.Verdict{ebbv1.Held, ebbv1.Needed, ebbv1.Skipped} {
		for _, node := range staying(plan) {
			if node.Verdict == group {
				rows = append(rows, reasonRows(node)...)
			}
		}
	}
	p.gap()
	p.table([]string{"NODE", "POOL", "VERDICT", "REASON", "DETAIL"}, rows)
}

// causes counts the nodes that stay under each of their reasons.
func (p *page) causes(plan *ebbv1.Plan) {
	var rows [][]cell
	row := func(nodes int, outcome ebbv1.Verdict, code ebbv1.Code, detail string) {
		rows = append(rows, []cell{{text: strconv.Itoa(nodes)}, {string(outcome), verdictStyles[outcome]}, {text: string(code)}, {text: detail}})
	}
	for _, cause := range plan.Summary.Causes {
		row(cause.Holds, ebbv1.Held, cause.Changes[0].Code, DescribeCause(cause))
	}
	for _, outcome := range []ebbv1.Verdict{ebbv1.Needed, ebbv1.Skipped} {
		for _, group := range groupByCode(staying(plan), outcome) {
			row(len(group.nodes), outcome, group.first.Code, group.describe())
		}
	}
	if len(rows) > 0 {
		p.gap()
		p.table([]string{"NODES", "VERDICT", "REASON", "DETAIL"}, rows)
	}
}

// DescribeCause reads like "3 jobs have not finished: batch/a, batch/b and 1 more".
func DescribeCause(cause ebbv1.FixSet) string {
	names := make([]string, len(cause.Changes))
	for i, change := range cause.Changes {
		names[i] = change.Object.Key()
	}
	words := cause.Title + ": " + text.Some(names, 2)
	if cause.Frees > 0 {
		words += fmt.Sprintf(" (%d more could go)", cause.Frees)
	}
	return words
}

// codeGroup is the nodes that have a reason with one code.
type codeGroup struct {
	first ebbv1.Reason
	nodes []string
}

func groupByCode(nodes []ebbv1.NodeVerdict, outcome ebbv1.Verdict) []codeGroup {
	var groups []codeGroup
	for _, node := range nodes {
		for j, reason := range node.Reasons {
			if node.Verdict != outcome || ebbv1.HasCode(node.Reasons[:j], reason.Code) {
				continue
			}
			i := slices.IndexFunc(groups, func(g codeGroup) bool { return g.first.Code == reason.Code })
			if i < 0 {
				i, groups = len(groups), append(groups, codeGroup{first: reason})
			}
			groups[i].nodes = append(groups[i].nodes, node.Name)
		}
	}
	slices.SortStableFunc(groups, func(a, b codeGroup) int { return cmp.Compare(len(b.nodes), len(a.nodes)) })
	return groups
}

// gists stand in for the messages that count every node's refusal.
var gists = map[ebbv1.Code]string{
	ebbv1.NoRoom:        "a pod has no room elsewhere",
	ebbv1.PlacementRule: "a rule keeps a pod off the other nodes",
	ebbv1.Headroom:      "placeholders need the room",
	ebbv1.RolloutRoom:   "a rollout needs the room",
}

func (g codeGroup) describe() string {
	if gist, found := gists[g.first.Code]; found {
		return gist + ": " + text.Some(g.nodes, 1)
	}
	if len(g.nodes) > 1 {
		return "Such as: " + g.first.Message
	}
	return g.first.Message
}

func (p *page) outcome(plan *ebbv1.Plan) {
	s, steps, moves, launches := plan.Summary, plan.Upcoming(), 0, 0
	for _, step := range steps {
		moves, launches = moves+len(step.Moves), launches+len(step.Launch)
	}
	going, skipped := fmt.Sprintf("%d can go with %s", len(steps), text.Count(moves, "move")), s.Skipped-s.Leaving
	switch leaving := fmt.Sprintf("%d %s leaving", s.Leaving, text.Plural(s.Leaving, "is", "are")); {
	case s.Leaving > 0 && len(steps) > 0:
		going = fmt.Sprintf("%s and %d more can go with %s", leaving, len(steps), text.Count(moves, "move"))
	case s.Leaving > 0:
		going = leaving
	}
	if plan.Postponed != nil && len(steps) > 0 {
		going, skipped = going+" "+DescribeWhen(plan.Postponed), skipped-len(steps)
	}
	p.linef("Of %s, %s. Nodes held: %d. Needed: %d. Skipped: %d.", text.Count(s.Nodes, "node"), going, s.Held, s.Needed, skipped)
	if plan.Postponed != nil {
		for _, reason := range plan.Postponed.Reasons {
			p.WriteString(p.styled(yellow, reason.Message+" "+reason.Fix.String()) + "\n")
		}
	}
	if s.Leaving+len(steps) > 0 {
		if launches > 0 {
			p.linef("It launches %s in their place.", text.Count(launches, "machine"))
		}
		p.linef("That leaves %s, and frees %s.", text.Count(s.Forecast.Nodes, "node"), DescribeSavings(s.Forecast.Freed))
		for _, list := range plan.PriceLists {
			p.linef("%s", DescribePriceList(list))
		}
	}
	if plan.Steering == ebbv1.SteeringAssumed {
		p.linef("%s", SteeringAssumed)
	}
	if s.WithSizes != nil {
		p.linef("%s", describeGain(*s.WithSizes))
	}
}

// DescribeWhen completes "4 nodes can go".
func DescribeWhen(postponed *ebbv1.Postponement) string {
	if !postponed.Until.IsZero() {
		return "from " + text.Time(postponed.Until)
	}
	if i := slices.IndexFunc(postponed.Reasons, func(r ebbv1.Reason) bool { return !r.Until.IsZero() }); i >= 0 {
		return "once Ebb is resumed, and not before " + text.Time(postponed.Reasons[i].Until)
	}
	return "once Ebb is resumed"
}

func describeGain(gain ebbv1.SizesGain) string {
	difference := text.Count(gain.More, "more node")
	if gain.More < 0 {
		difference = text.Count(-gain.More, "node") + " fewer"
	}
	return fmt.Sprintf("This assumes new sizes for %s, which free %s: as things are, %d can go.", text.Count(gain.ResizedPods, "pod"), difference, gain.RemoveWithout)
}

func reasonRows(node ebbv1.NodeVerdict) [][]cell {
	rows := make([][]cell, len(node.Reasons))
	for i, reason := range node.Reasons {
		rows[i] = cells("", "", "", string(reason.Code), reason.Message)
		if i == 0 {
			rows[i][0].text, rows[i][1].text, rows[i][2] = node.Name, orDash(node.Pool), cell{string(node.Shown()), verdictStyles[node.Shown()]}
		}
	}
	return rows
}

// DescribeStep sums up what emptying a node takes.
func DescribeStep(step ebbv1.Step) string {
	parts := []string{text.Count(len(step.Moves), "move")}
	var down, crowded, donors []string
	for _, move := range step.Moves {
		if move.From != "" {
			donors = append(donors, move.From)
		}
		if move.Downtime != "" {
			down = append(down, move.Pod)
		}
		if move.BreaksPreference {
			crowded = append(crowded, move.Pod)
		}
	}
	if len(donors) > 0 {
		parts[0] += fmt.Sprintf(", %d of them to make room on %s", len(donors), text.Some(sets.List(sets.New(donors...)), 2))
	}
	if len(step.Launch) > 0 {
		kinds := make([]string, len(step.Launch))
		for i, machine := range step.Launch {
			kinds[i] = machine.Kind()
		}
		parts = append(parts, "first launches "+strings.Join(kinds, ", "))
	}
	if len(step.Expendable) > 0 {
		parts = append(parts, text.Count(len(step.Expendable), "expendable pod"))
	}
	if step.LowersMinimumTo > 0 {
		parts = append(parts, fmt.Sprintf("lowers the pool's minimum to %d", step.LowersMinimumTo))
	}
	if len(down) > 0 {
		parts = append(parts, "downtime for "+text.Some(down, 2))
	}
	if len(crowded) > 0 {
		parts = append(parts, "still against the preferred anti-affinity of "+text.Some(crowded, 2))
	}
	return strings.Join(parts, "; ")
}

// DescribeSavings says what a plan frees.
func DescribeSavings(freed ebbv1.Savings) string {
	parts := []string{fmt.Sprintf("%.1f cores", freed.Cores), fmt.Sprintf("%.1f GiB", freed.MemoryGiB)}
	if freed.GPUs > 0 {
		parts = append(parts, text.Count(int(freed.GPUs), "GPU"))
	}
	words := fmt.Sprintf("%s, %.1f%% of the cluster's cost: %s", text.List(parts), freed.Percent, DescribeRate(freed.HourlyPrice))
	if freed.EstimatedNodes > 0 {
		words += fmt.Sprintf(", with an estimated price for %s", text.Count(freed.EstimatedNodes, "node"))
	}
	return words
}

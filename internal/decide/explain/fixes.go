package explain

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// change lifts the holds of one cause.
type change struct {
	ebbv1.Change
	cause holds.Cause
}

type singleFix struct {
	change
	Frees int
}

type changeSet struct {
	ebbv1.FixSet
	changes []change
	// needed are the causes on the nodes that then go. Lifting the others gains nothing.
	needed sets.Set[holds.Cause]
}

// rankedFixes has the fixes one at a time, by kind of cause, and in the sets that nodes need.
type rankedFixes struct {
	singles              []singleFix
	causes, combinations []changeSet
}

func (r rankedFixes) fillIn(summary *ebbv1.Summary) {
	summary.Fixes = []ebbv1.SingleFix{}
	for _, fix := range r.singles {
		summary.Fixes = append(summary.Fixes, ebbv1.SingleFix{Change: fix.Change, Frees: fix.Frees})
	}
	for _, set := range r.causes {
		summary.Causes = append(summary.Causes, set.FixSet)
	}
	for _, set := range r.combinations {
		summary.FixSets = append(summary.FixSets, set.FixSet)
	}
}

// heldNode has the causes of all of one node's holds.
type heldNode struct {
	*decide.Node
	causes sets.Set[holds.Cause]
}

const (
	// maxFixes bounds the single holds that are tried, and maxSets the sets of each sort.
	maxFixes = 10
	maxSets  = 3
	// maxReplanned is the most nodes that are planned from the start for each of them.
	maxReplanned = 200
)

// advisor works out what lifting holds would gain over a finished plan.
type advisor struct {
	view     *decide.View
	baseline *planner.Result
	// passing are the causes that the baseline ignores. They need no fix.
	passing sets.Set[holds.Cause]
	// changes are in the order of their first nodes.
	changes []change
	held    []heldNode
	// gains are keyed by the nodes that are no longer held.
	gains map[string]gain
	err   error
}

// gain is what a plan achieves without some holds.
type gain struct {
	// frees is net of the nodes that no longer go, and removed has all that do.
	frees   int
	removed []string
}

func rankFixes(v *decide.View, baseline *planner.Result) (rankedFixes, error) {
	a := &advisor{view: v, baseline: baseline, passing: baseline.Simulation.Lifted, gains: map[string]gain{}}
	a.collectHolds()
	ranked := rankedFixes{a.singles(), a.causes(), a.combinations()}
	return ranked, errors.Join(a.err, baseline.Simulation.Err())
}

func (a *advisor) collectHolds() {
	position := map[holds.Cause]int{}
	for i, verdict := range a.baseline.Verdicts {
		if verdict.Verdict != ebbv1.Held {
			continue
		}
		node := heldNode{a.view.Nodes[i], sets.New[holds.Cause]()}
		for _, hold := range verdict.Holds {
			cause := hold.Cause()
			if node.causes.Has(cause) || a.passing.Has(cause) {
				continue
			}
			if _, known := position[cause]; !known {
				position[cause] = len(a.changes)
				a.changes = append(a.changes, change{cause: cause, Change: ebbv1.Change{
					Code: hold.Code, Object: cause.Object, Title: cause.Remedy.Title + cause.Object.Key(), Fix: hold.Fix, Risk: cause.Remedy.Risk,
				}})
			}
			node.causes.Insert(cause)
			a.changes[position[cause]].Holds++
		}
		a.held = append(a.held, node)
	}
}

func (a *advisor) singles() []singleFix {
	alone := map[holds.Cause]int{}
	for _, node := range a.held {
		if len(node.causes) == 1 {
			alone[node.causes.UnsortedList()[0]]++
		}
	}
	promising := slices.SortedStableFunc(slices.Values(a.changes), func(x, y change) int {
		return cmp.Or(cmp.Compare(alone[y.cause], alone[x.cause]), cmp.Compare(y.Holds, x.Holds))
	})
	fixes := []singleFix{}
	for _, c := range promising[:min(len(promising), maxFixes)] {
		fixes = append(fixes, singleFix{c, a.gainWithout(sets.New(c.cause)).frees})
	}
	slices.SortStableFunc(fixes, func(x, y singleFix) int { return cmp.Or(cmp.Compare(y.Frees, x.Frees), cmp.Compare(y.Holds, x.Holds)) })
	return fixes
}

func (a *advisor) causes() []changeSet {
	var causes []changeSet
	for _, changes := range byRemedy(a.changes) {
		cause := a.try(changes)
		cause.Title = strconv.Itoa(len(changes)) + " " + text.Plural(len(changes), changes[0].cause.Remedy.One, changes[0].cause.Remedy.Many)
		causes = append(causes, cause)
	}
	slices.SortStableFunc(causes, func(x, y changeSet) int { return cmp.Or(cmp.Compare(y.Frees, x.Frees), cmp.Compare(y.Holds, x.Holds)) })
	return causes
}

// combinations are for the nodes that no single change frees. It tries all the holds of the
// nodes that have the fewest, and then every hold of the causes that such nodes combine.
func (a *advisor) combinations() []changeSet {
	nodes := slices.DeleteFunc(slices.Clone(a.held), func(node heldNode) bool { return len(node.causes) < 2 })
	slices.SortStableFunc(nodes, func(x, y heldNode) int { return cmp.Compare(len(x.causes), len(y.causes)) })
	sameHold := func(node heldNode, c change) bool { return node.causes.Has(c.cause) }
	sameCause := func(node heldNode, c change) bool {
		return slices.ContainsFunc(node.causes.UnsortedList(), func(h holds.Cause) bool { return h.Remedy == c.cause.Remedy })
	}
	var tried [][]change
	for _, belongs := range []func(heldNode, change) bool{sameHold, sameCause} {
		limit := len(tried) + maxSets
		for _, node := range nodes[:min(len(nodes), maxReplanned)] {
			changes := slices.DeleteFunc(slices.Clone(a.changes), func(c change) bool { return !belongs(node, c) })
			if len(tried) < limit && !slices.ContainsFunc(tried, func(other []change) bool { return slices.Equal(other, changes) }) {
				tried = append(tried, changes)
			}
		}
	}
	var useful []changeSet
	for _, changes := range tried {
		needed := a.try(changes).needed
		set := a.try(slices.DeleteFunc(changes, func(c change) bool { return !needed.Has(c.cause) }))
		if set.Frees > 0 && len(set.changes) > 1 && !slices.ContainsFunc(useful, func(other changeSet) bool { return slices.Equal(other.changes, set.changes) }) {
			useful = append(useful, set)
		}
	}
	slices.SortStableFunc(useful, func(x, y changeSet) int { return x.Compare(y.FixSet) })
	return useful
}

func byRemedy(changes []change) [][]change {
	var groups [][]change
	for _, c := range changes {
		i := slices.IndexFunc(groups, func(group []change) bool { return group[0].cause.Remedy == c.cause.Remedy })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

func (a *advisor) try(changes []change) changeSet {
	set, lifted := changeSet{changes: changes, needed: sets.New[holds.Cause]()}, sets.New[holds.Cause]()
	for _, c := range changes {
		set.Changes = append(set.Changes, c.Change)
	}
	var titles []string
	for _, group := range byRemedy(changes) {
		var names []string
		for _, c := range group {
			lifted.Insert(c.cause)
			names = append(names, c.Object.Key())
		}
		titles = append(titles, group[0].cause.Remedy.Title+text.Some(names, 2))
	}
	gained := a.gainWithout(lifted)
	for _, node := range a.held {
		causes := node.causes.UnsortedList()
		if lifted.HasAny(causes...) {
			set.Holds++
		}
		if gained.frees > 0 && slices.Contains(gained.removed, node.Name) {
			set.needed.Insert(causes...)
		}
	}
	set.Title, set.Frees = strings.Join(titles, ", with "), gained.frees
	return set
}

// gainWithout plans again. In a large cluster it goes on from the end of the plan instead.
func (a *advisor) gainWithout(lifted sets.Set[holds.Cause]) gain {
	var unheld []*decide.Node
	var key strings.Builder
	for _, node := range a.held {
		if lifted.IsSuperset(node.causes) {
			unheld = append(unheld, node.Node)
			key.WriteString(node.Name + " ")
		}
	}
	gained, known := a.gains[key.String()]
	switch {
	case known || len(unheld) == 0:
	case len(a.view.Nodes) > maxReplanned:
		gained.removed = a.baseline.Simulation.AlsoRemovable(unheld, lifted.Union(a.passing))
		gained.frees = len(gained.removed)
	default:
		gained.removed = a.removableWithout(lifted.Union(a.passing))
		gained.frees = max(0, len(gained.removed)-len(a.baseline.Removable))
	}
	a.gains[key.String()] = gained
	return gained
}

func (a *advisor) removableWithout(lifted sets.Set[holds.Cause]) []string {
	input := a.view.Input
	input.Workspace = nil // It holds the baseline's simulation.
	result, err := planner.Plan(decide.NewView(input), planner.Options{Lifted: lifted})
	if err != nil {
		a.err = errors.Join(a.err, err)
		return nil
	}
	return result.Removable
}

package planner

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

const (
	// maxFixes bounds the single holds that are tried, and maxSets the sets of each sort.
	maxFixes = 10
	maxSets  = 3
	// maxReplanned is the most nodes that are planned from the start for each of them.
	maxReplanned = 200
)

// Change lifts one hold.
type Change struct {
	Code verdict.Code `json:"code"`
	// Object is the workload, budget, volume or node that the hold comes from.
	Object string `json:"object"`
	// Title names the change, as in "a budget for kube-system/metrics-server".
	Title string `json:"title"`
	Fix   string `json:"fix"`
	Risk  string `json:"risk,omitempty"`
	// Holds counts the nodes that have this hold.
	Holds int `json:"holds"`

	remedy   *verdict.Remedy
	manifest *verdict.Manifest
}

// Name is the Object without its kind.
func (c Change) Name() string {
	_, name, _ := strings.Cut(c.Object, " ")
	return name
}

func (c Change) hold() hold { return hold{c.remedy, c.Object} }

// Fix is what one Change would gain.
type Fix struct {
	Change `json:",inline"`

	// Frees counts the further nodes that a plan without the hold removes. Another
	// hold or a lack of room can make that fewer than it holds.
	Frees int `json:"frees"`
}

// FixSet is what several changes would gain together.
type FixSet struct {
	Title   string   `json:"title"`
	Changes []Change `json:"changes"`
	// Holds counts the nodes that have any of their holds.
	Holds int `json:"holds"`
	Frees int `json:"frees"`

	// needed are the holds on the nodes that then go. Lifting the others gains nothing.
	needed sets.Set[hold]
}

// Compare puts first the set that frees the most nodes for each of its changes.
func (s FixSet) Compare(other FixSet) int {
	return cmp.Compare(other.Frees*len(s.Changes), s.Frees*len(other.Changes))
}

// hold is one thing that an operator could change. It may keep many nodes.
type hold struct {
	remedy *verdict.Remedy
	object string
}

func holdOf(reason verdict.Reason) hold {
	return hold{reason.Remedy, cmp.Or(reason.Workload, reason.Object)}
}

// heldNode has all the holds of one node.
type heldNode struct {
	*site
	holds sets.Set[hold]
}

// advisor works out what lifting holds would gain over a finished search.
type advisor struct {
	*simulation
	baseline findings
	// changes are in the order of their first nodes.
	changes []Change
	held    []heldNode
	// gains are keyed by the nodes that are no longer held.
	gains map[string]gain
}

// gain is what a plan achieves without some holds.
type gain struct {
	// frees is net of the nodes that no longer go, and removed has all that do.
	frees   int
	removed []string
}

// rankFixes fills in the fixes: one at a time, by cause, and in the sets that nodes need.
func (s *simulation) rankFixes(baseline findings, summary *Summary) {
	a := &advisor{simulation: s, baseline: baseline, gains: map[string]gain{}}
	a.collectHolds()
	summary.Fixes, summary.Causes, summary.FixSets = a.singles(), a.causes(), a.combinations()
}

func (a *advisor) collectHolds() {
	position := map[hold]int{}
	for i, n := range a.baseline.verdicts {
		if n.Verdict != verdict.Held {
			continue
		}
		node := heldNode{&a.sites[i], sets.New[hold]()}
		for _, reason := range n.Reasons {
			h := holdOf(reason)
			if h.remedy == nil || node.holds.Has(h) {
				continue
			}
			if _, known := position[h]; !known {
				change := Change{Code: reason.Code, Object: h.object, Fix: reason.Fix, Risk: h.remedy.Risk, remedy: h.remedy, manifest: reason.Manifest}
				change.Title = h.remedy.Title + change.Name()
				position[h], a.changes = len(a.changes), append(a.changes, change)
			}
			node.holds.Insert(h)
			a.changes[position[h]].Holds++
		}
		a.held = append(a.held, node)
	}
}

func (a *advisor) singles() []Fix {
	alone := map[hold]int{}
	for _, node := range a.held {
		if len(node.holds) == 1 {
			alone[node.holds.UnsortedList()[0]]++
		}
	}
	promising := slices.SortedStableFunc(slices.Values(a.changes), func(x, y Change) int {
		return cmp.Or(cmp.Compare(alone[y.hold()], alone[x.hold()]), cmp.Compare(y.Holds, x.Holds))
	})
	fixes := []Fix{}
	for _, change := range promising[:min(len(promising), maxFixes)] {
		fixes = append(fixes, Fix{change, a.gainWithout(sets.New(change.hold())).frees})
	}
	slices.SortStableFunc(fixes, func(x, y Fix) int { return cmp.Or(cmp.Compare(y.Frees, x.Frees), cmp.Compare(y.Holds, x.Holds)) })
	return fixes
}

func (a *advisor) causes() []FixSet {
	var causes []FixSet
	for _, changes := range byRemedy(a.changes) {
		cause := a.try(changes)
		cause.Title = strconv.Itoa(len(changes)) + " " + text.Plural(len(changes), changes[0].remedy.One, changes[0].remedy.Many)
		causes = append(causes, cause)
	}
	slices.SortStableFunc(causes, func(x, y FixSet) int { return cmp.Or(cmp.Compare(y.Frees, x.Frees), cmp.Compare(y.Holds, x.Holds)) })
	return causes
}

// combinations are for the nodes that no single change frees. It tries all the holds of the
// nodes that have the fewest, and then every hold of the causes that such nodes combine.
func (a *advisor) combinations() []FixSet {
	nodes := slices.DeleteFunc(slices.Clone(a.held), func(node heldNode) bool { return len(node.holds) < 2 })
	slices.SortStableFunc(nodes, func(x, y heldNode) int { return cmp.Compare(len(x.holds), len(y.holds)) })
	sameHold := func(node heldNode, c Change) bool { return node.holds.Has(c.hold()) }
	sameCause := func(node heldNode, c Change) bool {
		return slices.ContainsFunc(node.holds.UnsortedList(), func(h hold) bool { return h.remedy == c.remedy })
	}
	var tried [][]Change
	for _, belongs := range []func(heldNode, Change) bool{sameHold, sameCause} {
		limit := len(tried) + maxSets
		for _, node := range nodes[:min(len(nodes), maxReplanned)] {
			changes := slices.DeleteFunc(slices.Clone(a.changes), func(c Change) bool { return !belongs(node, c) })
			if len(tried) < limit && !slices.ContainsFunc(tried, func(other []Change) bool { return slices.Equal(other, changes) }) {
				tried = append(tried, changes)
			}
		}
	}
	var useful []FixSet
	for _, changes := range tried {
		needed := a.try(changes).needed
		set := a.try(slices.DeleteFunc(changes, func(c Change) bool { return !needed.Has(c.hold()) }))
		if set.Frees > 0 && len(set.Changes) > 1 && !slices.ContainsFunc(useful, func(other FixSet) bool { return slices.Equal(other.Changes, set.Changes) }) {
			useful = append(useful, set)
		}
	}
	slices.SortStableFunc(useful, FixSet.Compare)
	return useful
}

func byRemedy(changes []Change) [][]Change {
	var groups [][]Change
	for _, change := range changes {
		i := slices.IndexFunc(groups, func(group []Change) bool { return group[0].remedy == change.remedy })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], change)
	}
	return groups
}

func (a *advisor) try(changes []Change) FixSet {
	set, lifted := FixSet{Changes: changes, needed: sets.New[hold]()}, sets.New[hold]()
	var titles []string
	for _, group := range byRemedy(changes) {
		var names []string
		for _, change := range group {
			lifted.Insert(change.hold())
			names = append(names, change.Name())
		}
		titles = append(titles, group[0].remedy.Title+text.Some(names, 2))
	}
	gained := a.gainWithout(lifted)
	for _, node := range a.held {
		holds := node.holds.UnsortedList()
		if lifted.HasAny(holds...) {
			set.Holds++
		}
		if gained.frees > 0 && slices.Contains(gained.removed, node.Name) {
			set.needed.Insert(holds...)
		}
	}
	set.Title, set.Frees = strings.Join(titles, ", with "), gained.frees
	return set
}

// gainWithout plans again. In a large cluster it goes on from the end of the search instead.
func (a *advisor) gainWithout(lifted sets.Set[hold]) gain {
	var unheld []*site
	var key strings.Builder
	for _, node := range a.held {
		if lifted.IsSuperset(node.holds) {
			unheld = append(unheld, node.site)
			key.WriteString(node.Name + " ")
		}
	}
	gained, known := a.gains[key.String()]
	switch {
	case known || len(unheld) == 0:
	case len(a.sites) > maxReplanned:
		gained.removed = a.alsoRemovable(unheld, lifted)
		gained.frees = len(gained.removed)
	default:
		gained.removed = a.searchAfresh(lifted).removable
		gained.frees = max(0, len(gained.removed)-len(a.baseline.removable))
	}
	a.gains[key.String()] = gained
	return gained
}

func (s *simulation) searchAfresh(lifted sets.Set[hold]) findings {
	input := s.Input
	input.Workspace = nil // It holds this simulation.
	fresh, err := Look(input).simulate()
	if err != nil {
		s.err = errors.Join(s.err, err)
		return findings{}
	}
	fresh.lifted = lifted
	found := fresh.search(searchOptions{})
	s.err = errors.Join(s.err, fresh.err)
	return found
}

// alsoRemovable says which of some held nodes could go too, and changes
// nothing. The pods that the plan has put on them have to find other room.
func (s *simulation) alsoRemovable(held []*site, lifted sets.Set[hold]) (names []string) {
	sites, left := slices.Clone(s.sites), maps.Clone(s.left)
	s.simulator.Fork()
	s.lifted, held = lifted, s.inOrderOfWorth(held)
	for i, at := range held {
		at.leaving = len(held) - i
	}
	for _, at := range held {
		at.leaving = 0
		s.remove(at, marks.NodeOptimization, func(attempt) { names = append(names, at.Name) })
	}
	s.simulator.Revert()
	copy(s.sites, sites)
	s.left, s.lifted = left, nil
	return names
}

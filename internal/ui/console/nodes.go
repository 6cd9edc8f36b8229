package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

const (
	// A row has this many of its node's reasons, each cut to a length. The node's own page has all.
	reasonsInRow = 3
	reasonBytes  = 300
)

// nodeFilter selects nodes. An empty field selects all.
type nodeFilter struct {
	Verdict ebbv1.Verdict
	Code    ebbv1.Code
	Pool    string
	// Search is a part of the node's name, or of an object that keeps it.
	Search string
	// Fix is the title of one of the plan's fixes, and lifted are the holds that it would end.
	Fix    string
	lifted sets.Set[hold]
}

// hold is what a reason has in common with the change that lifts it.
type hold struct {
	code   ebbv1.Code
	object ebbv1.Object
}

func (s *survey) filterIn(query url.Values) nodeFilter {
	f := nodeFilter{
		Verdict: ebbv1.Verdict(query.Get("verdict")), Code: ebbv1.Code(query.Get("code")), Pool: query.Get("pool"), Search: query.Get("search"),
		Fix: query.Get("fix"), lifted: sets.New[hold](),
	}
	for _, set := range where(fixSetsOf(s.plan.Summary), func(set ebbv1.FixSet) bool { return set.Title == f.Fix }) {
		for _, change := range set.Changes {
			f.lifted.Insert(hold{change.Code, change.Object})
		}
	}
	return f
}

func (f nodeFilter) link() string {
	return nodesPage.link(url.Values{"verdict": {string(f.Verdict)}, "code": {string(f.Code)}, "pool": {f.Pool}, "search": {f.Search}, "fix": {f.Fix}})
}

// admits leaves the verdict to the tabs, which count what the other fields select.
func (f nodeFilter) admits(node surveyed) bool {
	byNameAlone := f.Code == "" && f.Fix == "" && mentions(f.Search, node.Name)
	return (f.Pool == "" || node.Pool == f.Pool) && (byNameAlone || slices.ContainsFunc(node.Reasons, f.asksFor(node)))
}

// asksFor returns a test for those of a node's reasons that meet the whole filter.
func (f nodeFilter) asksFor(node surveyed) func(ebbv1.Reason) bool {
	return func(r ebbv1.Reason) bool {
		return (f.Code == "" || r.Code == f.Code) &&
			(f.Fix == "" || f.lifted.Has(hold{r.Code, cmp.Or(r.Workload, r.Object)})) &&
			(mentions(f.Search, node.Name) || mentions(f.Search, r.Object.String(), r.Workload.String()))
	}
}

type nodeList struct {
	paged[nodeRow]
	Held, Nodes int
	Tabs        []tab
	Filter      nodeFilter
	// Choices are what a new search keeps.
	Choices map[string]string
	// FixIsGone is true when the plan no longer has the filter's fix.
	FixIsGone bool
	// Pools and Codes are the filter's choices.
	Pools []string
	Codes []ebbv1.Code
}

type nodeRow struct {
	surveyed
	// Step describes the node's removal, if the plan has one.
	Step string
	// Shown are the first of its reasons, and More counts the rest.
	Shown []ebbv1.Reason
	More  int
}

func (v *visit) nodes() (nodeList, error) {
	s, err := shown(v, v.plan())
	if err != nil {
		return nodeList{}, err
	}
	filter := s.filterIn(v.query)
	// A choice stays on offer while it is made, though no node may have it any more.
	pools, codes := sets.New(filter.Pool), sets.New(filter.Code)
	for _, node := range s.nodes {
		pools.Insert(node.Pool)
		for _, reason := range node.Reasons {
			codes.Insert(reason.Code)
		}
	}
	var divisions []division[surveyed]
	for _, outcome := range verdicts {
		if outcome == postponed && s.plan.Postponed == nil && filter.Verdict != postponed {
			continue
		}
		word := string(outcome)
		divisions = append(divisions, division[surveyed]{word, capital(word), word, func(n surveyed) bool { return n.Verdict == outcome }})
	}
	selected, tabs := divide(v, "verdict", where(s.nodes, filter.admits), divisions...)
	row := func(node surveyed) nodeRow {
		// A row has room for few reasons, so those that it was selected for come first.
		node.Reasons = firstWhere(node.Reasons, filter.asksFor(node))
		return s.rowOf(node)
	}
	return nodeList{
		paged: paginate(v, selected, row), Held: s.plan.Summary.Held, Nodes: len(s.nodes), Tabs: tabs,
		Filter: filter, Choices: v.choices("verdict", "fix"), FixIsGone: len(filter.lifted) == 0,
		Pools: sets.List(pools.Delete("")), Codes: sets.List(codes.Delete("")),
	}, nil
}

func (s *survey) rowOf(node surveyed) nodeRow {
	row := nodeRow{surveyed: node, More: max(0, len(node.Reasons)-reasonsInRow)}
	for _, reason := range node.Reasons[:len(node.Reasons)-row.More] {
		reason.Message = text.Clip(reason.Message, reasonBytes)
		row.Shown = append(row.Shown, reason)
	}
	if node.step > 0 {
		row.Step = "Step " + strconv.Itoa(node.step)
		if when := s.when(); when != "" {
			row.Step += ", " + when
		}
		row.Step += ": " + render.DescribeStep(s.plan.Upcoming()[node.step-1])
	}
	return row
}

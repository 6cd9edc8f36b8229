package console

import (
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
}

func (f nodeFilter) link() string {
	return nodesPage.link(url.Values{"verdict": {string(f.Verdict)}, "code": {string(f.Code)}, "pool": {f.Pool}, "search": {f.Search}})
}

// admits leaves the verdict to the tabs, which count what the other fields select.
func (f nodeFilter) admits(node surveyed) bool {
	names := func(r ebbv1.Reason) bool { return mentions(f.Search, r.Object.String(), r.Workload.String()) }
	return (f.Pool == "" || node.Pool == f.Pool) &&
		(f.Code == "" || ebbv1.HasCode(node.Reasons, f.Code)) &&
		(mentions(f.Search, node.Name) || slices.ContainsFunc(node.Reasons, names))
}

type nodeList struct {
	paged[nodeRow]
	Held, Nodes int
	Tabs        []tab
	Filter      nodeFilter
	// Pools and Codes are the filter's choices.
	Pools []string
	Codes []ebbv1.Code
}

type nodeRow struct {
	surveyed
	// Step describes the node's removal, if nothing holds it.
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
	q := v.query
	filter := nodeFilter{ebbv1.Verdict(q.Get("verdict")), ebbv1.Code(q.Get("code")), q.Get("pool"), q.Get("search")}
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
		word := string(outcome)
		divisions = append(divisions, division[surveyed]{word, capital(word), word, func(n surveyed) bool { return n.Verdict == outcome }})
	}
	selected, tabs := divide(v, "verdict", where(s.nodes, filter.admits), divisions...)
	return nodeList{
		paged: paginate(v, selected, s.rowOf), Held: s.plan.Summary.Held, Nodes: len(s.nodes), Tabs: tabs,
		Filter: filter, Pools: sets.List(pools.Delete("")), Codes: sets.List(codes.Delete("")),
	}, nil
}

func (s *survey) rowOf(node surveyed) nodeRow {
	row := nodeRow{surveyed: node, More: max(0, len(node.Reasons)-reasonsInRow)}
	for _, reason := range node.Reasons[:len(node.Reasons)-row.More] {
		reason.Message = text.Clip(reason.Message, reasonBytes)
		row.Shown = append(row.Shown, reason)
	}
	if node.step > 0 {
		row.Step = "Step " + strconv.Itoa(node.step) + ": " + render.DescribeStep(s.plan.Steps[node.step-1])
	}
	return row
}

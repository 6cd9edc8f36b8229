package planner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// Refusal is one cause for which nodes refuse a pod.
type Refusal struct {
	// Cause follows the count of nodes, as in "lack 500m CPU".
	Cause string   `json:"cause"`
	Nodes []string `json:"nodes"`

	kind  simulator.Cause
	count int
}

// Tally lists a pod's refusals, the commonest first.
type Tally []Refusal

// String reads like "3 nodes lack 500m CPU, 2 are in the wrong zone for volume data".
func (t Tally) String() string {
	if len(t) == 0 {
		return "there is none"
	}
	parts := make([]string, len(t))
	for i, refusal := range t {
		count := strconv.Itoa(refusal.count)
		if i == 0 {
			count = text.Count(refusal.count, "node")
		}
		parts[i] = count + " " + refusal.Cause
	}
	return strings.Join(parts, ", ")
}

// tally asks about every other node.
func (s *simulation) tally(m *mover, a *attempt) Tally {
	nodes, from := map[phrase][]string{}, a.from
	s.asReplacement(m, a, func(q question) {
		for i := range s.sites {
			to := &s.sites[i]
			if to == from {
				continue
			}
			if closed := to.closedTo(from); closed != open {
				nodes[are(string(closed))] = append(nodes[are(string(closed))], to.Name)
			} else if p, refused := q.ask(to); refused {
				nodes[p] = append(nodes[p], to.Name)
			}
		}
	})
	var tally Tally
	for p, names := range nodes {
		refusal := p.refusal(len(names))
		refusal.Nodes = names
		tally = append(tally, refusal)
	}
	return tally.sorted()
}

func (p phrase) refusal(nodes int) Refusal {
	return Refusal{Cause: text.Plural(nodes, p.one, p.many) + " " + p.rest, kind: p.kind, count: nodes}
}

func (t Tally) sorted() Tally {
	// What the scheduler refused says more than what was never a destination.
	slices.SortFunc(t, func(a, b Refusal) int {
		return cmp.Or(falseFirst(a.kind == "", b.kind == ""), cmp.Compare(b.count, a.count), cmp.Compare(a.Cause, b.Cause))
	})
	return t
}

// ruleFixes say how to lift each rule. The command that edits the workload follows.
var ruleFixes = map[simulator.Cause]string{
	simulator.Tainted:            "If it may run on those nodes, let it tolerate their taint",
	simulator.NodeName:           "Take nodeName out of its template",
	simulator.NodeAffinity:       "Widen its node selector or affinity, or label more nodes to match",
	simulator.HostPort:           "Reach it through a Service instead of a host port, or run fewer replicas",
	simulator.TopologySpread:     "Give its spread constraint nodeTaintsPolicy: Honor, a larger maxSkew or ScheduleAnyway",
	simulator.PodAffinity:        "Make its pod affinity preferred instead of required",
	simulator.PodAntiAffinity:    "Make its anti-affinity preferred instead of required, or run fewer replicas",
	simulator.OthersAntiAffinity: "Relax the anti-affinity of the pods that select it, or change its labels",
	simulator.SoftSpread:         "If it may be less even, give its spread constraint a larger maxSkew",
	simulator.SoftAntiAffinity:   "If the pods may be together, drop that preference from whichever has it",
	simulator.SoftNodeAffinity:   "If it may run on those nodes, drop its preferred node affinity",
	otherOS:                      "Give it a node selector for its own operating system",
	otherArchitecture:            "If its images run on both architectures, name both in its node affinity",
}

// nodeFixes are for the rules that no change to the workload lifts.
var nodeFixes = map[simulator.Cause]string{
	simulator.VolumeTopology: "Keep another node in the volume's zone, or move the data to a regional volume.",
	simulator.SingleZone:     "Nothing is wrong: this keeps the workload up if a zone fails.",
	lacksDriver:              "Run the driver's DaemonSet on those nodes too.",
}

// fix addresses the commonest refusal.
func (t Tally) fix(workload advice.Definition) string {
	switch {
	case len(t) == 0 || t[0].kind == "":
		return "Put another node in service that may take it: " + text.Kubectl("get", "nodes")
	case ruleFixes[t[0].kind] != "":
		return workload.Edit(ruleFixes[t[0].kind])
	}
	return cmp.Or(nodeFixes[t[0].kind], "Mend what the scheduler names. If this is a dump, add the objects that its warnings list.")
}

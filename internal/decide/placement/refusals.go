package placement

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// refusal is one cause for which nodes refuse a pod.
type refusal struct {
	ebbv1.Refusal
	kind  simulator.Cause
	count int
}

// refusals are a pod's refusals, the commonest first.
type refusals []refusal

// String reads like "3 nodes lack 500m CPU, 2 are in the wrong zone for volume data".
func (t refusals) String() string {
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

// listRefusals asks about every other node.
func (s *Simulation) listRefusals(m *mover, a *attempt) refusals {
	nodes, from := map[phrase][]string{}, a.from
	s.asReplacement(m, a, func(q question) {
		for i := range s.sites {
			to := &s.sites[i]
			if to == from {
				continue
			}
			if closed := to.closedTo(from); closed != decide.Open {
				nodes[are(string(closed))] = append(nodes[are(string(closed))], to.Name)
			} else if p, refused := q.ask(to); refused {
				nodes[p] = append(nodes[p], to.Name)
			}
		}
	})
	var all refusals
	for p, names := range nodes {
		refusal := p.refusal(len(names))
		refusal.Nodes = names
		all = append(all, refusal)
	}
	return all.sorted()
}

func (p phrase) refusal(nodes int) refusal {
	return refusal{Refusal: ebbv1.Refusal{Cause: text.Plural(nodes, p.one, p.many) + " " + p.rest}, kind: p.kind, count: nodes}
}

func (t refusals) sorted() refusals {
	// What the scheduler refused says more than what was never a destination.
	slices.SortFunc(t, func(a, b refusal) int {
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
func (t refusals) fix(workload advice.Definition) ebbv1.Fix {
	switch {
	case len(t) == 0 || t[0].kind == "":
		return ebbv1.Fix{Advice: "Put another node in service that may take it", Command: text.Kubectl("get", "nodes")}
	case ruleFixes[t[0].kind] != "":
		return workload.Edit(ruleFixes[t[0].kind])
	}
	return ebbv1.Fix{Advice: cmp.Or(nodeFixes[t[0].kind], "Mend what the scheduler names. If this is a dump, add the objects that its warnings list.")}
}

// maxAskedInFull is the largest cluster in which every reason of a plan puts its
// pod to the filters on every node. That grows with the square of the nodes.
const maxAskedInFull = 200

// countRefusals is listRefusals without names, for a large cluster. It leaves the filters
// out where the screen has the answer. So a node that is short of room counts as
// that, even if a rule about other pods stands in the way too, unless rulesFirst is set.
func (s *Simulation) countRefusals(m *mover, a *attempt, rulesFirst bool) refusals {
	counts, from, screen := map[phrase]int{}, a.from, s.screenOf(m)
	s.asReplacement(m, a, func(q question) {
		ask := func(to *site, standsFor int) {
			if p, refused := q.ask(to); refused {
				counts[p] += standsFor
			}
		}
		var closed counters[decide.Closure]
		var barred counters[string]
		var short counters[simulator.Shortfall]
		for i := range s.sites {
			switch to := &s.sites[i]; {
			case to == from:
			case to.closedTo(from) != decide.Open:
				closed.count(to.closedTo(from), to)
			case !screen.Admits(to.simulated):
				// The taints decide whether it is for them or for the node selector.
				barred.count(to.taints, to)
			case rulesFirst || screen.Shortfall(to.simulated) == 0:
				ask(to, 1)
			default:
				short.count(screen.Shortfall(to.simulated), to)
			}
		}
		for _, group := range closed {
			counts[are(string(group.key))] += group.nodes
		}
		for _, group := range barred {
			ask(group.first, group.nodes)
		}
		for _, group := range short {
			p := lack(q.amounts(s.simulator.Lacking(group.key)))
			p.kind = simulator.LacksResources
			counts[p] += group.nodes
		}
	})
	var all refusals
	for p, count := range counts {
		all = append(all, p.refusal(count))
	}
	return all.sorted()
}

// counters count nodes by a key that has too few values to be worth a map.
type counters[K comparable] []alike[K]

type alike[K comparable] struct {
	key   K
	first *site
	nodes int
}

func (t *counters[K]) count(key K, at *site) {
	i := slices.IndexFunc(*t, func(group alike[K]) bool { return group.key == key })
	if i < 0 {
		i, *t = len(*t), append(*t, alike[K]{key: key, first: at})
	}
	(*t)[i].nodes++
}

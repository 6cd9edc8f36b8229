package planner

import (
	"slices"

	"github.com/ebb-autoscaler/ebb/simulator"
)

// maxTallied is the largest cluster in which every reason of a plan puts its
// pod to the filters on every node. That grows with the square of the nodes.
const maxTallied = 200

// census is a tally without names, for a large cluster. It leaves the filters
// out where the screen has the answer. So a node that is short of room counts as
// that, even if a rule about other pods stands in the way too, unless rulesFirst is set.
func (s *simulation) census(m *mover, a *attempt, rulesFirst bool) Tally {
	counts, from, screen := map[phrase]int{}, a.from, s.screenOf(m)
	s.asReplacement(m, a, func(q question) {
		ask := func(to *site, standsFor int) {
			if p, refused := q.ask(to); refused {
				counts[p] += standsFor
			}
		}
		var closed tallies[closure]
		var barred tallies[string]
		var short tallies[simulator.Shortfall]
		for i := range s.sites {
			switch to := &s.sites[i]; {
			case to == from:
			case to.closedTo(from) != open:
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
	var tally Tally
	for p, count := range counts {
		tally = append(tally, p.refusal(count))
	}
	return tally.sorted()
}

// tallies count nodes by a key that has too few values to be worth a map.
type tallies[K comparable] []alike[K]

type alike[K comparable] struct {
	key   K
	first *site
	nodes int
}

func (t *tallies[K]) count(key K, at *site) {
	i := slices.IndexFunc(*t, func(group alike[K]) bool { return group.key == key })
	if i < 0 {
		i, *t = len(*t), append(*t, alike[K]{key: key, first: at})
	}
	(*t)[i].nodes++
}

package planner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// inOrderOfWorth sorts candidates by the burden of their removal for the cost freed.
// Among equals, it takes from the pool's fullest zone: a cloud that finds its
// zones uneven may end a node of its own choosing.
func (s *simulation) inOrderOfWorth(candidates []*site) []*site {
	type candidate struct {
		*site
		cost, burden float64
		// depth is how many of its pool's nodes the zone has when this one's turn comes.
		depth int
	}
	cost, burdens := s.costOf(), s.burdens(candidates)
	sorted := make([]candidate, len(candidates))
	for i, c := range candidates {
		sorted[i] = candidate{site: c, cost: cost(c.node), burden: burdens[i] / cost(c.node)}
	}
	byWorth := func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.burden, b.burden), cmp.Compare(b.cost, a.cost))
	}
	slices.SortStableFunc(sorted, byWorth)

	zones := s.zoneSizes()
	for i := range sorted {
		zone := zoneOf(sorted[i].node)
		sorted[i].depth = zones[zone]
		zones[zone]--
	}
	slices.SortStableFunc(sorted, func(a, b candidate) int { return cmp.Or(byWorth(a, b), cmp.Compare(b.depth, a.depth)) })

	ordered := make([]*site, len(sorted))
	for i, c := range sorted {
		ordered[i] = c.site
	}
	return ordered
}

type poolZone struct {
	pool *pool
	zone string
}

func zoneOf(n *node) poolZone { return poolZone{n.pool, n.Labels[corev1.LabelTopologyZone]} }

func (s *simulation) zoneSizes() map[poolZone]int {
	sizes := map[poolZone]int{}
	for i := range s.sites {
		if at := &s.sites[i]; at.isServing() && !at.emptied {
			sizes[zoneOf(at.node)]++
		}
	}
	return sizes
}

package placement

import (
	"cmp"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// These bound the search.
const (
	// maxSearched is how many nodes are searched for one pod, and maxClearings how many of those are then tried.
	maxSearched  = 64
	maxClearings = 4
	// maxDepth is how often a displaced pod may in turn displace others.
	maxDepth = 3
	// maxTries is how many clearings are tried for all the pods of one node.
	maxTries = 64
)

// The effort of displacing a pod is its size, as a share of the pod that it makes way for, and these.
const (
	rerouteEffort  = 0.02
	evictionEffort = 4
	// homelessFactor is for a pod that fits nowhere either, until others make way in turn.
	homelessFactor = 16
)

// clearing is a way to make room for one pod on one node.
type clearing struct {
	at        *site
	displaced []*mover
	effort    float64
}

// clearings returns the likeliest ways to make room for a pod, the least effort first. It searches the nodes that lack the least.
func (s *Simulation) clearings(m *mover, from *site, a *attempt, depth int) (found []clearing) {
	screen, trial := s.screenOf(m), s.tryLater(m.replacement)
	// A rerouted pod moved in an earlier action, when the room of this one's evictions was not there yet.
	mayEvictOn := func(at *site) bool { return a.leeway.evictions > 0 && m.origin == from && a.leeway.donors.Has(at.node) }
	var nearest ranking
	for i := range s.sites {
		at := &s.sites[i]
		if (len(at.arrivals) > 0 || mayEvictOn(at)) && a.mayFill(at, m, from) && screen.Admits(at.simulated) {
			if lack := shareLacking(at.simulated.Room(), screen.Needs); lack > 0 {
				nearest.add(at.simulated, -lack)
			}
		}
	}
	searched := 0
	nearest.useUp(func(i int) bool {
		if at := &s.sites[i]; !trial().WouldSkew(at.simulated) {
			searched++
			if c, possible := s.clearingOn(at, screen.Needs, s.optionsOn(at, m, a, mayEvictOn(at), depth), a.leeway.evictions); possible {
				found = append(found, c)
			}
		}
		return searched < maxSearched
	})
	slices.SortStableFunc(found, func(a, b clearing) int { return cmp.Compare(a.effort, b.effort) })
	return found[:min(len(found), maxClearings)]
}

// mayFill reports whether a node is one that stays, and is open to a pod.
func (a *attempt) mayFill(to *site, m *mover, from *site) bool {
	return to != from && to != a.from && to.leaving == 0 && to.closedTo(from) == decide.Open && mayAmendTo(m, from, to)
}

// shareLacking sums, over the dimensions, the share of the needs that the room lacks.
func shareLacking(room, needs simulator.Amounts) (sum float64) {
	for d, need := range needs {
		if need > 0 && need > room[d] {
			sum += float64(need-room[d]) / float64(need)
		}
	}
	return sum
}

// option is a pod that could make way.
type option struct {
	*mover
	effort float64
}

// optionsOn returns the pods of a node that could make way for one. Those that fit nowhere must be smaller, so that a chain of them ends.
func (s *Simulation) optionsOn(at *site, m *mover, a *attempt, withOwn bool, depth int) (options []option) {
	size := func(m *mover) (sum float64) {
		for d, need := range s.screenOf(m).Needs {
			sum += float64(need) / max(a.leeway.spare[d], 1)
		}
		return sum
	}
	hasRoom := func(m *mover) bool {
		for simulated := range s.screenOf(m).Nodes() {
			if a.mayFill(&s.sites[simulated.Index()], m, at) {
				return true
			}
		}
		return false
	}
	whole := size(m)
	for _, other := range s.displaceableOn(at, withOwn) {
		// The pods of the node that goes may need it where it is. A drain tells its own pods from the displaced by their workloads.
		if s.reachOn(a.from).MayMatch(other.replacement.Labels) || other.origin == at && a.leeway.owners.Has(other.owner()) {
			continue
		}
		share := size(other) / whole
		o := option{other, share + rerouteEffort}
		if !hasRoom(other) {
			if depth == maxDepth || share >= 1 {
				continue
			}
			o.effort *= homelessFactor
		}
		if other.origin == at {
			o.effort += evictionEffort
		}
		options = append(options, o)
	}
	return options
}

// clearingOn picks, again and again, the pod that frees the most of what is still lacking for its effort.
func (s *Simulation) clearingOn(at *site, needs simulator.Amounts, options []option, evictions int) (_ clearing, possible bool) {
	c, lack := clearing{at: at}, slices.Clone(needs)
	reduce := func(by simulator.Amounts) {
		for d, amount := range by {
			if lack[d] > 0 {
				lack[d] = max(lack[d]-amount, 0)
			}
		}
	}
	for reduce(at.simulated.Room()); slices.Max(lack) > 0; {
		best, most := -1, 0.0
		for i, o := range options {
			var freed float64
			for d, amount := range s.screenOf(o.mover).Needs {
				freed += float64(min(amount, lack[d])) / float64(max(lack[d], 1))
			}
			if freed/o.effort > most && (o.origin != at || evictions > 0) {
				best, most = i, freed/o.effort
			}
		}
		if best < 0 {
			return c, false
		}
		o := options[best]
		if reduce(s.screenOf(o.mover).Needs); o.origin == at {
			evictions--
		}
		c.displaced, c.effort, options = append(c.displaced, o.mover), c.effort+o.effort, slices.Delete(options, best, best+1)
	}
	sortForEviction(c.displaced, at.simulated.Allocatable())
	return c, true
}

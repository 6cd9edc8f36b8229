package placement

import (
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Drains plans what remains of the running drains. The oldest has the first pick of the room, so no two count on the same.
// It is for one pass, and is of no use once another simulation has taken the view's workspace.
type Drains struct {
	// simulation has the cluster as it is now, with the replacements that are on their way.
	simulation *Simulation
	rests      map[*decide.Node]Rest
	// landing are the replacements that have no node yet.
	landing []*mover
}

// Rest is what remains of one drain. Every pod is checked, so that none is evicted for a node that cannot be emptied after all.
type Rest struct {
	Moves []decide.Move
	// Stuck says why a pod fits nowhere, if one does. There are no moves then.
	Stuck []ebbv1.Reason

	// placed has a seating for each of the moves that need room.
	placed []seating
}

// PlanDrains plans the rest of every running drain, and then the drains that await Jobs.
func PlanDrains(v *decide.View) (*Drains, error) {
	s, err := New(v)
	if err != nil {
		return nil, err
	}
	for i := range s.sites {
		if marks.HasTaint(s.sites[i].Node, marks.NextTaint) {
			s.sites[i].leaving = 1
		}
	}
	d := &Drains{simulation: s, rests: map[*decide.Node]Rest{}, landing: s.seatReplacements()}
	s.Suppose(func() {
		for _, n := range slices.Concat(v.InFlight.Drains, v.InFlight.AwaitingJobs) {
			a := s.tryToEmpty(s.siteOf(n), toCheck)
			if len(a.stuck) > 0 {
				reasons, _ := s.whyStuck(a)
				d.rests[n] = Rest{Stuck: reasons}
				s.drop(a)
				continue
			}
			d.rests[n] = Rest{Moves: s.movesOf(a), placed: slices.DeleteFunc(slices.Clone(a.placed), func(p seating) bool { return p.unbound })}
			s.keep(a)
		}
	})
	return d, s.err
}

// Rest returns that of a draining node.
func (d *Drains) Rest(n *decide.Node) Rest { return d.rests[n] }

// MayGoNow reports whether one of a drain's moves can be made now, whatever becomes of the moves before it and of
// other drains. Its place must be good in the cluster as it is, and not depend on a pod that has yet to get its own.
func (d *Drains) MayGoNow(n *decide.Node, index int) bool {
	rest := d.rests[n]
	if index >= len(rest.placed) {
		return index == 0 // Expendable pods go last.
	}
	p, others := rest.placed[index], slices.Clone(d.landing)
	for _, earlier := range rest.placed[:index] {
		others = append(others, earlier.mover)
	}
	return !p.dependsOnAny(others) && d.simulation.fits(p, d.simulation.siteOf(n))
}

// Begin has later answers count on one of a drain's moves.
func (d *Drains) Begin(n *decide.Node, index int) {
	if placed := d.rests[n].placed; index < len(placed) {
		p := placed[index]
		d.simulation.simulator.Add(p.replacement, p.to.simulated)
		d.landing = append(d.landing, p.mover)
	}
}

// fits checks a seating again, and changes nothing.
func (s *Simulation) fits(p seating, from *site) bool {
	s.simulator.Fork()
	defer s.simulator.Revert()
	s.cordon(from)
	a := attempt{from: from, departed: s.replacementsSoFar(from)}
	preferences := s.preferencesOf(p.mover, a.partOn(p.from))
	if !p.move.ReplacementFirst {
		s.simulator.Remove(p.pod, p.from.simulated)
	}
	return s.objection(p.mover, preferences, p.to) == "" && s.simulator.Try(p.replacement).Fits(p.to.simulated)
}

package placement

import (
	"maps"
	"slices"

	"github.com/ebb-autoscaler/ebb/simulator"
)

// Transact keeps what try does to the simulation only if that returns true. Transactions nest.
func (s *Simulation) Transact(try func() (keep bool)) (kept bool) {
	sites, left, lifted, watched := slices.Clone(s.sites), maps.Clone(s.left), s.Lifted, s.watched
	actions, keptForDemand, reach, seats := len(s.proposed.actions), maps.Clone(s.demand.kept), len(s.leaversReach), s.rollouts.seats()
	s.simulator.Fork()
	if try() {
		s.simulator.Commit()
		return true
	}
	s.simulator.Revert()
	// Sites are pointed to, so they stay where they are.
	s.sites = s.sites[:copy(s.sites, sites)]
	s.left, s.Lifted, s.watched, s.demand.kept = left, lifted, watched, keptForDemand
	s.proposed.truncate(actions)
	s.rollouts.restore(seats)
	if len(s.leaversReach) != reach {
		s.leaversReach = simulator.Reach{}
		for i := range s.sites {
			if s.sites[i].emptied {
				s.addSelectorsOn(&s.sites[i], s.leaversReach)
			}
		}
	}
	return false
}

// Suppose takes back all that try does to the simulation.
func (s *Simulation) Suppose(try func()) {
	s.Transact(func() bool {
		try()
		return false
	})
}

func (p *proposals) truncate(actions int) {
	for _, action := range p.actions[actions:] {
		for _, move := range action.Moves {
			delete(p.firstMoves, move.Pod)
		}
	}
	p.actions = p.actions[:actions]
}

func (r *rolloutRoom) seats() [][]*site {
	seats := make([][]*site, len(r.surges))
	for i, extra := range r.surges {
		seats[i] = extra.seats
	}
	return seats
}

func (r *rolloutRoom) restore(seats [][]*site) {
	for i, extra := range r.surges {
		r.seat(extra, seats[i])
	}
}

package placement

import (
	"cmp"
	"errors"
	"iter"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// fitsOnlyAlone is the obstacle of a replacement that needs its pod's port, or may not be beside it.
const fitsOnlyAlone = "it fits only once the pod is gone"

// move takes one pod off a node and finds its replacement a place, or changes nothing.
func (s *Simulation) move(m *mover, a *attempt) (seating, bool) {
	p := seating{mover: m, from: a.from, move: decide.Move{Pod: m.pod, From: a.from.Name, MakesRoom: a.stays, Steered: s.isSteered(m), Downtime: m.surge.Obstacle}}
	preferences := s.preferencesOf(m, a)
	if m.surge.Possible {
		if s.seat(&p, a, preferences) {
			s.simulator.Remove(m.pod, a.from.simulated)
			p.move.ReplacementFirst = true
			return p, true
		}
		if s.mustSurge(m) {
			return p, false
		}
		p.move.Downtime = fitsOnlyAlone
	}
	s.simulator.Fork()
	s.simulator.Remove(m.pod, a.from.simulated)
	if !s.seat(&p, a, preferences) {
		s.simulator.Revert()
		return p, false
	}
	s.simulator.Commit()
	return p, true
}

// mustSurge reports whether a pod may go only once its replacement is Ready.
func (s *Simulation) mustSurge(m *mover) bool {
	return m.surge.Possible && (!s.Holds.BudgetAllows(m.pod) || !s.allowsDowntime(m.pod))
}

func (s *Simulation) allowsDowntime(pod *corev1.Pod) bool {
	return s.Holds.AllowsDowntime(pod) || len(s.Lifted) > 0 && s.Lifted.Has(s.Holds.Downtime(pod, fitsOnlyAlone).Cause())
}

func (s *Simulation) preferencesOf(m *mover, a *attempt) *simulator.Preferences {
	if m.unbound {
		return &simulator.Preferences{}
	}
	return s.simulator.Preferences(m.replacement, a.from.simulated, a.departed)
}

// objection says why Ebb sends a pod to no such node, whatever the scheduler makes of it, or returns "".
// A pending pod is the scheduler's alone.
func (s *Simulation) objection(m *mover, preferences *simulator.Preferences, to *site) simulator.Cause {
	switch {
	case m.unbound:
		return ""
	case s.Settings.NodeOptimization.RespectPreferredAntiAffinity && !preferences.IsApart(to.simulated):
		return simulator.PodAntiAffinity
	}
	return cmp.Or(s.cannotStart(m, to), preferences.Worsened(to.simulated), s.overfills(m, to))
}

// seat places a replacement. Like the scheduler, it meets a preferred anti-affinity if it can.
func (s *Simulation) seat(p *seating, a *attempt, preferences *simulator.Preferences) bool {
	if s.mayStray(p.mover) != nil {
		return false
	}
	trial := s.tryLater(p.replacement)
	place := func(mustBeApart bool) *site {
		return s.placeOnFirst(trial, func(yield func(*site) bool) {
			for to := range s.plannedFirst(p.mover, a, trial) {
				accepted := (!mustBeApart || preferences.IsApart(to.simulated)) && s.objection(p.mover, preferences, to) == ""
				if accepted && (!a.amends || mayAmendTo(p.mover, a.from, to)) && s.sparesRollouts(p.mover, a, to) && !yield(to) {
					return
				}
			}
		})
	}
	if p.to = place(true); p.to == nil && preferences.WantsApart() {
		p.to, p.move.BreaksPreference = place(false), true
	}
	if p.to == nil {
		p.move.BreaksPreference = false
		return false
	}
	used := s.useAt(p.to)
	p.move.To, used.use = p.to.Name, used.plus(p.use)
	return true
}

func (s *Simulation) sparesRollouts(m *mover, a *attempt, to *site) bool {
	if !a.keepsRolloutRoom {
		return true
	}
	cramped := s.reseatAround(m, to)
	a.cramped = cmp.Or(cramped, a.cramped)
	return cramped == nil
}

// place puts a pending pod on the best destination that the scheduler's filters accept, or returns nil.
func (s *Simulation) place(m *mover) *site {
	trial := s.tryLater(m.replacement)
	return s.placeOnFirst(trial, s.destinations(m, nil, trial))
}

// lazyTrial spares a pod that has room nowhere the cost of a trial.
type lazyTrial func() *simulator.Trial

func (s *Simulation) tryLater(pod *corev1.Pod) lazyTrial {
	return sync.OnceValue(func() *simulator.Trial { return s.simulator.Try(pod) })
}

func (s *Simulation) placeOnFirst(trial lazyTrial, destinations iter.Seq[*site]) *site {
	for to := range destinations {
		if trial().Fits(to.simulated) {
			s.settle(trial(), to)
			return to
		}
	}
	return nil
}

func (s *Simulation) settle(trial *simulator.Trial, to *site) {
	if err := trial.Place(to.simulated); err != nil {
		s.err = errors.Join(s.err, err)
	}
}

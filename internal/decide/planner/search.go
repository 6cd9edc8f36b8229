package planner

import (
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

type searchOptions struct {
	// explain picks the needed nodes whose reasons are wanted. Finding them is most of the work.
	explain func(*node) bool
	// watch is shown the drain of the watched node: its own if it has one, or
	// else one tried in the cluster as the steps leave it.
	watched *node
	watch   func(attempt)
}

func (o searchOptions) show(a attempt) {
	if a.from.node == o.watched {
		o.watch(a)
	}
}

// findings are the result of one search.
type findings struct {
	steps []Step
	// removable are the nodes of the steps, and those that could go but for a restraint.
	removable []string
	// moves point into the steps of a steered plan, by pod.
	moves map[string]*Move
	// verdicts are in the order of View.nodes.
	verdicts []NodeVerdict
}

func (f *findings) decide(at *site, outcome verdict.Verdict, reasons []verdict.Reason) {
	f.verdicts[at.index] = NodeVerdict{Name: at.Name, Pool: at.poolName(), Verdict: outcome, Reasons: reasons}
}

// search gives every node its verdict.
func (s *simulation) search(options searchOptions) findings {
	f := findings{steps: []Step{}, moves: map[string]*Move{}, verdicts: make([]NodeVerdict, len(s.sites))}
	by := s.Actor()
	active, restrained := s.sortOut(&f, by)

	active = s.inOrderOfWorth(active)
	s.expectToLeave(active, by)
	s.seatPendingPods()
	s.finishDrains(options)
	s.reserveRolloutRoom()
	staying := s.removeAll(active, by, func(a attempt) {
		f.add(s.step(a, by), s.Steered)
		f.removable = append(f.removable, a.from.Name)
		f.decide(a.from, verdict.Remove, nil)
		options.show(a)
	})
	if by == marks.Evictor {
		// What the Evictor leaves, node optimization might still take if it were on.
		restrained, staying = append(restrained, staying...), nil
	}
	s.explainStaying(&f, staying, options)
	if n := options.watched; n != nil && !s.sites[n.index].emptied {
		a := s.tryToEmpty(&s.sites[n.index], toCheck)
		options.show(a)
		s.drop(a)
	}

	// Restrained nodes are emptied after the steps, and only to learn whether they could be.
	restrained = s.inOrderOfWorth(restrained)
	s.expectToLeave(restrained, marks.NodeOptimization)
	staying = s.removeAll(restrained, marks.NodeOptimization, func(a attempt) {
		reasons := s.restraints(a.from.node)
		if !s.Settings.NodeOptimization.Enabled && (len(reasons) == 0 || !s.Settings.Evictor.Enabled) {
			reasons = append(reasons, s.optimizationOff())
		}
		f.removable = append(f.removable, a.from.Name)
		f.decide(a.from, verdict.Skipped, reasons)
	})
	s.explainStaying(&f, staying, options)
	return f
}

// Actor returns who takes nodes. Node optimization takes all that the Evictor would.
func (v *View) Actor() marks.Actor {
	if v.Settings.NodeOptimization.Enabled {
		return marks.NodeOptimization
	}
	return marks.Evictor
}

// sortOut decides the skipped and held nodes, and returns the others.
func (s *simulation) sortOut(f *findings, by marks.Actor) (active, restrained []*site) {
	for i := range s.sites {
		at := &s.sites[i]
		if skips := s.skips(at.node); len(skips) > 0 {
			f.decide(at, verdict.Skipped, skips)
			continue
		}
		holds := s.holdsOn(at.node)
		switch {
		case slices.ContainsFunc(holds, func(r verdict.Reason) bool { return !s.lifted.Has(holdOf(r)) }):
			f.decide(at, verdict.Held, holds)
		case len(s.restraints(at.node)) > 0 || !s.isFor(by, at):
			restrained = append(restrained, at)
		default:
			active = append(active, at)
		}
	}
	return active, restrained
}

// isFor reports whether a node is of the kind that the actor takes.
func (s *simulation) isFor(by marks.Actor, at *site) bool {
	if by == marks.NodeOptimization {
		return true
	}
	used, all := at.simulated.Requested(), at.simulated.Allocatable()
	utilization := max(share(used.MilliCPU, all.MilliCPU), share(used.Memory, all.Memory))
	return s.Settings.Evictor.Enabled && utilization < s.Settings.Evictor.Threshold
}

// finishDrains moves the pods that a drain under way has still to move.
func (s *simulation) finishDrains(options searchOptions) {
	for i := range s.sites {
		if at := &s.sites[i]; at.claim != nil && at.claim.Step == marks.Draining {
			if a := s.tryToEmpty(at, toRemove); a.succeeded() {
				options.show(a)
				s.keep(a)
			} else {
				s.drop(a)
			}
		}
	}
}

// removeAll empties every candidate that it can, and returns the rest. The
// first pass leaves out nodes that have taken pods in, so that a pod moves a
// second time only when nothing else frees a node. The last pass frees none.
func (s *simulation) removeAll(candidates []*site, by marks.Actor, emptied func(attempt)) []*site {
	for pass := 0; len(candidates) > 0; pass++ {
		var staying []*site
		for i, at := range candidates {
			expected := at.leaving > 0
			at.leaving = 0
			spared := pass == 0 && len(at.arrivals) > 0 || s.Steered && !s.mayReroute(at)
			if !spared && s.remove(at, by, emptied) {
				continue
			}
			if staying = append(staying, at); expected && s.Steered {
				// Its room may let another go in its place.
				s.expectToLeave(candidates[i+1:], by)
			}
		}
		if pass > 0 && len(staying) == len(candidates) {
			break
		}
		candidates = s.inOrderOfWorth(staying)
	}
	return candidates
}

func (s *simulation) remove(at *site, by marks.Actor, emptied func(attempt)) bool {
	if !s.isFor(by, at) || len(s.limitsOn(at, by)) > 0 {
		return false
	}
	if at.stuck != nil && !s.hasRoomFor(at.stuck, at) {
		return false
	}
	a := s.tryToEmpty(at, toRemove)
	if len(a.stuck) > 0 {
		at.stuck = a.stuck[0]
	}
	if !a.succeeded() {
		s.drop(a)
		return false
	}
	emptied(a)
	s.keep(a)
	return true
}

package placement

import (
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// watch follows one node's pods.
type watch struct {
	node  *decide.Node
	fates []ebbv1.PodFate
}

// Watch has the simulation note what becomes of a node's pods, for [Simulation.WatchedFates].
func (s *Simulation) Watch(n *decide.Node) { s.watched = watch{node: n} }

// WatchedFates ends the watch. It returns the fates in the node's own drain if it has had one, or else in one tried now.
func (s *Simulation) WatchedFates() []ebbv1.PodFate {
	watched := s.watched
	if s.watched = (watch{}); watched.node == nil || s.IsRemoved(watched.node) {
		return watched.fates
	}
	a := s.tryToEmpty(s.siteOf(watched.node), toCheck)
	defer s.drop(a)
	return s.fates(a)
}

// fates lists the pods of an open attempt: those that move in their order, then the rest.
func (s *Simulation) fates(a attempt) []ebbv1.PodFate {
	fates := []ebbv1.PodFate{}
	for _, p := range a.placed {
		fates = append(fates, ebbv1.PodFate{Move: p.move.Public(), Fate: ebbv1.FateMoves})
	}
	for _, pod := range a.from.displaced {
		fates = append(fates, ebbv1.PodFate{Move: s.proposed.firstMoves[pod].Public(), Fate: ebbv1.FateMoves})
	}
	for _, m := range a.stuck {
		fate := ebbv1.PodFate{Move: ebbv1.Move{Pod: m.name()}, Fate: ebbv1.FateFitsNowhere}
		for _, refused := range s.listRefusals(m, &a) {
			fate.Refusals = append(fate.Refusals, refused.Refusal)
		}
		fates = append(fates, fate)
	}
	for _, pod := range s.Cluster.PodsOn(a.from.Name) {
		name := cluster.NameOf(pod).String()
		i := slices.IndexFunc(fates, func(f ebbv1.PodFate) bool { return f.Pod == name })
		if i < 0 {
			i, fates = len(fates), append(fates, ebbv1.PodFate{Move: ebbv1.Move{Pod: name}, Fate: ebbv1.FateExpendable})
		}
		switch {
		case cluster.IsFinished(pod):
			fates[i].Fate = ebbv1.FateFinished
		case cluster.IsTerminating(pod):
			fates[i].Fate = ebbv1.FateTerminating
		case cluster.GoesWithNode(pod):
			fates[i].Fate = ebbv1.FateGoesWithNode
		case marks.IsReleased(pod):
			fates[i].Fate = ebbv1.FateReplaced
		}
		for _, hold := range s.Holds.Pod(pod) {
			fates[i].Holds = append(fates[i].Holds, hold.Code)
		}
	}
	return fates
}

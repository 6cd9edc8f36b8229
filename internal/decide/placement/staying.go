package placement

import (
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
)

// explainBatch is how many nodes have their replacements in memory ahead of their turn.
const explainBatch = 32

// Staying says why a node cannot be removed as the simulation stands.
type Staying struct {
	Node    *decide.Node
	Reasons []ebbv1.Reason
	// Holds are those of the reasons that only a simulation shows to be holds.
	Holds []holds.Hold
}

// WhyStaying explains nodes, and changes nothing. While it tries one batch, another
// core works out the replacements of the next, which depend on the input alone.
func (s *Simulation) WhyStaying(nodes []*decide.Node) (explained []Staying) {
	for batch := range slices.Chunk(nodes, explainBatch) {
		nodes = nodes[len(batch):]
		next := nodes[:min(len(nodes), explainBatch)]
		wait := inBackground(func() {
			for _, n := range next {
				s.moversOn(s.siteOf(n))
			}
		})
		for _, n := range batch {
			reasons, held := s.reasonsToStay(s.siteOf(n))
			explained = append(explained, Staying{n, reasons, held})
		}
		wait()
	}
	return explained
}

func (s *Simulation) reasonsToStay(at *site) ([]ebbv1.Reason, []holds.Hold) {
	a := s.tryToEmpty(at, toCheck)
	reasons, held := s.whyStuck(a)
	reasons = append(reasons, s.limitsOn(at, ebbv1.NodeOptimization)...)
	if s.drop(a); len(reasons) > 0 {
		return reasons, held
	}
	if at.awaitsReplacement {
		return []ebbv1.Reason{at.Reason(ebbv1.NoRoom, "Its room is kept for the replacement of a pod that is moving.", ebbv1.Fix{Advice: "Nothing to do."})}, nil
	}
	a = s.tryToEmpty(at, toRemove)
	if s.drop(a); a.cramped != nil {
		return []ebbv1.Reason{s.rolloutReason(a.cramped)}, nil
	}
	return s.secondMove(a), nil
}

// inBackground starts some work. If that panics, so does wait, where the caller can recover.
func inBackground(work func()) (wait func()) {
	outcome := make(chan any, 1)
	go func() {
		defer func() { outcome <- recover() }()
		work()
	}()
	return func() {
		if cause := <-outcome; cause != nil {
			panic(cause)
		}
	}
}

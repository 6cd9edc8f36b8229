package planner

import (
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// explainBatch is how many nodes have their replacements in memory ahead of their turn.
const explainBatch = 32

// explainStaying decides the needed nodes. While it tries one batch, another
// core works out the replacements of the next, which depend on the input alone.
func (s *simulation) explainStaying(f *findings, staying []*site, options searchOptions) {
	var wanted []*site
	for _, at := range staying {
		f.decide(at, verdict.Needed, nil)
		if options.explain != nil && options.explain(at.node) {
			wanted = append(wanted, at)
		}
	}
	for batch := range slices.Chunk(wanted, explainBatch) {
		wanted = wanted[len(batch):]
		next := wanted[:min(len(wanted), explainBatch)]
		wait := inBackground(func() {
			for _, at := range next {
				s.moversOn(at.node)
			}
		})
		for _, at := range batch {
			if reasons := s.reasonsToStay(at); verdict.Has(reasons, verdict.Downtime) {
				f.decide(at, verdict.Held, slices.DeleteFunc(reasons, func(r verdict.Reason) bool { return r.Code != verdict.Downtime }))
			} else {
				f.decide(at, verdict.Needed, reasons)
			}
		}
		wait()
	}
}

func (s *simulation) reasonsToStay(at *site) []verdict.Reason {
	a := s.tryToEmpty(at, toCheck)
	reasons := append(s.misfits(a), s.limitsOn(at, marks.NodeOptimization)...)
	if s.drop(a); len(reasons) > 0 {
		return reasons
	}
	a = s.tryToEmpty(at, toRemove)
	if s.drop(a); a.cramped != nil {
		return []verdict.Reason{s.rolloutReason(a.cramped)}
	}
	return s.secondMove(at)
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

package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// moment counts the changes to a snapshot.
type moment uint64

// basis is what a trial has read from a snapshot ahead of the filters. They read all else when they run.
type basis struct {
	at moment
	// isVolatile is true if it has read more than the rest can tell: claims, or which nodes count for a spread.
	isVolatile bool
	// sought has a label of each pod that the trial's rules could count.
	sought []label
	// repelledBy is how many rules of other pods select the trial's.
	repelledBy int
}

func (s *snapshot) basisOf(pod *corev1.Pod, sought []*selector, counters []*spreadCounter) basis {
	b := basis{at: s.now, isVolatile: slices.Contains(counters, nil)}
	if b.isVolatile {
		return b
	}
	for _, chosen := range sought {
		oneOf, _ := s.rarestOf(chosen)
		b.sought = append(b.sought, oneOf...)
	}
	s.pods.watch(b.sought)
	b.repelledBy, _ = s.repelling.lastChangeFor(pod)
	return b
}

// Again returns a Trial for the same pod, on the Simulator as it is now.
// That is t itself unless something that bears on the pod has changed.
func (t *Trial) Again() *Trial {
	if t.isCurrent() {
		return t
	}
	return t.simulator.Try(t.pod)
}

func (t *Trial) isCurrent() bool {
	s, b := t.simulator.snapshot, t.basis
	if b.isVolatile || s.relabelled > b.at || slices.ContainsFunc(b.sought, func(l label) bool { return s.pods.changed[l] > b.at }) {
		return false
	}
	rules, changed := s.repelling.lastChangeFor(t.pod)
	return rules == b.repelledBy && changed <= b.at
}

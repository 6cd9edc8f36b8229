package planner

import (
	"cmp"
	"slices"

	"github.com/ebb-autoscaler/ebb/simulator"
)

// picksBeforeSorting is about as many scans for the best as cost one sort.
const picksBeforeSorting = 32

type ranked struct {
	index int
	score float64
}

func (a ranked) beats(b ranked) bool {
	return a.score > b.score || a.score == b.score && a.index < b.index
}

// ranking orders its nodes only as far as asked, since the first destination is nearly always the last one tried.
type ranking []ranked

func (r *ranking) add(node *simulator.Node, score float64) {
	*r = append(*r, ranked{node.Index(), score})
}

// useUp offers each node's index, the best first, until one is taken. It reports whether none was, and leaves the ranking empty.
func (r *ranking) useUp(declines func(index int) bool) bool {
	all := *r
	*r = all[:0]
	for i := range all.bestFirst {
		if !declines(i) {
			return false
		}
	}
	return true
}

// bestFirst yields the index of each node.
func (r ranking) bestFirst(yield func(int) bool) {
	for i := range r {
		if i < picksBeforeSorting {
			r[i:].bringBestToFront()
		} else if i == picksBeforeSorting {
			slices.SortFunc(r[i:], func(a, b ranked) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.index, b.index)) })
		}
		if !yield(r[i].index) {
			return
		}
	}
}

func (r ranking) bringBestToFront() {
	best := 0
	for i, candidate := range r {
		if candidate.beats(r[best]) {
			best = i
		}
	}
	r[0], r[best] = r[best], r[0]
}

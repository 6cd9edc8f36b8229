package placement

import (
	"container/heap"

	"github.com/ebb-autoscaler/ebb/simulator"
)

type ranked struct {
	index int
	score float64
}

// ranking orders its nodes only as far as asked, since the first destination is nearly always the last one tried.
// It is a heap with the best on top.
type ranking []ranked

func (r ranking) Len() int      { return len(r) }
func (r ranking) Swap(i, j int) { r[i], r[j] = r[j], r[i] }
func (r ranking) Less(i, j int) bool {
	return r[i].score > r[j].score || r[i].score == r[j].score && r[i].index < r[j].index
}

func (r *ranking) Push(node any) { *r = append(*r, node.(ranked)) }

func (r *ranking) Pop() any {
	last := len(*r) - 1
	node := (*r)[last]
	*r = (*r)[:last]
	return node
}

func (r *ranking) add(node *simulator.Node, score float64) {
	*r = append(*r, ranked{node.Index(), score})
}

// useUp offers each node's index, the best first, until one is taken. It reports whether none was, and leaves the ranking empty.
func (r *ranking) useUp(declines func(index int) bool) bool {
	for heap.Init(r); len(*r) > 0; heap.Pop(r) {
		if !declines((*r)[0].index) {
			*r = (*r)[:0]
			return false
		}
	}
	return true
}

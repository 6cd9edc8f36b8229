package removal

import (
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
)

// maxFailures in a row end the search for ways to make room, which is slow.
const maxFailures = 8

// remover empties nodes for one method.
type remover struct {
	*placement.Simulation
	by    ebbv1.Method
	wants func(*placement.Simulation, *decide.Node) bool
	// patience is how many more times rerouting may fail to free a node that was expected to go.
	patience int
}

// removeAll empties every candidate that it can and still wants, and returns the others. The first pass leaves out nodes
// that have taken pods in, so that a pod moves a second time only when nothing else frees a node. The last pass frees none.
func (r *remover) removeAll(candidates []*decide.Node) []*decide.Node {
	for pass := 0; len(candidates) > 0; pass++ {
		var staying []*decide.Node
		for i, n := range candidates {
			wasLeaving, spared := r.ExpectToStay(n), pass == 0 && r.HasArrivals(n)
			if !spared && r.wants(r.Simulation, n) && (r.TryToRemove(n, r.by) || wasLeaving && r.removeByRerouting(n)) {
				continue
			}
			if staying = append(staying, n); wasLeaving && r.Steered {
				// Its room may let another go in its place.
				r.ExpectToLeave(candidates[i+1:], r.by)
			}
		}
		if pass > 0 && len(staying) == len(candidates) {
			return staying
		}
		candidates = r.InOrderOfWorth(staying)
	}
	return nil
}

// removeByRerouting makes room with the pods that move anyway.
func (r *remover) removeByRerouting(n *decide.Node) bool {
	if r.patience == 0 {
		return false
	}
	if !r.TryToMakeRoom(n, r.by, nil) {
		r.patience--
		return false
	}
	r.patience = maxFailures
	return true
}

// removeByEvictingOthers is for the nodes that cannot go otherwise. It reports whether any has.
func (r *remover) removeByEvictingOthers(candidates []*decide.Node, donors sets.Set[*decide.Node]) (freed bool) {
	failures := 0
	for n := range r.CoveredBySpareRoom(candidates) {
		if r.TryToMakeRoom(n, r.by, donors) {
			freed, failures = true, 0
		} else if failures++; failures == maxFailures {
			break
		}
	}
	return freed
}

package explain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// passingHolds are those that Ebb's own moves put on the other pods of their workloads, until the replacements are Ready.
// The loop waits them out. A forecast that counted them would lose most of its nodes with each eviction.
type passingHolds struct {
	causes sets.Set[holds.Cause]
	// lastReady are the pods that would cause downtime only if they moved now.
	lastReady sets.Set[*corev1.Pod]
}

func findPassingHolds(v *decide.View) passingHolds {
	passing := passingHolds{sets.New[holds.Cause](), sets.New[*corev1.Pod]()}
	for owner := range disruptedOwners(v) {
		for _, pod := range v.Cluster.PodsOf(owner) {
			for _, hold := range v.Holds.Pod(pod) {
				if !slices.Contains([]ebbv1.Code{ebbv1.DisruptionBudget, ebbv1.Downtime, ebbv1.Rollout}, hold.Code) {
					continue
				}
				if lasting, found := v.UnyieldingPDB(pod); found && lasting.Cause() == hold.Cause() {
					continue
				}
				if passing.causes.Insert(hold.Cause()); hold.Code == ebbv1.Downtime {
					passing.lastReady.Insert(pod)
				}
			}
		}
	}
	return passing
}

func disruptedOwners(v *decide.View) sets.Set[cluster.Ref] {
	owners := sets.New[cluster.Ref]()
	for _, move := range v.InFlight.Moves {
		if move.Owner != nil {
			owners.Insert(*move.Owner)
		}
	}
	for _, n := range v.InFlight.Drains {
		for _, workload := range n.Claim.Disrupted {
			owners.Insert(workload.Owner)
		}
	}
	return owners
}

// clearDowntime corrects moves that will be made only once the holds have passed.
func (p passingHolds) clearDowntime(actions []decide.Action) {
	for _, action := range actions {
		for i, move := range action.Moves {
			if p.lastReady.Has(move.Pod) {
				action.Moves[i].Downtime = ""
			}
		}
	}
}

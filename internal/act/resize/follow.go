package resize

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// evictionInFlight is how long after it was recorded an eviction may still take
// effect. It is the API server's limit on a request.
const evictionInFlight = time.Minute

// FollowRestart closes the record of the restart under way once its outcome is
// known, and reports whether it did. It changes no pod, so no switch stops it.
func (r *Resizer) FollowRestart(ctx context.Context, view *planner.View) (changed bool, err error) {
	restart := view.State.Restart
	if restart == nil {
		return false, nil
	}
	outcome, over := outcomeOf(view, restart)
	if !over {
		return false, nil
	}
	err = r.drainer.UpdateState(ctx, func(s *state.State) {
		s.Restart, s.LastRestart = nil, view.Now
		if outcome.kind == journal.Failed {
			s.BarRestarts(restart.Workload, outcome.words, view.Now)
		}
	})
	if err != nil {
		return false, err
	}
	message := "The restart is over: " + outcome.words + "."
	if outcome.kind == journal.Failed {
		message += " No pod of " + restart.Workload.String() + " is restarted for a day, or until `ebb resume`."
	}
	r.drainer.Journal.Record(journal.Entry{Kind: outcome.kind, Pod: restart.Pod, Message: message})
	return true, nil
}

type outcome struct {
	kind  journal.Kind
	words string
}

// outcomeOf counts pods instead of matching names, since a replacement may have any.
func outcomeOf(view *planner.View, restart *state.Restart) (_ outcome, over bool) {
	elapsed, timeout := view.Now.Sub(restart.Since), view.Settings.NodeOptimization.DrainTimeout.Duration
	owner, count := view.Cluster.Workload(restart.Owner), countPods(view, restart.Owner, restart.UID)
	stillRuns := slices.ContainsFunc(view.Cluster.PodsOf(restart.Owner), func(pod *corev1.Pod) bool {
		return pod.UID == restart.UID && cluster.IsActive(pod)
	})
	switch {
	case stillRuns:
		return outcome{journal.Undone, "the eviction never took place"}, elapsed > evictionInFlight
	case owner == nil || owner.Replicas == 0:
		return outcome{journal.Restarted, "its owner wants no replacement"}, true
	case count.bound < owner.Replicas || count.ready < min(restart.Ready, owner.Replicas):
		return outcome{journal.Failed, "the replacement was not Ready within " + text.Duration(timeout)}, elapsed > timeout
	case !view.State.MaySize(view.Settings):
		return outcome{journal.Restarted, "the replacement is Ready, and sizing has stopped"}, true
	case countMisfits(view, restart.Owner) >= restart.Misfits:
		return outcome{journal.Failed, "the replacement came back without its new size"}, true
	}
	return outcome{journal.Restarted, "the replacement is Ready"}, true
}

type podCount struct{ bound, ready int }

func countPods(view *planner.View, owner cluster.Ref, except types.UID) podCount {
	var count podCount
	for _, pod := range view.Cluster.PodsOf(owner) {
		if pod.UID == except || pod.Spec.NodeName == "" || !cluster.IsActive(pod) {
			continue
		}
		if count.bound++; cluster.IsPodReady(pod) {
			count.ready++
		}
	}
	return count
}

func countMisfits(view *planner.View, owner cluster.Ref) int {
	var count int
	for _, pod := range view.Cluster.PodsOf(owner) {
		if cluster.IsActive(pod) && view.Fit(pod).Due() {
			count++
		}
	}
	return count
}

package lifecycle

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// evictionInFlight is how long after it was recorded an eviction may still take
// effect. It is the API server's limit on a request.
const evictionInFlight = time.Minute

// RestartOutcome is how a restart has ended.
type RestartOutcome int

// The outcomes. A restart that is under way has none.
const (
	_ RestartOutcome = iota
	Restarted
	NotEvicted
	RestartFailed
)

// RestartProgress is where the restart under way stands.
type RestartProgress struct {
	Phase   marks.Phase
	Outcome RestartOutcome
	// Cause is a clause that goes with the outcome.
	Cause string
}

// BeginRestart returns the record and the first step of an action that restarts one pod.
func BeginRestart(v *decide.View, action decide.Action) (state.Restart, MoveStep) {
	step := firstStep(v, action.Moves[0], action.Purpose)
	// A pod that is being killed for its memory is not Ready, and its replacement has to be.
	step.Record.Ready = countReady(v, *step.Record.Owner, step.Record.UID) + 1
	workload, _ := v.Cluster.TopOwnerOf(step.Pod)
	return state.Restart{Move: step.Record, Workload: workload, Since: v.Now, WrongSize: v.CountWrongSize(*step.Record.Owner)}, step
}

// NextOfRestart judges a restart. It never calls for an eviction, so no switch stops it.
func NextOfRestart(v *decide.View, restart *state.Restart) RestartProgress {
	elapsed, timeout := v.Now.Sub(restart.Since), v.Settings.NodeOptimization.DrainTimeout.Duration+restart.Grace()
	owner := v.Cluster.Workload(ptr.Deref(restart.Owner, cluster.Ref{}))
	over := func(outcome RestartOutcome, cause string) RestartProgress {
		return RestartProgress{restart.Phase, outcome, cause}
	}
	var phase marks.Phase
	switch begun := v.HasBegun(restart.Move); {
	case !begun && elapsed > evictionInFlight:
		return over(NotEvicted, "the eviction never took place")
	case !begun:
		return RestartProgress{Phase: restart.Phase}
	case owner == nil || owner.Replicas == 0:
		return over(Restarted, "its owner wants no replacement")
	case len(v.BoundPodsOf(owner.Ref, restart.UID)) < owner.Replicas:
		phase = marks.Binding
	case countReady(v, owner.Ref, restart.UID) < min(restart.Ready, owner.Replicas):
		phase = marks.Starting
	case !v.State.MaySize(v.Settings):
		return over(Restarted, "the replacement is Ready, and sizing has stopped")
	case v.CountWrongSize(owner.Ref) >= restart.WrongSize:
		return over(RestartFailed, "the replacement came back without its new size")
	default:
		return over(Restarted, "the replacement is Ready")
	}
	if elapsed > timeout {
		return over(RestartFailed, "the replacement was not Ready within "+text.Duration(timeout))
	}
	return RestartProgress{Phase: phase}
}

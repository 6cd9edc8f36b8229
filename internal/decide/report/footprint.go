package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// slowCloud is how long a request for a minimum is watched for after it was taken back.
const slowCloud = 5 * time.Minute

// Footprint lists what disconnecting Ebb would put back.
func Footprint(v *decide.View) ebbv1.Footprint {
	f := ebbv1.Footprint{
		TypeMeta:     ebbv1.TypeMeta("Footprint"),
		ClaimedNodes: []string{}, MarkedNodes: []string{}, ReleasedPods: []string{}, Minimums: []ebbv1.LoweredMinimum{},
		Webhook: v.State.WebhookRegistered, Steering: len(v.State.Steering.Tickets) > 0,
	}
	if lost := v.State.Lost; lost != nil {
		warn(&f, "%s", lost.Cause)
	}
	for _, n := range v.Nodes {
		next, room := cluster.Taint(n.Node, marks.NextTaint.Key), cluster.Taint(n.Node, marks.RoomTaint.Key)
		switch {
		case n.ClaimToUndo() != nil:
			f.ClaimedNodes = append(f.ClaimedNodes, n.Name)
		case n.ClaimErr != nil:
			warn(&f, "node %s is left as it is: %v", n.Name, n.ClaimErr)
		case next != nil && next.Value == v.Namespace, room != nil && room.Value == v.Namespace,
			marks.IsShieldedBy(n.Node, v.Namespace), marks.IsProtectedBy(n, v.Namespace):
			f.MarkedNodes = append(f.MarkedNodes, n.Name)
		}
	}
	for _, pod := range v.Cluster.Pods {
		if (marks.IsReleasedBy(pod, v.Namespace) || v.LostRelease(pod) != nil) && pod.DeletionTimestamp == nil {
			f.ReleasedPods = append(f.ReleasedPods, cluster.NameOf(pod).String())
		}
		if marks.HasDeletionCostBy(pod, v.Namespace) && pod.DeletionTimestamp == nil {
			f.MarkedPods = append(f.MarkedPods, cluster.NameOf(pod).String())
		}
		if marks.IsGatedBy(pod, v.Namespace) {
			f.GatedPods = append(f.GatedPods, cluster.NameOf(pod).String())
		}
	}
	if running := v.State.Replacement; running != nil {
		for _, launch := range running.Launches {
			warn(&f, "Ebb has asked for a %s, which the autoscaler removes unless a running Ebb withdraws it first", launch.Kind())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.State.Pools)) {
		if lowering := v.State.Pools[name].Lowering; lowering != nil {
			addMinimum(v, &f, name, lowering)
		}
	}
	return f
}

func addMinimum(v *decide.View, f *ebbv1.Footprint, name string, lowering *state.Lowering) {
	var pool state.PoolFacts
	listed := v.Pool(name) != nil
	if listed {
		pool = v.Pool(name).PoolFacts
	}
	// A node that is being deleted may still count towards the target.
	size := min(pool.TargetSize, len(slices.DeleteFunc(slices.Clone(pool.Nodes), func(name string) bool {
		return marks.IsBeingDeleted(v.Cluster.Node(name))
	})))
	switch original := lowering.Restorable(pool); {
	case !lowering.TouchesBackend():
		f.Minimums = append(f.Minimums, ebbv1.LoweredMinimum{Pool: name, Current: lowering.Floor, Original: lowering.Original()})
	case !listed:
		f.LostPools = append(f.LostPools, name)
		warn(f, "pool %s is not to be found, so its original minimum of %d stays on record", name, lowering.BackendOriginal)
	case !pool.MinimumLowerable:
		// The back end may not even be reading its minimum.
		f.Minimums = append(f.Minimums, ebbv1.LoweredMinimum{Pool: name, Current: lowering.Applied, Original: original, AtCloud: true, Starts: max(original-size, 0)})
	case lowering.IsForeign(pool.MinSize):
		warn(f, "someone has changed the minimum of pool %s from Ebb's %d to %d, so it stays", name, lowering.Applied, pool.MinSize)
	case pool.MinSize == original && lowering.Applied == original && lowering.Requested == original && v.Now.Sub(lowering.RequestedAt) > slowCloud:
		warn(f, "pool %s has its original minimum, but the cloud may yet act on a request for %d: check again in an hour", name, lowering.Lowest)
	default:
		if original < lowering.BackendOriginal {
			warn(f, "pool %s had a minimum of %d, and its maximum now allows only %d", name, lowering.BackendOriginal, original)
		}
		f.Minimums = append(f.Minimums, ebbv1.LoweredMinimum{Pool: name, Current: pool.MinSize, Original: original, AtCloud: true, Starts: max(original-size, 0)})
	}
}

func warn(f *ebbv1.Footprint, format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

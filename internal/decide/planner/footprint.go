package planner

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// slowCloud is how long a request for a minimum is watched for after it was taken back.
const slowCloud = 5 * time.Minute

// Footprint is all that Ebb has changed and not yet put back. Its JSON is a public format.
type Footprint struct {
	metav1.TypeMeta `json:",inline"`

	ClaimedNodes []string `json:"claimedNodes"`
	// MarkedNodes are in service, with a taint or a shield of Ebb's.
	MarkedNodes []string `json:"markedNodes"`
	// ReleasedPods have been taken from their ReplicaSets.
	ReleasedPods []string `json:"releasedPods"`
	// GatedPods wait behind Ebb's scheduling gate.
	GatedPods []string `json:"gatedPods,omitempty"`
	// Steering is true while a replacement may yet get the gate, or still have Ebb's nomination.
	Steering bool             `json:"steering,omitempty"`
	Minimums []LoweredMinimum `json:"minimums"`
	// Webhook is true while the pod webhook is registered.
	Webhook bool `json:"webhook,omitempty"`
	// LostPools have a lowered minimum on record, and are not among the back end's.
	LostPools []string `json:"lostPools,omitempty"`
	// Warnings say what this Ebb will leave as it is.
	Warnings []string `json:"warnings,omitempty"`
}

// LoweredMinimum is a minimum that is still at Ebb's value.
type LoweredMinimum struct {
	Pool     string `json:"pool"`
	Current  int    `json:"current"`
	Original int    `json:"original"`
	// AtCloud is false when Ebb has lowered only the minSize in its own settings.
	AtCloud bool `json:"atCloud"`
	// Starts is how many machines the original can start.
	Starts int `json:"starts"`
}

// HasMarks reports whether a node or a pod still bears a mark of Ebb's, or its webhook is still registered.
func (f Footprint) HasMarks() bool {
	return len(f.ClaimedNodes)+len(f.MarkedNodes)+len(f.ReleasedPods)+len(f.GatedPods) > 0 || f.Steering || f.Webhook
}

// Footprint lists what disconnecting Ebb would put back.
func (v *View) Footprint() Footprint {
	f := Footprint{
		TypeMeta:     metav1.TypeMeta{APIVersion: settings.APIVersion, Kind: "Footprint"},
		ClaimedNodes: []string{}, MarkedNodes: []string{}, ReleasedPods: []string{}, Minimums: []LoweredMinimum{},
		Webhook: v.State.WebhookRegistered, Steering: v.State.Steering.Ticket != nil,
	}
	for _, n := range v.nodes {
		next, room := cluster.Taint(n.Node, marks.NextTaint.Key), cluster.Taint(n.Node, marks.RoomTaint.Key)
		switch {
		case n.claimErr != nil:
			f.warn("node %s is left as it is: %v", n.Name, n.claimErr)
		case n.claim != nil:
			f.ClaimedNodes = append(f.ClaimedNodes, n.Name)
		case next != nil && next.Value == v.Namespace, room != nil && room.Value == v.Namespace,
			next == nil && marks.HasTaint(n.Node, marks.ClaimTaint), marks.IsShieldedBy(n.Node, v.Namespace):
			f.MarkedNodes = append(f.MarkedNodes, n.Name)
		}
	}
	for _, pod := range v.Cluster.Pods {
		if marks.IsReleasedBy(pod, v.Namespace) && pod.DeletionTimestamp == nil {
			f.ReleasedPods = append(f.ReleasedPods, cluster.NameOf(pod).String())
		}
		if marks.IsGatedBy(pod, v.Namespace) {
			f.GatedPods = append(f.GatedPods, cluster.NameOf(pod).String())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.State.Pools)) {
		if lowering := v.State.Pools[name].Lowering; lowering != nil {
			v.addMinimum(&f, name, lowering)
		}
	}
	return f
}

func (v *View) addMinimum(f *Footprint, name string, lowering *state.Lowering) {
	pool, listed := v.Pool(name)
	// A node that is being deleted may still count towards the target.
	size := min(pool.TargetSize, len(slices.DeleteFunc(slices.Clone(pool.Nodes), func(name string) bool {
		return marks.IsBeingDeleted(v.Cluster.Node(name))
	})))
	switch original := lowering.Restorable(pool); {
	case !lowering.TouchesBackend():
		f.Minimums = append(f.Minimums, LoweredMinimum{Pool: name, Current: lowering.Floor, Original: lowering.Original()})
	case !listed:
		f.LostPools = append(f.LostPools, name)
		f.warn("pool %s is not to be found, so its original minimum of %d stays on record", name, lowering.BackendOriginal)
	case !pool.MinimumLowerable:
		// The back end may not even be reading its minimum.
		f.Minimums = append(f.Minimums, LoweredMinimum{Pool: name, Current: lowering.Applied, Original: original, AtCloud: true, Starts: max(original-size, 0)})
	case lowering.IsForeign(pool.MinSize):
		f.warn("someone has changed the minimum of pool %s from Ebb's %d to %d, so it stays", name, lowering.Applied, pool.MinSize)
	case pool.MinSize == original && lowering.Applied == original && lowering.Requested == original && v.Now.Sub(lowering.RequestedAt) > slowCloud:
		f.warn("pool %s has its original minimum, but the cloud may yet act on a request for %d: check again in an hour", name, lowering.Lowest)
	default:
		if original < lowering.BackendOriginal {
			f.warn("pool %s had a minimum of %d, and its maximum now allows only %d", name, lowering.BackendOriginal, original)
		}
		f.Minimums = append(f.Minimums, LoweredMinimum{Pool: name, Current: pool.MinSize, Original: original, AtCloud: true, Starts: max(original-size, 0)})
	}
}

func (f *Footprint) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

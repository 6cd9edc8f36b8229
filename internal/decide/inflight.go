package decide

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// InFlight is what the running actions have reserved, as the claims and the state record it.
// A simulation keeps their room for them, and [View.Rival] their workloads and PodDisruptionBudgets.
type InFlight struct {
	// Drains are the nodes that are being emptied, the oldest drain first.
	Drains []*Node
	// AwaitingJobs are the nodes that will be, once their Jobs have ended.
	AwaitingJobs []*Node
	// Moves are those of the drains and of a restart.
	Moves []marks.Move
	// replacedBy has, for each replacement that is on record, the claim that waits for it.
	replacedBy map[types.UID]*marks.Claim
}

func (v *View) findInFlight() InFlight {
	running := InFlight{replacedBy: map[types.UID]*marks.Claim{}}
	for _, n := range v.Claimed {
		if n.Claim != nil && n.Claim.Step == ebbv1.AwaitingJobs {
			running.AwaitingJobs = append(running.AwaitingJobs, n)
		}
		if v.isInDrain(n) {
			running.Drains, running.Moves = append(running.Drains, n), append(running.Moves, n.Claim.Moves...)
			for _, workload := range n.Claim.Disrupted {
				for _, pod := range workload.Replacements {
					running.replacedBy[pod] = n.Claim
				}
			}
		}
	}
	slices.SortStableFunc(running.Drains, func(a, b *Node) int { return a.Claim.DrainBegan().Compare(b.Claim.DrainBegan()) })
	if restart := v.State.Restart; restart != nil {
		running.Moves = append(running.Moves, restart.Move)
	}
	return running
}

// isInDrain is true of a node that the autoscaler has taken too, until its drain times out, since that could still resume.
func (v *View) isInDrain(n *Node) bool {
	return n.Claim != nil && n.Claim.Step == ebbv1.Draining &&
		(!marks.IsBeingDeleted(n.Node) || v.Now.Sub(n.Claim.Since) <= v.Settings.NodeOptimization.DrainTimeout.Duration)
}

// IsMoving reports whether a running action is moving the pod with this UID.
func (f InFlight) IsMoving(pod types.UID) bool {
	return slices.ContainsFunc(f.Moves, func(move marks.Move) bool { return move.UID == pod })
}

// Displacing returns the draining nodes for which a pod, named as "default/web-0", makes room.
func (f InFlight) Displacing(pod string) (nodes []string) {
	for _, n := range f.Drains {
		if slices.Contains(n.Claim.Displaced, pod) {
			nodes = append(nodes, n.Name)
		}
	}
	return nodes
}

// IsReplacement reports whether a running drain has a pod on record as a replacement.
func (f InFlight) IsReplacement(pod *corev1.Pod) bool { return f.replacedBy[pod.UID] != nil }

// PodOf returns the pod that a move takes, or nil once it is gone.
func (v *View) PodOf(move marks.Move) *corev1.Pod {
	pods := cluster.InNamespace(v.Cluster.Pods, move.Namespace)
	i, found := slices.BinarySearchFunc(pods, move.Name, func(pod *corev1.Pod, name string) int { return strings.Compare(pod.Name, name) })
	if found && pods[i].UID == move.UID {
		return pods[i]
	}
	return nil
}

// HasBegun is false of a move that is on record, and has done nothing to its pod.
func (v *View) HasBegun(move marks.Move) bool {
	pod := v.PodOf(move)
	return pod == nil || !cluster.IsActive(pod) || marks.IsReleased(pod)
}

// Rival returns one of the moves that has the pod's workload, or the last disruption that one of its PodDisruptionBudgets allows.
func (v *View) Rival(pod *corev1.Pod, moves []marks.Move) (marks.Move, bool) {
	owner, _ := cluster.ControllerOf(pod)
	spent := map[*policyv1.PodDisruptionBudget]int32{}
	for _, move := range moves {
		other := v.PodOf(move)
		switch {
		case move.Owner != nil && *move.Owner == owner:
			return move, true
		case other == nil || !cluster.IsActive(other):
			continue // The status of its PodDisruptionBudget shows the eviction.
		}
		for _, pdb := range v.Cluster.PDBsFor(marks.AsOwned(other)) {
			if spent[pdb]++; spent[pdb] >= pdb.Status.DisruptionsAllowed && slices.Contains(v.Cluster.PDBsFor(pod), pdb) {
				return move, true
			}
		}
	}
	return marks.Move{}, false
}

// UnyieldingPDB finds a PodDisruptionBudget that allows no eviction although all of its
// pods are healthy. Any other is waited for, as a drain may have spent it.
func (v *View) UnyieldingPDB(pod *corev1.Pod) (holds.Hold, bool) {
	for _, hold := range v.Holds.Pod(pod) {
		if hold.Code != ebbv1.DisruptionBudget {
			continue
		}
		status := v.Cluster.PDBsFor(marks.AsOwned(pod))[0].Status
		if status.CurrentHealthy >= status.ExpectedPods && len(status.DisruptedPods) == 0 {
			return hold, true
		}
	}
	return holds.Hold{}, false
}

// IsDraining reports whether a drain is, or may be, under way.
func (v *View) IsDraining() bool { return v.FreeDrainSlots() < v.DrainSlots() }

// DrainSlots returns how many nodes may drain at a time.
func (v *View) DrainSlots() int {
	return max(1, v.Settings.NodeOptimization.MaxConcurrentDrains.Of(len(v.Nodes)))
}

// FreeDrainSlots returns how many more drains may start. Another Ebb's claim takes every slot, and a lost one its own until it is undone.
func (v *View) FreeDrainSlots() int {
	free := v.DrainSlots() - len(v.InFlight.Drains)
	for _, n := range v.Claimed {
		switch {
		case n.ClaimErr == nil:
		case !n.HasLostClaim():
			return 0
		case n.ClaimToUndo().Step.HasPods() && !marks.IsBeingDeleted(n.Node):
			free--
		}
	}
	return max(0, free)
}

// JobsHolding returns the holds on a node that end with a running Job.
func (v *View) JobsHolding(n *Node) []holds.Hold {
	return slices.DeleteFunc(slices.Clone(v.HoldsOn(n)), func(hold holds.Hold) bool { return !hold.EndsWithJob() })
}

// IsRestarting reports whether a pod is being replaced for its size. No drain starts meanwhile.
func (v *View) IsRestarting() bool { return v.State.Restart != nil }

// AutoscalerDrain returns a node that the autoscaler is draining itself, or "".
// Its pods need room and budgets that Ebb would otherwise count on.
func (v *View) AutoscalerDrain() string {
	// A taint older than the autoscaler's longest drain was left behind.
	longest := v.Settings.AutoscalerProfile.MaxGracefulTermination + 5*time.Minute
	for _, n := range v.Nodes {
		since, known := marks.TaintedAt(n.Node, marks.ToBeDeleted)
		if !known || v.Now.Sub(since) > longest {
			continue
		}
		for _, pod := range v.Cluster.PodsOn(n.Name) {
			if !cluster.IsFinished(pod) && !cluster.GoesWithNode(pod) && !v.IsExpendable(pod) {
				return n.Name
			}
		}
	}
	return ""
}

// AwaitsScaleUp reports whether the autoscaler is about to buy a node for a pod. A plan keeps no room for a rollout that
// does not fit just now, so a drain that started then would take the room that is shortest.
func (v *View) AwaitsScaleUp() bool {
	profile := v.Settings.AutoscalerProfile
	for _, pod := range v.Cluster.UnboundPods() {
		isFresh := v.Now.Sub(pod.CreationTimestamp.Time) < profile.NewPodScaleUpDelay+3*profile.ScanInterval
		if !isFresh || !cluster.IsUnschedulable(pod) || cluster.GoesWithNode(pod) || v.IsExpendable(pod) {
			continue
		}
		needs, mayRunOn := v.Requests(pod), cluster.NodeFilter(pod)
		if slices.ContainsFunc(v.Pools, func(p *Pool) bool {
			i := slices.IndexFunc(p.Members, (*Node).IsServing)
			return i >= 0 && !p.IsFixed() && mayRunOn(p.Members[i].Node) && p.Members[i].Allocatable().Covers(needs)
		}) {
			return true
		}
	}
	return false
}

package planner

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// Claimed is a node on its way out.
type Claimed struct {
	Node *corev1.Node
	// Claim is nil when Err says why it cannot be read.
	Claim *marks.Claim
	Err   error
	// Pool is empty once the back end no longer counts the machine.
	Pool string
	// Fixed is true when the deletion is Ebb's to make.
	Fixed bool
}

// Claims returns the nodes that Ebb has claimed.
func (v *View) Claims() []Claimed {
	claimed := make([]Claimed, len(v.claimed))
	for i, n := range v.claimed {
		claimed[i] = Claimed{Node: n.Node, Claim: n.claim, Err: n.claimErr, Pool: n.poolName(), Fixed: n.pool != nil && n.pool.fixed}
	}
	return claimed
}

// IsDraining reports whether a drain is, or may be, under way. One whose node the
// autoscaler has taken could still resume, until it times out.
func (v *View) IsDraining() bool {
	return slices.ContainsFunc(v.claimed, func(n *node) bool {
		if n.claimErr != nil {
			return true
		}
		timedOut := v.Now.Sub(n.claim.Since) > v.Settings.NodeOptimization.DrainTimeout.Duration
		return n.claim.Step == marks.Draining && (!timedOut || !marks.IsBeingDeleted(n.Node))
	})
}

// Pool returns the named pool, if there is one.
func (v *View) Pool(name string) (state.PoolFacts, bool) {
	for _, p := range v.pools {
		if p.Name == name {
			return p.PoolFacts, true
		}
	}
	return state.PoolFacts{}, false
}

// Obstacles returns the reasons, other than room, for which a claimed node can no longer go.
func (v *View) Obstacles(claimed Claimed) []verdict.Reason {
	n := v.nodeByName[claimed.Node.Name]
	reasons := slices.Concat(v.switchesAgainst(n.claim.By), v.pauses(n), outOfScope(n))
	if n.claim.Step == marks.Draining {
		reasons = append(reasons, v.closedWindow()...)
		if !cluster.IsNodeReady(n.Node) {
			reasons = append(reasons, notReady(n))
		}
	}
	if n.pool != nil {
		reasons = slices.Concat(reasons, v.limits(n.pool, n.pool.serving, n.claim.By), v.groupLimit(n, (*node).isServing))
	}
	return append(reasons, v.holdsOn(n)...)
}

func (v *View) switchesAgainst(by marks.Actor) []verdict.Reason {
	s := v.Settings
	switch {
	case s.DryRun:
		fix := "Set dryRun to false in the settings."
		if invalid := v.State.InvalidOverrides(s); len(invalid) > 0 {
			fix = "An invalid override forces it. Clear that: " + state.ClearCommand(invalid...)
		}
		return []verdict.Reason{settingReason("Dry run is on.", fix)}
	case by == marks.Evictor && s.Evictor.DryRun:
		return []verdict.Reason{settingReason("Dry run is on.", v.fixBySetting(settings.EvictorDryRun, false))}
	case by == marks.Evictor && !s.Evictor.Enabled:
		return []verdict.Reason{settingReason("The Evictor is off.", v.fixBySetting(settings.EvictorEnabled, true))}
	case by == marks.NodeOptimization && !s.NodeOptimization.Enabled:
		return []verdict.Reason{settingReason("Node optimization is off.", v.fixBySetting(settings.NodeOptimizationEnabled, true))}
	}
	return nil
}

// Rest plans what remains of a claimed node's drain. It checks every pod, so
// that no pod is evicted for a node that cannot be emptied after all. If one
// fits nowhere, it returns the reasons instead.
func (v *View) Rest(claimed Claimed) (Step, []verdict.Reason, error) {
	s, err := v.simulate()
	if err != nil {
		return Step{}, nil, err
	}
	for i := range s.sites {
		if marks.HasTaint(s.sites[i].Node, marks.NextTaint) {
			s.sites[i].leaving = 1
		}
	}
	s.seatPendingPods()
	a := s.tryToEmpty(s.site(claimed.Node.Name), toCheck)
	if len(a.stuck) > 0 {
		return Step{}, s.misfits(a), s.err
	}
	return s.step(a, claimed.Claim.By), nil, s.err
}

// AutoscalerDrain returns a node that the autoscaler is draining itself, or "".
// Its pods need room and budgets that Ebb would otherwise count on.
func (v *View) AutoscalerDrain() string {
	// A taint older than the autoscaler's longest drain was left behind.
	longest := v.Settings.AutoscalerProfile.MaxGracefulTermination + 5*time.Minute
	for _, n := range v.nodes {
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

// Package report describes the cluster and Ebb's work in it, as far as that needs no plan.
package report

import (
	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/constraints"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Status joins the view to what the sidecar has published, which may be nil.
func Status(v *decide.View, published *state.Status) ebbv1.Status {
	status := ebbv1.Status{
		TypeMeta: ebbv1.TypeMeta("Status"),
		DryRun:   v.Settings.DryRun, Paused: v.State.Paused, Disconnected: v.State.Disconnected,
		Pools: Pools(v), Overrides: v.Overrides(), Drains: []ebbv1.Drain{},
	}
	if published != nil {
		status.Leader, status.LastHeard, status.Problems = published.Leader, published.Updated, published.Problems
		if status.Running = published.IsRunning(v.Now); status.Running {
			// The view's settings may be from --config, or ones that the sidecar could not load.
			status.DryRun = published.DryRun
		}
	}
	if v.Settings.Steering && status.Running && published.Steering != (ebbv1.SteeringStatus{}) {
		status.Steering = &published.Steering
	}
	if v.Settings.Sizing.AutomaticallyOptimize {
		status.Sizing = &ebbv1.SizingStatus{WebhookWorks: status.Running && published.Sizing.Webhook != nil}
		if restart := v.State.Restart; restart != nil {
			status.Sizing.Restarting = restart.Pod()
		}
	}
	pass := lifecycle.NewPass(v)
	for _, n := range v.Claimed {
		drain := ebbv1.Drain{Node: n.Name, Pool: n.PoolName(), Awaits: explain.Awaited(pass, n)}
		if n.Claim != nil {
			drain.Step = n.Claim.Step
		}
		status.Drains = append(status.Drains, drain)
	}
	return status
}

// Pools describes every pool.
func Pools(v *decide.View) []ebbv1.PoolSummary {
	summaries := make([]ebbv1.PoolSummary, len(v.Pools))
	for i, p := range v.Pools {
		summaries[i] = ebbv1.PoolSummary{
			Name: p.Name, Nodes: p.Nodes, Minimum: p.Minimum, OriginalMinimum: p.Minimum, Maximum: p.MaxSize,
			LowestMinimum: p.Stored.Lowering.HandedOverMinimum(p.Sizes()),
			Enabled:       p.Enabled, Fixed: p.IsFixed(), Upgrading: p.UpgradeSign != "", Paused: p.Stored.Paused, HourlyPrice: p.Configured.HourlyPrice,
		}
		if lowering := p.Stored.Lowering; lowering != nil {
			summaries[i].OriginalMinimum = lowering.Original()
		}
	}
	return summaries
}

// Constraints lists the set-ups that make removing nodes risky or impossible.
func Constraints(v *decide.View) ebbv1.Constraints {
	input := constraints.Input{Cluster: v.Cluster, Settings: v.Settings, Now: v.Now}
	for _, pool := range Pools(v) {
		input.Pools = append(input.Pools, constraints.Pool{
			Name: pool.Name, Nodes: pool.Nodes, MinSize: pool.Minimum, MaxSize: pool.Maximum, HourlyPrice: pool.HourlyPrice,
		})
	}
	return constraints.Find(input)
}

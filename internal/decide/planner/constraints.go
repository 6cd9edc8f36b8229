package planner

import "github.com/ebb-autoscaler/ebb/internal/decide/constraints"

// Constraints lists the set-ups that make removing nodes risky or impossible.
func (v *View) Constraints() constraints.Report {
	input := constraints.Input{Cluster: v.Cluster, Settings: v.Settings, Now: v.Now}
	for _, pool := range v.PoolSummaries() {
		input.Pools = append(input.Pools, constraints.Pool{
			Name: pool.Name, Nodes: pool.Nodes, MinSize: pool.Minimum, MaxSize: pool.Maximum, HourlyPrice: pool.HourlyPrice,
		})
	}
	return constraints.Find(input)
}

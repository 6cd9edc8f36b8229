package planner

import (
	"math"
	"slices"
	"strings"

	"github.com/ebb-autoscaler/ebb/pools/cost"
)

// Savings is what a set of nodes is worth.
type Savings struct {
	Cores     float64 `json:"cores"`
	MemoryGiB float64 `json:"memoryGiB"`
	GPUs      int64   `json:"gpus,omitempty"`
	// Percent is their share of the cluster's cost: by price if every pool has one, and otherwise by size.
	Percent float64 `json:"percent"`
	// HourlyPrice sums the PricedNodes, those whose pool has a price.
	HourlyPrice float64 `json:"hourlyPrice,omitempty"`
	PricedNodes int     `json:"pricedNodes,omitempty"`
}

func (n *node) size() (cores, memoryGiB float64, gpus int64) {
	for name, amount := range n.Status.Allocatable {
		if strings.HasSuffix(string(name), "/gpu") {
			gpus += amount.Value()
		}
	}
	return float64(n.Status.Allocatable.Cpu().MilliValue()) / 1000, float64(n.Status.Allocatable.Memory().Value()) / (1 << 30), gpus
}

func (n *node) price() float64 {
	if n.pool == nil {
		return 0
	}
	return n.pool.configured.HourlyPrice
}

func (n *node) weight() float64 { return cost.Weight(n.Status.Allocatable) }

// costOf returns one measure for all nodes: money and size cannot be compared.
func (v *View) costOf() func(*node) float64 {
	if len(v.pools) == 0 || slices.ContainsFunc(v.pools, func(p *pool) bool { return len(p.nodes) > 0 && p.configured.HourlyPrice == 0 }) {
		return (*node).weight
	}
	return (*node).price
}

func (v *View) savings(steps []Step) Savings {
	var saved Savings
	var freed, total float64
	costOf := v.costOf()
	for _, n := range v.nodes {
		total += costOf(n)
	}
	for _, step := range steps {
		n := v.nodeByName[step.Node]
		cores, memoryGiB, gpus := n.size()
		saved.Cores, saved.MemoryGiB, saved.GPUs = saved.Cores+cores, saved.MemoryGiB+memoryGiB, saved.GPUs+gpus
		freed += costOf(n)
		if n.price() > 0 {
			saved.HourlyPrice += n.price()
			saved.PricedNodes++
		}
	}
	if total > 0 {
		saved.Percent = rounded(100*freed/total, 1)
	}
	saved.Cores, saved.MemoryGiB, saved.HourlyPrice = rounded(saved.Cores, 3), rounded(saved.MemoryGiB, 1), rounded(saved.HourlyPrice, 4)
	return saved
}

func rounded(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(x*scale) / scale
}

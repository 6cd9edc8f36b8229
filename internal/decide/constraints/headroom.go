package constraints

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Headroom is the room that placeholders hold.
type Headroom struct {
	// Pods counts the placeholders on a node, which all the amounts are about.
	Pods int `json:"pods"`
	// Pending counts those that have no node, and so hold nothing.
	Pending int               `json:"pending"`
	CPU     resource.Quantity `json:"cpu"`
	Memory  resource.Quantity `json:"memory"`
	// Nodes adds up each pod's share of its node, by the resource that it takes most of.
	Nodes float64 `json:"nodes"`
	// HourlyCost is the price of those shares, in the pools that have one.
	HourlyCost float64 `json:"hourlyCost"`
	// UnpricedPods counts the placeholders that HourlyCost leaves out.
	UnpricedPods int `json:"unpricedPods"`
}

func headroomOf(in survey) Headroom {
	prices := map[string]float64{}
	for _, pool := range in.Pools {
		for _, node := range pool.Nodes {
			prices[node] = pool.HourlyPrice
		}
	}
	var h Headroom
	for _, pod := range in.Cluster.Pods {
		switch node := in.Cluster.Node(pod.Spec.NodeName); {
		case !cluster.MustMove(pod) || !isPlaceholder(in, pod):
		case node == nil:
			h.Pending++
		default:
			h.add(requestsOf(pod), node, prices[node.Name])
		}
	}
	h.Nodes, h.HourlyCost = round(h.Nodes), round(h.HourlyCost)
	return h
}

func (h *Headroom) add(held corev1.ResourceList, node *corev1.Node, hourlyPrice float64) {
	share := 0.0
	for name, amount := range held {
		if all := node.Status.Allocatable[name]; all.Sign() > 0 {
			share = max(share, amount.AsApproximateFloat64()/all.AsApproximateFloat64())
		}
	}
	share = min(share, 1)
	h.Pods++
	h.CPU.Add(*held.Cpu())
	h.Memory.Add(*held.Memory())
	h.Nodes += share
	h.HourlyCost += share * hourlyPrice
	if hourlyPrice == 0 {
		h.UnpricedPods++
	}
}

// round drops the noise of adding up floats.
func round(x float64) float64 {
	const precision = 1e4
	return math.Round(x*precision) / precision
}

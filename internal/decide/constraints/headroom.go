package constraints

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

func headroomOf(in survey) ebbv1.HeldRoom {
	pricer, poolOf := prices.New(in.Settings), map[string]string{}
	for _, pool := range in.Pools {
		for _, node := range pool.Nodes {
			poolOf[node] = pool.Name
		}
	}
	for _, node := range in.Cluster.Nodes {
		pricer.Learn(poolOf[node.Name], node)
	}
	var h ebbv1.HeldRoom
	for _, pod := range in.Cluster.Pods {
		switch node := in.Cluster.Node(pod.Spec.NodeName); {
		case !cluster.MustMove(pod) || !isPlaceholder(in, pod):
		case node == nil:
			h.Pending++
		default:
			addPlaceholder(&h, requestsOf(pod), node, pricer.Of(poolOf[node.Name], node).Hourly)
		}
	}
	h.Nodes, h.HourlyCost = round(h.Nodes), round(h.HourlyCost)
	return h
}

func addPlaceholder(h *ebbv1.HeldRoom, held corev1.ResourceList, node *corev1.Node, hourlyPrice float64) {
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

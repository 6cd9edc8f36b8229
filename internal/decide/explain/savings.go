package explain

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/pools/cost"
)

// savings returns what some actions remove, less what they launch and the machines that are awaited.
func savings(v *decide.View, actions []decide.Action, awaited ...ebbv1.Machine) (saved ebbv1.Savings) {
	add := func(sign float64, node *corev1.Node, hourlyPrice float64) {
		room := node.Status.Allocatable
		saved.Cores += sign * float64(room.Cpu().MilliValue()) / 1000
		saved.MemoryGiB += sign * float64(room.Memory().Value()) / (1 << 30)
		saved.GPUs += int64(sign * cost.GPUs(room))
		saved.HourlyPrice += sign * hourlyPrice
	}
	for _, action := range actions {
		for _, name := range action.Remove {
			price := v.PriceOf(v.Node(name))
			add(1, v.Cluster.Node(name), price.Hourly)
			if saved.PricedNodes++; price.Source == ebbv1.PriceEstimated {
				saved.EstimatedNodes++
			}
		}
		for _, machine := range action.Launch {
			add(-1, machine.Template, machine.Price.Hourly)
		}
	}
	for _, machine := range awaited {
		saved.HourlyPrice -= machine.HourlyPrice
	}
	if total := v.HourlyPrice(v.Nodes...); total > 0 {
		saved.Percent = rounded(100*saved.HourlyPrice/total, 1)
	}
	saved.Cores, saved.MemoryGiB = rounded(saved.Cores, 3), rounded(saved.MemoryGiB, 1)
	saved.HourlyPrice, saved.MonthlyPrice = rounded(saved.HourlyPrice, 4), rounded(saved.HourlyPrice*ebbv1.HoursPerMonth, 2)
	return saved
}

// PriceLists returns those that the nodes' prices rest on.
func PriceLists(v *decide.View) (lists []ebbv1.PriceList) {
	for _, n := range v.Nodes {
		if list := v.PriceOf(n).List; list != nil && !slices.Contains(lists, list.PriceList) {
			lists = append(lists, list.PriceList)
		}
	}
	return lists
}

func rounded(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(x*scale) / scale
}

package cost

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// tolerance is the relative difference below which two costs are equal.
const tolerance = 1e-9

// Pod is a pod that waits for a node. Options that place the same pod share one *Pod.
type Pod struct {
	requests corev1.ResourceList
	weight   float64
}

// NewPod keeps what the scheduler would count of a pod.
func NewPod(pod *corev1.Pod) *Pod {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	return &Pod{requests: requests, weight: Weight(requests)}
}

// Weight returns the [Weight] of the pod's requests.
func (p *Pod) Weight() float64 { return p.weight }

// Option is one way to grow: so many nodes in one group, for these pods.
type Option struct {
	Group string
	Nodes int
	Pods  []*Pod
	// Capacity and Allocatable are those of one node. They are empty if unknown.
	Capacity, Allocatable corev1.ResourceList
	// HourlyPrice is that of one node, or zero if it is unknown.
	HourlyPrice float64
}

// Cheapest returns the options that cost least for the pods that they place, in
// their own order. It returns at least one, if it is given any.
//
// Money and size cannot be compared. So price picks among the options that have
// one, and another option wins only if it wastes less than that pick.
func Cheapest(options []Option) []Option {
	candidates := filter(options, Option.comparable)
	if len(candidates) == 0 {
		return options
	}
	if needed := neededAnyway(candidates); len(needed) > 0 {
		candidates = needed
	}
	priced, _ := least(filter(candidates, Option.priced), Option.price)
	unpriced, unpricedWaste := least(filter(candidates, func(o Option) bool { return !o.priced() }), Option.waste)
	if _, pricedWaste := least(priced, Option.waste); len(priced) == 0 || below(unpricedWaste, pricedWaste) {
		return unpriced
	}
	return priced
}

func (o Option) priced() bool { return o.HourlyPrice > 0 }

func (o Option) comparable() bool {
	return o.Nodes > 0 && len(o.Pods) > 0 && (o.priced() || len(o.Capacity) > 0)
}

// price is the money spent for each unit of weight placed.
func (o Option) price() float64 {
	return float64(o.Nodes) * o.HourlyPrice / o.placed()
}

// waste is the weight bought for each unit of weight placed. A priced option of
// unknown size gets the benefit of the doubt.
func (o Option) waste() float64 {
	if len(o.Capacity) == 0 {
		return 0
	}
	return float64(o.Nodes) * Weight(o.Capacity) / o.placed()
}

func (o Option) placed() float64 {
	var weight float64
	for _, pod := range o.Pods {
		weight += pod.weight
	}
	return weight
}

// neededAnyway returns the options that need all their nodes for pods that no
// other option places. Those nodes will be bought whatever is chosen now, so
// any other pods that they take come free.
func neededAnyway(options []Option) []Option {
	offers := map[*Pod]int{}
	for _, option := range options {
		for _, pod := range option.Pods {
			offers[pod]++
		}
	}
	return filter(options, func(o Option) bool {
		return o.fewestNodesFor(filter(o.Pods, func(pod *Pod) bool { return offers[pod] == 1 })) >= o.Nodes
	})
}

// fewestNodesFor is a lower bound on the nodes that the pods fill.
func (o Option) fewestNodesFor(pods []*Pod) int {
	fewest := min(len(pods), 1)
	for name, room := range o.Allocatable {
		if room.Sign() <= 0 {
			continue
		}
		var requested float64
		for _, pod := range pods {
			amount := pod.requests[name]
			requested += units(&amount)
		}
		fewest = max(fewest, int(min(math.Ceil(requested/units(&room)*(1-tolerance)), math.MaxInt32)))
	}
	return fewest
}

// least returns the options with the lowest cost, and that cost, which is
// infinite if there are none.
func least(options []Option, cost func(Option) float64) ([]Option, float64) {
	lowest := math.Inf(1)
	for _, option := range options {
		lowest = min(lowest, cost(option))
	}
	return filter(options, func(o Option) bool { return !below(lowest, cost(o)) }), lowest
}

func below(a, b float64) bool { return a < b*(1-tolerance) }

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

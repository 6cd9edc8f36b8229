package replacement

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/offers"
)

const (
	// sampled is how many of a pool's nodes show what its pods would cost on new machines.
	sampled = 8
	// minorShare is the part of a pool's cost below which its replacements wait until nothing is left to remove.
	// Node optimization packs better, and few of the pods that it moves will move again.
	minorShare = 0.1
)

// endState is the cluster once all is done, but for the machines to launch.
type endState struct {
	// going are the nodes that are not in it, in the order of their turns.
	going []*decide.Node
	// planned has those of their pods that fill the nodes that stay.
	planned map[string]string
}

// endState keeps each node that is worth its price once it is filled with the pods that move. The spare nodes go anyway.
func (m market) endState(candidates []*decide.Node, spare sets.Set[*decide.Node]) (end endState) {
	rates := m.ratesInPlaceOf(candidates)
	going := sets.New(slices.DeleteFunc(spare.UnsortedList(), m.WasLaunched)...)
	dearer, planned := m.judge(candidates, going, rates)
	if len(dearer) > 1 {
		// The first to be judged had few pods to choose from, so they get another chance with those of the last.
		going.Insert(dearer[len(dearer)/2:]...)
		dearer, planned = m.judge(candidates, going, rates)
	}
	pools := m.poolsToReplace(going.Insert(dearer...), spare)
	return endState{slices.DeleteFunc(slices.Clone(candidates), func(n *decide.Node) bool { return !going.Has(n) || !pools.Has(n.Pool) }), planned}
}

// judge fills each node with the pods of those that go, and returns those that are then still not worth their price. It changes nothing.
func (m market) judge(candidates []*decide.Node, going sets.Set[*decide.Node], rates map[*decide.Node]float64) (dearer []*decide.Node, planned map[string]string) {
	waiting := m.PodsOn(slices.DeleteFunc(slices.Clone(candidates), func(n *decide.Node) bool { return !going.Has(n) })...)
	planned, kept := map[string]string{}, map[*decide.Pool]int{}
	m.Suppose(func() {
		for _, n := range m.bestValueFirst(going, rates) {
			mustStay := rates[n] == 0 || len(eligibility.PoolLimits(m.View, n.Pool, kept[n.Pool], ebbv1.Replacement)) > 0
			taken, stays := m.FillIf(n, waiting, func(weight float64) bool {
				return mustStay || weight*rates[n] > m.HourlyPrice(n)*m.Settings.Replacement.MinSaving.Rest()
			})
			if !stays {
				dearer, waiting = append(dearer, n), append(waiting, m.PodsOn(n)...)
				continue
			}
			kept[n.Pool]++
			waiting = waiting.Without(taken)
			for _, pod := range taken.Names() {
				planned[pod] = n.Name
			}
		}
	})
	return dearer, planned
}

// ratesInPlaceOf returns the [market.rate] of each candidate whose pods could all follow to a new machine.
func (m market) ratesInPlaceOf(candidates []*decide.Node) map[*decide.Node]float64 {
	byPool := map[*decide.Pool][]*decide.Node{}
	for _, n := range candidates {
		// A machine that Ebb has launched is not replaced in turn, so that no pod goes through a chain of them.
		if !m.WasLaunched(n) && !offers.IsPrepaid(n) && m.couldFollow(n) {
			byPool[n.Pool] = append(byPool[n.Pool], n)
		}
	}
	rates := map[*decide.Node]float64{}
	for _, nodes := range byPool {
		var sample []*decide.Node
		for i := range min(len(nodes), sampled) {
			sample = append(sample, nodes[i*len(nodes)/min(len(nodes), sampled)])
		}
		rate := m.rate(sample)
		for _, n := range nodes {
			rates[n] = rate
		}
	}
	return rates
}

func (m market) couldFollow(n *decide.Node) bool {
	pods := m.PodsOn(n)
	for _, offer := range m.inPlaceOf(n) {
		if pods = pods.Without(m.Admitted(offer, pods)); len(pods) == 0 {
			return true
		}
	}
	return false
}

// bestValueFirst returns the nodes that may stay: those that have to, and then by how much they hold for their price.
func (m market) bestValueFirst(going sets.Set[*decide.Node], rates map[*decide.Node]float64) []*decide.Node {
	nodes := slices.DeleteFunc(slices.Clone(m.Nodes), func(n *decide.Node) bool { return going.Has(n) || n.Closed != decide.Open || m.IsRemoved(n) })
	waste := map[*decide.Node]float64{}
	for _, n := range nodes {
		if rates[n] > 0 {
			waste[n] = m.HourlyPrice(n) / m.Weight(m.PodsOn(n))
		}
	}
	slices.SortStableFunc(nodes, func(a, b *decide.Node) int { return cmp.Compare(waste[a], waste[b]) })
	return nodes
}

// poolsToReplace returns those in which more goes than removal alone would take.
func (m market) poolsToReplace(going, spare sets.Set[*decide.Node]) sets.Set[*decide.Pool] {
	pools := sets.New[*decide.Pool]()
	for _, p := range m.Pools {
		var dearer, rest float64
		hasSpare := false
		for _, n := range p.Members {
			switch {
			case spare.Has(n):
				hasSpare = true
			case going.Has(n):
				dearer += m.HourlyPrice(n)
			case n.IsServing():
				rest += m.HourlyPrice(n)
			}
		}
		if dearer > 0 && (!hasSpare || dearer >= minorShare*(dearer+rest)) {
			pools.Insert(p)
		}
	}
	return pools
}

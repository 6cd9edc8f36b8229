package machines

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// keptShare is how much of what all types would save an answer with fewer has to keep.
const keptShare = 0.75

// planWithFewTypes gives each pool as few types as will do, since each needs a node group in each zone.
func planWithFewTypes(v *decide.View, all []*decide.Offer, removalAlone float64) (outcome, error) {
	best, err := plan(v, all)
	if err != nil {
		return best, err
	}
	for _, typesPerPool := range []int{2, 3} {
		chosen := best.mostUsed(typesPerPool)
		few := slices.DeleteFunc(slices.Clone(all), func(o *decide.Offer) bool { return !chosen.Has(typeFor{o.Only, cluster.InstanceType(o.Template)}) })
		if !slices.ContainsFunc(best.launched, func(m decide.Machine) bool { return !slices.Contains(few, m.Offer) }) {
			break
		}
		if simpler, err := plan(v, few); err != nil || removalAlone-simpler.hourlyPrice() >= keptShare*(removalAlone-best.hourlyPrice()) {
			return simpler, err
		}
	}
	return best, nil
}

func (o outcome) hourlyPrice() (sum float64) {
	for _, p := range o.view.Pools {
		sum += o.fleetOf(p).HourlyPrice
	}
	return sum
}

// typeFor is a type of machine for one pool's pods.
type typeFor struct {
	pool *decide.Pool
	name string
}

// mostUsed returns, for each pool, the types on which the plan spends the most.
func (o outcome) mostUsed(typesPerPool int) sets.Set[typeFor] {
	spent := map[typeFor]float64{}
	for _, machine := range o.launched {
		spent[typeFor{machine.Only, cluster.InstanceType(machine.Template)}] += machine.Price.Hourly
	}
	chosen, counts := sets.New[typeFor](), map[*decide.Pool]int{}
	for _, t := range slices.SortedFunc(maps.Keys(spent), func(a, b typeFor) int { return cmp.Or(cmp.Compare(spent[b], spent[a]), cmp.Compare(a.name, b.name)) }) {
		if counts[t.pool]++; counts[t.pool] <= typesPerPool {
			chosen.Insert(t)
		}
	}
	return chosen
}

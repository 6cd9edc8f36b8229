// Package machines finds the types of machine on which a cluster's pods would cost least. It plans the replacements that
// Ebb would make if there were a node group of each type.
package machines

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Options limit the types that are tried, and ask for further answers.
type Options struct {
	// Families and Types are all that may be used, if either is set.
	Families, Types []string
	// Spot asks what spot machines would cost, and Architecture what that one would.
	Spot         bool
	Architecture string
}

// Advise returns the cheapest machines for each pool.
func Advise(in decide.Input, options Options) (*ebbv1.MachineAdvice, error) {
	in = unhindered(in)
	v := decide.NewView(in)
	if err := options.check(v); err != nil {
		return nil, err
	}
	removal, err := plan(v, []*decide.Offer{})
	if err != nil {
		return nil, err
	}
	advice := &ebbv1.MachineAdvice{TypeMeta: ebbv1.TypeMeta("Machines"), PriceLists: explain.PriceLists(v), Pools: []ebbv1.PoolMachines{}}
	for _, p := range v.Pools {
		if len(p.Members) > 0 {
			advice.Pools = append(advice.Pools, ebbv1.PoolMachines{Pool: p.Name, Today: fleetOf(v, p.Members, nil), RemovalAlone: removal.fleetOf(p)})
		}
	}
	for _, variant := range options.variants() {
		if err := advise(advice, in, options, variant); err != nil {
			return nil, err
		}
	}
	advice.Sum()
	return advice, nil
}

// unhindered sets aside what only delays Ebb, and lets it replace machines.
func unhindered(in decide.Input) decide.Input {
	settings := *in.Settings
	settings.Replacement.Enabled, settings.NodeOptimization.Enabled = true, true
	settings.NodeOptimization.AllowDuring, settings.NodeOptimization.MinNodeAge.Duration, settings.AutoscalerProfile.ScaleDownDelayAfterAdd = nil, 0, 0
	stored := &state.State{Pools: map[string]state.Pool{}}
	for name, pool := range in.State.Pools {
		stored.Pools[name] = state.Pool{Enabled: pool.Enabled, Lowering: pool.Lowering}
	}
	objects := in.Cluster.Objects
	objects.NodePools = asEbbs(in.Cluster)
	in.Cluster, in.Settings, in.State, in.Demand, in.Steered = cluster.New(objects), &settings, stored, state.DemandHistory{}, true
	return in
}

// asEbbs returns a NodePool for each that the nodes name, as it would be if Ebb worked on it.
func asEbbs(c *cluster.Cluster) (pools []*cluster.NodePool) {
	names := sets.New[string]()
	for _, node := range c.Nodes {
		names.Insert(node.Labels[cluster.NodePoolLabel])
	}
	for _, name := range sets.List(names.Delete("")) {
		pool := &cluster.NodePool{}
		if i := slices.IndexFunc(c.NodePools, func(p *cluster.NodePool) bool { return p.Name == name }); i >= 0 {
			pool.Spec.Template.Spec.NodeClassRef = c.NodePools[i].Spec.Template.Spec.NodeClassRef
		}
		pool.Name, pool.Spec.Disruption.ConsolidationPolicy = name, cluster.WhenEmpty
		pools = append(pools, pool)
	}
	return pools
}

// advise adds one variant's answer to each pool.
func advise(advice *ebbv1.MachineAdvice, in decide.Input, options Options, variant variant) error {
	v := decide.NewView(variant.allowedIn(in))
	all := options.offers(v, variant)
	advice.Sum()
	outcome, err := planWithFewTypes(v, all, advice.Total.RemovalAlone.HourlyPrice)
	if err != nil {
		return err
	}
	for i := range advice.Pools {
		pool := &advice.Pools[i]
		p := v.Pool(pool.Pool)
		answer := ebbv1.Fleet{Name: variant.name()}
		if answer.Priced = outcome.fleetOf(p); len(outcome.launchedFor(p)) > 0 {
			answer.Create = groupsFor(p, outcome.launchedFor(p))
		}
		if offers := offersFor(p, all); len(offers) > 0 {
			answer.CannotFollow = outcome.cannotFollow(p, offers)
		} else {
			advice.Warnings = append(advice.Warnings, fmt.Sprintf("no type is known that could be tried for pool %s (%s); prices.machineTypes in the settings can add some", p.Name, variant.name()))
		}
		pool.Answers = append(pool.Answers, answer)
	}
	return nil
}

func offersFor(p *decide.Pool, all []*decide.Offer) []*decide.Offer {
	return slices.DeleteFunc(slices.Clone(all), func(o *decide.Offer) bool { return o.Only != p })
}

// outcome is the cluster after a plan.
type outcome struct {
	*planner.Result
	view     *decide.View
	launched []decide.Machine
}

func plan(v *decide.View, offers []*decide.Offer) (outcome, error) {
	result, err := planner.Plan(v, planner.Options{Offers: offers})
	if err != nil {
		return outcome{}, err
	}
	return outcome{result, v, result.Simulation.Launched()}, nil
}

func (o outcome) launchedFor(p *decide.Pool) []decide.Machine {
	return slices.DeleteFunc(slices.Clone(o.launched), func(m decide.Machine) bool { return m.Only != p })
}

func (o outcome) fleetOf(p *decide.Pool) ebbv1.Priced {
	staying := slices.DeleteFunc(slices.Clone(p.Members), func(n *decide.Node) bool { return o.Verdicts[n.Index].Verdict == ebbv1.Remove })
	return fleetOf(o.view, staying, o.launchedFor(p))
}

func fleetOf(v *decide.View, nodes []*decide.Node, launched []decide.Machine) ebbv1.Priced {
	fleet := ebbv1.Priced{Machines: map[string]int{}}
	add := func(node *corev1.Node, hourly float64, source ebbv1.PriceSource) {
		name := cmp.Or(cluster.InstanceType(node), "unknown")
		if cluster.IsSpot(node) {
			name = "spot " + name
		}
		fleet.Machines[name]++
		fleet.HourlyPrice, fleet.IsEstimate = fleet.HourlyPrice+hourly, fleet.IsEstimate || source == ebbv1.PriceEstimated
	}
	for _, n := range nodes {
		price := v.PriceOf(n)
		add(n.Node, price.Hourly, price.Source)
	}
	for _, machine := range launched {
		add(machine.Template, machine.Price.Hourly, machine.Price.Source)
	}
	return fleet.Rounded()
}

// cannotFollow lists the pods of a pool that a hold keeps where they are, or that could run on none of the offers.
func (o outcome) cannotFollow(p *decide.Pool, offers []*decide.Offer) (left []ebbv1.LeftBehind) {
	s := o.Simulation
	for _, n := range p.Members {
		for _, pod := range s.Cluster.PodsOn(n.Name) {
			if held := s.Holds.Pod(pod); len(held) > 0 {
				left = append(left, ebbv1.LeftBehind{Pod: cluster.NameOf(pod).String(), Cause: "is held by " + string(held[0].Code)})
			}
		}
		for pod, cause := range s.RefusedBy(offers, n) {
			if !slices.ContainsFunc(left, func(l ebbv1.LeftBehind) bool { return l.Pod == pod }) {
				left = append(left, ebbv1.LeftBehind{Pod: pod, Cause: cause})
			}
		}
	}
	slices.SortFunc(left, func(a, b ebbv1.LeftBehind) int { return cmp.Compare(a.Pod, b.Pod) })
	return left
}

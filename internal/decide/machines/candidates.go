package machines

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/offers"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// variant is one question. The zero value keeps each pool's architecture, and its nodes on demand or spot as they are.
type variant struct {
	spot         bool
	architecture string
}

func (o Options) variants() []variant {
	variants := []variant{{}}
	if o.Spot {
		variants = append(variants, variant{spot: true})
	}
	if o.Architecture != "" {
		variants = append(variants, variant{architecture: o.Architecture})
	}
	return variants
}

func (v variant) name() string {
	if v.spot {
		return "spot"
	}
	return cmp.Or(v.architecture, "cheapest")
}

// allowedIn lets every pool's pods move to spot machines if that is the question, and otherwise none.
func (v variant) allowedIn(in decide.Input) decide.Input {
	allowing := *in.Settings
	allowing.Pools = nil
	for _, p := range decide.NewView(in).Pools {
		p.Configured.AllowSpot = v.spot
		allowing.Pools = append(allowing.Pools, p.Configured)
	}
	in.Settings = &allowing
	return in
}

func (o Options) isLimited() bool { return len(o.Families)+len(o.Types) > 0 }

func isNamed(names []string, name string) bool {
	return slices.ContainsFunc(names, func(given string) bool {
		return strings.EqualFold(strings.ReplaceAll(strings.TrimSpace(given), "_", ""), strings.ReplaceAll(name, "_", ""))
	})
}

// check refuses a name that matches nothing, which would otherwise read as there being nothing cheaper.
func (o Options) check(v *decide.View) error {
	var families, types []string
	for _, p := range v.Pools {
		for _, model := range offers.Models(p) {
			for _, t := range offers.TypesBeside(v, model) {
				families, types = append(families, t.Family()), append(types, t.Name)
			}
		}
	}
	for _, family := range o.Families {
		if !isNamed(families, strings.TrimSpace(family)) {
			return fmt.Errorf("no price list has the family %.60q in the nodes' regions", family)
		}
	}
	for _, name := range o.Types {
		if !isNamed(types, strings.TrimSpace(name)) {
			return fmt.Errorf("no price list has the type %.60q in the nodes' regions; prices.machineTypes in the settings can add it", name)
		}
	}
	return nil
}

// offers returns, for each pool, a machine of each type that may be tried, in each of its zones.
func (o Options) offers(v *decide.View, variant variant) []*decide.Offer {
	all := []*decide.Offer{}
	for _, p := range v.Pools {
		groups := map[string]*decide.Pool{}
		var found []*decide.Offer
		for _, model := range offers.Models(p) {
			for _, t := range offers.TypesBeside(v, model) {
				if !o.allows(v, t, model) || t.Architecture != cmp.Or(variant.architecture, cluster.PlatformOf(model.Node).Architecture) {
					continue
				}
				offer := offers.Like(v, &decide.Pool{}, model, t, variant.spot)
				// What a pool's own price is to the list's, another type's is taken to be too.
				if factor := v.HourlyPrice(model) / v.Pricer().Of("", model.Node).Hourly; factor != 1 && factor > 0 {
					offer.Price.Hourly, offer.Price.Source = offer.Price.Hourly*factor, ebbv1.PriceEstimated
				}
				offer.Pool, offer.Only, found = p, p, append(found, offer)
			}
		}
		for _, offer := range offers.Cheapest(found) {
			name := groupName(p, offer)
			if groups[name] == nil {
				groups[name] = &decide.Pool{PoolFacts: state.PoolFacts{Name: name}, Configured: settings.Pool{Name: name}, Enabled: true}
			}
			offer.Pool = groups[name]
			rename(offer.Template, p, name)
			offer.Daemons = offers.DaemonsFor(v, offer.Template, offer.Model)
			all = append(all, offer)
		}
	}
	return all
}

func (o Options) allows(v *decide.View, t offers.Type, model *decide.Node) bool {
	if o.isLimited() {
		return isNamed(o.Families, t.Family()) || isNamed(o.Types, t.Name)
	}
	return t.StandsInFor(v, model)
}

// rename gives a node of a new group that group's name, since no two can have the same.
func rename(node *corev1.Node, old *decide.Pool, name string) {
	for key, value := range maps.Clone(node.Labels) {
		if slices.Contains(cluster.PoolLabels, key) || key == cluster.NodePoolLabel && value == old.Name {
			node.Labels[key] = name
		}
	}
}

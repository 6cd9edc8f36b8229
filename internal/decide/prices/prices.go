// Package prices says what a machine costs: by the settings, by the clouds' lists, or else by its size.
package prices

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/pools/cost"
)

// dollarsPerWeight is about what the clouds' general-purpose machines cost for one unit of [cost.Weight].
const dollarsPerWeight = 0.0316

// Price is what one machine costs.
type Price struct {
	Hourly float64
	Source ebbv1.PriceSource
	// List is nil unless the price rests on one.
	List *List
}

// Pricer prices machines under one set of settings.
type Pricer struct {
	settings *settings.Settings
	// typed and typedWeight sum the machines that [Pricer.Learn] found to have a price in the settings.
	typed, typedWeight float64
}

// New returns a Pricer.
func New(s *settings.Settings) *Pricer { return &Pricer{settings: s} }

// Learn has estimates go by the settings' price for a node, if they have one. That keeps them in the same currency.
func (p *Pricer) Learn(pool string, node *corev1.Node) {
	if hourly := p.InSettings(pool, node); hourly > 0 {
		p.typed, p.typedWeight = p.typed+hourly, p.typedWeight+p.weightOf(node)
	}
}

// Of returns the price of a node of a pool, which may be "". It is 0 only for a node that is no machine.
func (p *Pricer) Of(pool string, node *corev1.Node) Price {
	if hourly := p.InSettings(pool, node); hourly > 0 {
		if configured := p.settings.Pool(pool); cluster.IsSpot(node) && configured.SpotHourlyPrice+configured.HourlyPrice == 0 {
			return Price{Hourly: hourly, Source: ebbv1.PriceEstimated}
		}
		return Price{Hourly: hourly, Source: ebbv1.PriceFromSettings}
	}
	if price, listed := p.Listed(node); listed {
		return price
	}
	estimate := Price{Source: ebbv1.PriceEstimated}
	switch {
	case cluster.Serverless(node) != "":
	case p.typed > 0:
		estimate.Hourly = p.weightOf(node) * p.typed / p.typedWeight
	default:
		estimate.Hourly = p.weightOf(node) * dollarsPerWeight * p.settings.Prices.Discount.Rest()
	}
	return estimate
}

// weightOf is a node's size, of which a spot machine pays for only a part.
func (p *Pricer) weightOf(node *corev1.Node) float64 {
	if cluster.IsSpot(node) {
		return cost.Weight(node.Status.Allocatable) * p.settings.Prices.SpotDiscount.Rest()
	}
	return cost.Weight(node.Status.Allocatable)
}

// InSettings returns the price that the settings give a node, or 0.
func (p *Pricer) InSettings(pool string, node *corev1.Node) float64 {
	configured, spot := p.settings.Pool(pool), 1.0
	if cluster.IsSpot(node) {
		if spot = p.settings.Prices.SpotDiscount.Rest(); configured.SpotHourlyPrice > 0 {
			return configured.SpotHourlyPrice
		}
	}
	if own, found := p.settings.Prices.MachineType(cluster.InstanceType(node)); found {
		return cmp.Or(configured.HourlyPrice, own.HourlyPrice*spot)
	}
	return configured.HourlyPrice
}

// Listed returns the price of a node whose type a list has. Where the list does not speak of just such a machine, that is an estimate.
func (p *Pricer) Listed(node *corev1.Node) (_ Price, found bool) {
	list, t := Find(cluster.InstanceType(node))
	if t == nil {
		return Price{}, false
	}
	price := Price{Hourly: t.Hourly[cluster.Region(node)], Source: ebbv1.PriceFromList, List: list}
	if price.Hourly == 0 {
		price.Hourly, price.Source = t.medianPrice(), ebbv1.PriceEstimated
	}
	// Google attaches GPUs to ordinary types. On the others, a device plugin that shares one out reports more than there are.
	if attached := attachedGPUs(node); t.GPUs == 0 && attached > 0 && list.Cloud == ebbv1.Google {
		price.Hourly, price.Source = price.Hourly+attached*cost.WeightPerGPU*dollarsPerWeight, ebbv1.PriceEstimated
	}
	if cluster.PlatformOf(node).OS == string(corev1.Windows) {
		price.Source = ebbv1.PriceEstimated
	}
	if cluster.IsSpot(node) {
		price.Hourly, price.Source = price.Hourly*p.settings.Prices.SpotDiscount.Rest(), ebbv1.PriceEstimated
	} else {
		price.Hourly *= p.settings.Prices.Discount.Rest()
	}
	return price, true
}

// attachedGPUs goes by GKE's label where a node comes with labels alone.
func attachedGPUs(node *corev1.Node) float64 {
	if node.Labels["cloud.google.com/gke-accelerator"] != "" {
		return max(1, cost.GPUs(node.Status.Allocatable))
	}
	return cost.GPUs(node.Status.Allocatable)
}

func (t *MachineType) medianPrice() float64 {
	sorted := slices.Sorted(maps.Values(t.Hourly))
	return sorted[len(sorted)/2]
}

// Find returns the named type with its list, or nil for both.
func Find(name string) (*List, *MachineType) {
	// Each cloud has its own way to name types, so at most one list has to be read.
	var list *List
	switch {
	case len(name) > len(azurePrefix) && strings.EqualFold(name[:len(azurePrefix)], azurePrefix):
		return findIgnoringCase(ListOf(ebbv1.Azure), name)
	case strings.Contains(name, "."):
		list = ListOf(ebbv1.AWS)
	case strings.Contains(name, "-"):
		list = ListOf(ebbv1.Google)
	}
	if list == nil || list.Types[name] == nil {
		return nil, nil
	}
	return list, list.Types[name]
}

const azurePrefix = "Standard_"

// findIgnoringCase is for Azure, which labels a node with its size as the pool's author spelt it.
func findIgnoringCase(list *List, name string) (*List, *MachineType) {
	if t := list.Types[name]; t != nil {
		return list, t
	}
	for listed, t := range list.Types {
		if strings.EqualFold(listed, name) {
			return list, t
		}
	}
	return nil, nil
}

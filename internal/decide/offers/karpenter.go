package offers

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Models returns a pool's newest node in service for each of its zones: of those on demand, and then of the spot ones.
func Models(p *decide.Pool) (models []*decide.Node) {
	for _, spot := range []bool{false, true} {
		byZone := modelsByZone(slices.DeleteFunc(slices.Clone(p.Members), func(n *decide.Node) bool { return IsPrepaid(n) || cluster.IsSpot(n.Node) != spot }))
		for _, zone := range slices.Sorted(maps.Keys(byZone)) {
			models = append(models, byZone[zone])
		}
	}
	return models
}

// IsPrepaid is true of a node in a capacity reservation, which costs the same whether it runs or not.
func IsPrepaid(n *decide.Node) bool {
	return n.Labels[cluster.CapacityTypeLabel] == cluster.ReservedCapacity
}

// ofNodePool returns the types that a NodePool's requirements allow, in the zones where it has nodes.
func ofNodePool(v *decide.View, p *decide.Pool) (offers []*decide.Offer) {
	if p.Configured.HourlyPrice > 0 || p.Configured.SpotHourlyPrice > 0 {
		return nil // With one price for every type, the largest would always seem the cheapest.
	}
	requirements := p.NodePool.Spec.Template.Spec.Requirements
	for _, model := range Models(p) {
		for _, t := range TypesBeside(v, model) {
			if !t.StandsInFor(v, model) && !names(requirements, corev1.LabelInstanceTypeStable, t.Name) || t.Architecture != cluster.PlatformOf(model.Node).Architecture {
				continue
			}
			offers = append(offers, Like(v, p, model, t, false))
			if p.AllowsSpot() {
				offers = append(offers, Like(v, p, model, t, true))
			}
		}
	}
	return Cheapest(slices.DeleteFunc(offers, func(o *decide.Offer) bool { return !mayLaunch(v, o) || !meets(o.Template.Labels, requirements) }))
}

func names(requirements []corev1.NodeSelectorRequirement, key, value string) bool {
	return slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool {
		return r.Key == key && r.Operator == corev1.NodeSelectorOpIn && slices.Contains(r.Values, value)
	})
}

// meets is false if a requirement is about a trait of the type that is not known.
func meets(labels map[string]string, requirements []corev1.NodeSelectorRequirement) bool {
	return !slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool {
		value, has := labels[r.Key]
		switch r.Operator {
		case corev1.NodeSelectorOpDoesNotExist:
			return has
		case corev1.NodeSelectorOpNotIn:
			return slices.Contains(r.Values, value) || !has && typeLabel.MatchString(r.Key)
		case corev1.NodeSelectorOpExists:
			return !has
		case corev1.NodeSelectorOpIn:
			return !has || !slices.Contains(r.Values, value)
		}
		return !compares(value, r)
	})
}

// compares has Karpenter's Gte and Lte beside Kubernetes' Gt and Lt.
func compares(value string, r corev1.NodeSelectorRequirement) bool {
	has, err := strconv.Atoi(value)
	bound, boundErr := strconv.Atoi(strings.Join(r.Values, ","))
	if err != nil || boundErr != nil {
		return false
	}
	return map[corev1.NodeSelectorOperator]bool{"Gt": has > bound, "Gte": has >= bound, "Lt": has < bound, "Lte": has <= bound}[r.Operator]
}

// Pinned returns the labels that a NodeClaim must ask for, so that its node is the offer's: its type, zone and
// capacity type, and the operator's own labels of which the NodePool allows several values.
func Pinned(offer *decide.Offer) map[string]string {
	keys := []string{corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, cluster.CapacityTypeLabel}
	for _, r := range offer.Pool.NodePool.Spec.Template.Spec.Requirements {
		if cluster.IsOperatorsLabel(r.Key) {
			keys = append(keys, r.Key)
		}
	}
	pinned := map[string]string{}
	for _, key := range keys {
		if value, has := offer.Template.Labels[key]; has {
			pinned[key] = value
		}
	}
	return pinned
}

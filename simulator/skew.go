package simulator

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// keepSpread allows the skew that a ScheduleAnyway constraint asks for, or the one that it had.
func (m *move) keepSpread(constraint corev1.TopologySpreadConstraint) {
	selector, err := spreadSelector(constraint, m.pod)
	if err != nil || !selector.Matches(labels.Set(m.pod.Labels)) {
		return // Its own move changes no count.
	}
	// A node that is drained goes. Its zone stays, if only for the autoscaler to start a node in.
	key, rules := constraint.TopologyKey, m.snapshot.admissionOf(m.pod).nodeRules
	counts := func(node *Node) bool {
		if key == corev1.LabelHostname {
			return node != m.from && !node.Object().Spec.Unschedulable && rules.include(node.Object(), constraint)
		}
		return node == m.from || rules.include(node.Object(), constraint)
	}
	before, now := newDomainCounts(key), newDomainCounts(key)
	before.add(m.from)
	for other := range m.othersLike(constraint.LabelSelector) {
		if other.Pod.Namespace != m.pod.Namespace || !selector.Matches(labels.Set(other.Pod.Labels)) {
			continue
		}
		if m.wasNeighbour(other) {
			before.add(m.from)
		} else if counts(other.Node) {
			before.add(other.Node)
		}
		if counts(other.Node) {
			now.add(other.Node)
		}
	}
	allowed := max(int(constraint.MaxSkew), m.rangeOf(before, counts).skew())
	others := m.rangeOf(now, counts)
	_, wasInDomain := m.from.Object().Labels[key]
	m.require(SoftSpread, func(to *corev1.Node) bool {
		if _, inDomain := to.Labels[key]; !inDomain {
			return !wasInDomain
		}
		return others.skewWithOneMoreBeside(now.at(to)) <= allowed
	})
}

func spreadSelector(constraint corev1.TopologySpreadConstraint, pod *corev1.Pod) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector)
	if err != nil {
		return nil, err
	}
	own := labels.Set{}
	for _, key := range constraint.MatchLabelKeys {
		if value, ok := pod.Labels[key]; ok {
			own[key] = value
		}
	}
	requirements, _ := labels.SelectorFromValidatedSet(own).Requirements()
	return selector.Add(requirements...), nil
}

// countRange is all that a skew depends on.
type countRange struct {
	least, most int
	// atLeast is how many domains have the least, or 2 if more do.
	atLeast int
}

func (r *countRange) add(pods int) {
	if r.most = max(r.most, pods); pods < r.least {
		r.least, r.atLeast = pods, 1
	} else if pods == r.least {
		r.atLeast++
	}
}

func (r countRange) skew() int { return max(r.most-r.least, 0) }

// skewWithOneMoreBeside is the skew once a pod has joined a domain that has so many.
func (r countRange) skewWithOneMoreBeside(pods int) int {
	if r.most = max(r.most, pods+1); pods == r.least && r.atLeast == 1 {
		r.least++
	}
	return r.skew()
}

// rangeOf takes in the empty domains too, if they have a node that counts.
func (m *move) rangeOf(c domainCounts, counts func(*Node) bool) countRange {
	r := countRange{least: math.MaxInt}
	for _, pods := range c.pods {
		r.add(pods)
	}
	for _, domain := range m.snapshot.domainsOf(c.key) {
		if r.least == 0 && r.atLeast > 1 {
			break
		}
		if c.at(domain[0].Object()) == 0 && slices.ContainsFunc(domain, counts) {
			r.add(0)
		}
	}
	return r
}

package simulator

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// softSpread is a ScheduleAnyway constraint of a pod that moves.
type softSpread struct {
	*move
	constraint corev1.TopologySpreadConstraint
	selector   *selector
	rules      nodeRules
	// before has the pods as they were when the drain began, and now the others as they are.
	before, now domainCounts
	// counter, if there is one, stands for the domains that before and now leave out.
	counter *spreadCounter
}

// keepSpread allows the skew that a ScheduleAnyway constraint asks for, or the one that it had.
func (m *move) keepSpread(constraint corev1.TopologySpreadConstraint) {
	chosen, key := m.snapshot.parser.spreadOf(m.pod, constraint), constraint.TopologyKey
	if chosen.isBroken || !chosen.matchesPod(m.pod) {
		return // Its own move changes no count.
	}
	s := &softSpread{
		move: m, constraint: constraint, selector: chosen, rules: m.snapshot.admissionOf(m.pod).nodeRules,
		before: newDomainCounts(key), now: newDomainCounts(key), counter: m.snapshot.counterOf(m.pod, constraint, chosen),
	}
	others := m.othersLike(chosen)
	if s.counter != nil {
		others = s.startFromCounter()
	}
	s.before.add(m.from)
	for other := range others {
		s.count(other)
	}
	allowed, rest := max(int(constraint.MaxSkew), s.rangeOf(s.before).skew()), s.rangeOf(s.now)
	_, wasInDomain := m.from.Object().Labels[key]
	m.require(SoftSpread, func(to *corev1.Node) bool {
		domain, inDomain := to.Labels[key]
		if !inDomain {
			return !wasInDomain
		}
		pods, counted := s.now.pods[domain]
		if !counted && s.counter != nil {
			pods = s.counter.domains[domain].pods
		}
		return rest.skewWithOneMoreBeside(pods) <= allowed
	})
}

// counts reports whether a node is part of its domain. One that is drained goes.
// Its zone stays, if only for the autoscaler to start a node in.
func (s *softSpread) counts(node *Node) bool {
	if node == s.from {
		return s.constraint.TopologyKey != corev1.LabelHostname
	}
	return s.rules.includeSoftly(node.Object(), s.constraint)
}

func (r nodeRules) includeSoftly(node *corev1.Node, c corev1.TopologySpreadConstraint) bool {
	return (c.TopologyKey != corev1.LabelHostname || !isClosed(node)) && r.include(node, c)
}

// isClosed is true of a node that is cordoned, or has a taint that the autoscaler takes for a passing state, as an emptied node does.
func isClosed(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectNoSchedule && strings.HasPrefix(taint.Key, "status-taint.cluster-autoscaler.kubernetes.io/")
	})
}

func (s *softSpread) count(other Placement) {
	counts := s.counts(other.Node)
	if s.wasNeighbour(other) {
		s.before.add(s.from)
	} else if counts {
		s.before.add(other.Node)
	}
	if counts {
		s.now.add(other.Node)
	}
}

// startFromCounter takes from the counter the domains that the drain touches, less
// the pods that are or were on the drained node. It returns those, to be counted one by one.
func (s *softSpread) startFromCounter() iter.Seq[Placement] {
	touched := map[*resident]*Node{}
	for pod := range s.from.residents() {
		touched[pod] = s.from
	}
	for _, left := range s.departed {
		if pod := left.Node.find(left.Pod); pod != nil {
			touched[pod] = left.Node
		}
	}
	start := func(node *Node, less int) {
		if domain, labelled := node.Object().Labels[s.now.key]; labelled {
			if _, started := s.now.pods[domain]; !started {
				s.now.pods[domain] = s.counter.domains[domain].pods
			}
			s.now.pods[domain] -= less
		}
	}
	start(s.from, 0)
	var others []Placement
	for pod, node := range touched {
		if !s.counter.counts(pod.Pod) {
			continue
		}
		if s.counter.nodes.has(node) {
			start(node, 1)
		}
		if s.isAnother(pod.Pod) {
			others = append(others, Placement{pod.Pod, node})
		}
	}
	maps.Copy(s.before.pods, s.now.pods)
	return slices.Values(others)
}

// rangeOf takes in the empty domains too, if they have a node that counts.
func (s *softSpread) rangeOf(c domainCounts) countRange {
	if s.counter != nil {
		return s.rangeWithCounter(c)
	}
	r := countRange{least: math.MaxInt}
	for _, pods := range c.pods {
		r.add(pods)
	}
	for _, domain := range s.snapshot.domainsOf(c.key) {
		if r.least == 0 && r.atLeast > 1 {
			break
		}
		if c.at(domain[0].Object()) == 0 && slices.ContainsFunc(domain, s.counts) {
			r.add(0)
		}
	}
	return r
}

func (s *softSpread) rangeWithCounter(c domainCounts) countRange {
	r, sizes := countRange{least: math.MaxInt}, maps.Clone(s.counter.sizes)
	own, isInDomain := s.from.Object().Labels[c.key]
	for domain, pods := range c.pods {
		totals := s.counter.domains[domain]
		if totals.nodes > 0 {
			sizes[totals.pods]--
		}
		if isInDomain && domain == own {
			totals.nodes += oneIf(s.counts(s.from)) - oneIf(s.counter.nodes.has(s.from))
		}
		if pods > 0 || totals.nodes > 0 {
			r.add(pods)
		}
	}
	for pods, domains := range sizes {
		for range min(domains, 2) {
			r.add(pods)
		}
	}
	return r
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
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

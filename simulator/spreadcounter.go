package simulator

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// defaultCrowd weighs counting the pods for each trial against keeping a counter, which starts with a look at every node.
const defaultCrowd = 128

// spreadCounter keeps a spread's count of pods by domain up to date, where they are too many to count for each trial.
type spreadCounter struct {
	selector *selector
	key      string
	includes func(*corev1.Node) bool

	// nodes are those that are included and in a domain.
	nodes   nodeSet
	domains map[string]domainTotals
	// sizes has how many domains have each number of pods.
	sizes map[int]int
	// smallest is the least key of sizes, if isSmallestKnown.
	smallest        int
	isSmallestKnown bool
	// sample is any pod that counts, or once did.
	sample *resident
}

type domainTotals struct{ nodes, pods int }

// counterKey is all that a counter depends on.
type counterKey struct {
	selector  *selector
	admission *admission
	// A hard spread leaves out a node that lacks any of requiredKeys.
	key, requiredKeys           string
	when                        corev1.UnsatisfiableConstraintAction
	affinityPolicy, taintPolicy corev1.NodeInclusionPolicy
}

// spreadCounters are those of a snapshot. Each is made when it is first asked for.
type spreadCounters struct {
	byKey      map[counterKey]*spreadCounter
	bySelector map[*selector][]*spreadCounter
	selectors  selectorIndex
}

func newSpreadCounters() spreadCounters {
	return spreadCounters{map[counterKey]*spreadCounter{}, map[*selector][]*spreadCounter{}, selectorIndex{}}
}

// counterOf returns nil for a constraint that selects few pods.
func (s *snapshot) counterOf(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint, chosen *selector) *spreadCounter {
	if len(s.counters.bySelector[chosen]) == 0 && !s.isCrowded(chosen) {
		return nil
	}
	admission := s.admissionOf(pod)
	key := counterKey{
		selector: chosen, admission: admission, key: constraint.TopologyKey, when: constraint.WhenUnsatisfiable,
		affinityPolicy: ptr.Deref(constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor),
		taintPolicy:    ptr.Deref(constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore),
	}
	includes := func(node *corev1.Node) bool { return admission.includeSoftly(node, constraint) }
	if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
		hard := hardSpreadsOf(pod)
		keys := make([]string, len(hard))
		for i := range hard {
			keys[i] = hard[i].TopologyKey
		}
		key.requiredKeys = strings.Join(keys, " ")
		includes = func(node *corev1.Node) bool { return hasEveryKey(node, hard) && admission.include(node, constraint) }
	}
	if s.counters.byKey[key] == nil {
		s.startCounter(key, includes)
	}
	return s.counters.byKey[key]
}

func (s *snapshot) isCrowded(chosen *selector) bool {
	if _, atMost := s.rarestOf(chosen); atMost <= s.crowd {
		return false
	}
	count := 0
	for range s.podsMatching(chosen) {
		if count++; count > s.crowd {
			return true
		}
	}
	return false
}

func (s *snapshot) startCounter(key counterKey, includes func(*corev1.Node) bool) {
	c := &spreadCounter{
		selector: key.selector, key: key.key, includes: includes,
		nodes: newNodeSet(len(s.nodes)), domains: map[string]domainTotals{}, sizes: map[int]int{},
	}
	for _, node := range s.nodes {
		if c.nodes.set(node, c.takes(node.Object())); c.nodes.has(node) {
			c.adjust(node.Object(), +1, 0)
		}
	}
	for pod, node := range s.podsMatching(c.selector) {
		c.podChanged(pod, node, +1)
	}
	if len(s.counters.bySelector[c.selector]) == 0 {
		s.counters.selectors.add(c.selector)
	}
	s.counters.byKey[key], s.counters.bySelector[c.selector] = c, append(s.counters.bySelector[c.selector], c)
}

func (x spreadCounters) podChanged(pod *resident, node *Node, delta int) {
	for chosen := range x.selectors.matching(pod.Pod.Namespace, pod.Pod.Labels) {
		for _, c := range x.bySelector[chosen] {
			c.podChanged(pod, node, delta)
		}
	}
}

func (x spreadCounters) nodeChanged(node *Node, previous *corev1.Node) {
	for _, c := range x.byKey {
		c.nodeChanged(node, previous)
	}
}

func (c *spreadCounter) takes(node *corev1.Node) bool {
	_, labelled := node.Labels[c.key]
	return labelled && c.includes(node)
}

func (c *spreadCounter) counts(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && c.selector.matchesPod(pod)
}

// podChanged takes a pod that the selector matches.
func (c *spreadCounter) podChanged(pod *resident, node *Node, delta int) {
	if pod.Pod.DeletionTimestamp == nil && c.nodes.has(node) {
		c.sample = pod
		c.adjust(node.Object(), 0, delta)
	}
}

func (c *spreadCounter) nodeChanged(node *Node, previous *corev1.Node) {
	was, is := c.nodes.has(node), c.takes(node.Object())
	if was == is && previous.Labels[c.key] == node.Object().Labels[c.key] {
		return
	}
	pods := 0
	for pod := range node.residents() {
		if c.counts(pod.Pod) {
			c.sample = pod
			pods++
		}
	}
	if was {
		c.adjust(previous, -1, -pods)
	}
	if c.nodes.set(node, is); is {
		c.adjust(node.Object(), +1, pods)
	}
}

// least returns the pods of the emptiest domain. A domain that is missing has none.
func (c *spreadCounter) least(minDomains int) int {
	if len(c.domains) < max(minDomains, 1) {
		return 0
	}
	if !c.isSmallestKnown {
		c.smallest, c.isSmallestKnown = math.MaxInt, true
		for pods := range c.sizes {
			c.smallest = min(c.smallest, pods)
		}
	}
	return c.smallest
}

// adjust changes the counts of a node's domain.
func (c *spreadCounter) adjust(node *corev1.Node, nodes, pods int) {
	value := node.Labels[c.key]
	domain := c.domains[value]
	c.isSmallestKnown = false
	if domain.nodes > 0 {
		if c.sizes[domain.pods]--; c.sizes[domain.pods] == 0 {
			delete(c.sizes, domain.pods)
		}
	}
	if domain = (domainTotals{domain.nodes + nodes, domain.pods + pods}); domain.nodes == 0 {
		delete(c.domains, value)
		return
	}
	c.domains[value] = domain
	c.sizes[domain.pods]++
}

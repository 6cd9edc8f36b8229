package simulator

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// defaultCrowd weighs a count of the pods for each trial against a tally, which starts with a look at every node.
const defaultCrowd = 128

// tally keeps a spread's count of pods by domain up to date, where they are too many to count for each trial.
type tally struct {
	selector *selector
	key      string
	includes func(*corev1.Node) bool

	// nodes are those that are included and in a domain.
	nodes   nodeSet
	domains map[string]domainTally
	// sizes has how many domains have each number of pods.
	sizes map[int]int
	// smallest is the least key of sizes, if isSmallestKnown.
	smallest        int
	isSmallestKnown bool
	// sample is any pod that counts, or once did.
	sample *resident
}

type domainTally struct{ nodes, pods int }

// tallyKey is all that a tally depends on.
type tallyKey struct {
	selector  *selector
	admission *admission
	// A hard spread leaves out a node that lacks any of requiredKeys.
	key, requiredKeys           string
	when                        corev1.UnsatisfiableConstraintAction
	affinityPolicy, taintPolicy corev1.NodeInclusionPolicy
}

// tallies are those of a snapshot. Each is made when it is first asked for.
type tallies struct {
	byKey      map[tallyKey]*tally
	bySelector map[*selector][]*tally
	selectors  selectorIndex
}

func newTallies() tallies {
	return tallies{map[tallyKey]*tally{}, map[*selector][]*tally{}, selectorIndex{}}
}

// tallyOf returns nil for a constraint that selects few pods.
func (s *snapshot) tallyOf(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint, chosen *selector) *tally {
	if len(s.tallies.bySelector[chosen]) == 0 && !s.isCrowded(chosen) {
		return nil
	}
	admission := s.admissionOf(pod)
	key := tallyKey{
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
	if s.tallies.byKey[key] == nil {
		s.startTally(key, includes)
	}
	return s.tallies.byKey[key]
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

func (s *snapshot) startTally(key tallyKey, includes func(*corev1.Node) bool) {
	t := &tally{
		selector: key.selector, key: key.key, includes: includes,
		nodes: newNodeSet(len(s.nodes)), domains: map[string]domainTally{}, sizes: map[int]int{},
	}
	for _, node := range s.nodes {
		if t.nodes.set(node, t.takes(node.Object())); t.nodes.has(node) {
			t.adjust(node.Object(), +1, 0)
		}
	}
	for pod, node := range s.podsMatching(t.selector) {
		t.podChanged(pod, node, +1)
	}
	if len(s.tallies.bySelector[t.selector]) == 0 {
		s.tallies.selectors.add(t.selector)
	}
	s.tallies.byKey[key], s.tallies.bySelector[t.selector] = t, append(s.tallies.bySelector[t.selector], t)
}

func (x tallies) podChanged(pod *resident, node *Node, delta int) {
	for chosen := range x.selectors.matching(pod.Pod.Namespace, pod.Pod.Labels) {
		for _, t := range x.bySelector[chosen] {
			t.podChanged(pod, node, delta)
		}
	}
}

func (x tallies) nodeChanged(node *Node, previous *corev1.Node) {
	for _, t := range x.byKey {
		t.nodeChanged(node, previous)
	}
}

func (t *tally) takes(node *corev1.Node) bool {
	_, labelled := node.Labels[t.key]
	return labelled && t.includes(node)
}

func (t *tally) counts(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && t.selector.matchesPod(pod)
}

// podChanged takes a pod that the selector matches.
func (t *tally) podChanged(pod *resident, node *Node, delta int) {
	if pod.Pod.DeletionTimestamp == nil && t.nodes.has(node) {
		t.sample = pod
		t.adjust(node.Object(), 0, delta)
	}
}

func (t *tally) nodeChanged(node *Node, previous *corev1.Node) {
	was, is := t.nodes.has(node), t.takes(node.Object())
	if was == is && previous.Labels[t.key] == node.Object().Labels[t.key] {
		return
	}
	pods := 0
	for pod := range node.residents() {
		if t.counts(pod.Pod) {
			t.sample = pod
			pods++
		}
	}
	if was {
		t.adjust(previous, -1, -pods)
	}
	if t.nodes.set(node, is); is {
		t.adjust(node.Object(), +1, pods)
	}
}

// least returns the pods of the emptiest domain. A domain that is missing has none.
func (t *tally) least(minDomains int) int {
	if len(t.domains) < max(minDomains, 1) {
		return 0
	}
	if !t.isSmallestKnown {
		t.smallest, t.isSmallestKnown = math.MaxInt, true
		for pods := range t.sizes {
			t.smallest = min(t.smallest, pods)
		}
	}
	return t.smallest
}

// adjust changes the counts of a node's domain.
func (t *tally) adjust(node *corev1.Node, nodes, pods int) {
	value := node.Labels[t.key]
	domain := t.domains[value]
	t.isSmallestKnown = false
	if domain.nodes > 0 {
		if t.sizes[domain.pods]--; t.sizes[domain.pods] == 0 {
			delete(t.sizes, domain.pods)
		}
	}
	if domain = (domainTally{domain.nodes + nodes, domain.pods + pods}); domain.nodes == 0 {
		delete(t.domains, value)
		return
	}
	t.domains[value] = domain
	t.sizes[domain.pods]++
}

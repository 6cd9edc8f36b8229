package simulator

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// podIndex finds pods, and their nodes, by their labels. It knows only the keys that have been asked about.
type podIndex struct {
	keys     sets.Set[string]
	carrying map[label]map[*resident]*Node
	// changed has when a pod with each label last came or went, for the labels that a trial has sought.
	changed map[label]moment
}

func newPodIndex() podIndex {
	return podIndex{keys: sets.New[string](), carrying: map[label]map[*resident]*Node{}, changed: map[label]moment{}}
}

func (x podIndex) update(pod *resident, node *Node, present bool, now moment) {
	for key := range x.keys {
		if l, labelled := labelOf(pod.Pod, key); labelled {
			x.set(l, pod, node, present)
			if _, isWatched := x.changed[l]; isWatched {
				x.changed[l] = now
			}
		}
	}
}

func (x podIndex) watch(labels []label) {
	for _, l := range labels {
		if _, isWatched := x.changed[l]; !isWatched {
			x.changed[l] = 0
		}
	}
}

func labelOf(pod *corev1.Pod, key string) (l label, labelled bool) {
	switch key {
	case anyLabel.key:
		return anyLabel, true
	case namespaceKey:
		return label{key, pod.Namespace}, true
	}
	value, labelled := pod.Labels[key]
	return label{key, value}, labelled
}

func (x podIndex) set(l label, pod *resident, node *Node, present bool) {
	switch pods := x.carrying[l]; {
	case !present:
		if delete(pods, pod); len(pods) == 0 {
			delete(x.carrying, l)
		}
	case pods == nil:
		x.carrying[l] = map[*resident]*Node{pod: node}
	default:
		pods[pod] = node
	}
}

func (s *snapshot) podsCarrying(l label) map[*resident]*Node {
	if !s.pods.keys.Has(l.key) {
		s.pods.keys.Insert(l.key)
		for _, node := range s.nodes {
			for pod := range node.residents() {
				if own, labelled := labelOf(pod.Pod, l.key); labelled {
					s.pods.set(own, pod, node, true)
				}
			}
		}
	}
	return s.pods.carrying[l]
}

// rarestOf returns the requirement of a selector that the fewest pods meet, and no less than their number.
func (s *snapshot) rarestOf(chosen *selector) (oneOf []label, atMost int) {
	return chosen.narrowest(func(l label) int { return len(s.podsCarrying(l)) })
}

// podsMatching yields the pods that a selector matches, in no fixed order.
func (s *snapshot) podsMatching(chosen *selector) iter.Seq2[*resident, *Node] {
	return func(yield func(*resident, *Node) bool) {
		oneOf, _ := s.rarestOf(chosen)
		for _, l := range oneOf {
			for pod, node := range s.podsCarrying(l) {
				if chosen.matchesPod(pod.Pod) && !yield(pod, node) {
					return
				}
			}
		}
	}
}

// ruleIndex finds pods, and their nodes, by whom their rules select.
type ruleIndex struct {
	selectors selectorIndex
	rules     map[*selector]*sharedRule
}

type sharedRule struct {
	filedUnder []label
	holders    map[*resident]*Node
	changed    moment
}

func newRuleIndex() ruleIndex { return ruleIndex{selectorIndex{}, map[*selector]*sharedRule{}} }

func (x ruleIndex) update(selectors []*selector, pod *resident, node *Node, present bool, now moment) {
	for _, s := range selectors {
		rule := x.rules[s]
		if rule == nil {
			rule = &sharedRule{filedUnder: x.selectors.add(s), holders: map[*resident]*Node{}}
			x.rules[s] = rule
		}
		if rule.changed = now; present {
			rule.holders[pod] = node
		} else if delete(rule.holders, pod); len(rule.holders) == 0 {
			x.selectors.remove(s, rule.filedUnder)
			delete(x.rules, s)
		}
	}
}

// lastChangeFor returns how many rules may select a pod, and when a holder of one last came or went.
func (x ruleIndex) lastChangeFor(pod *corev1.Pod) (rules int, changed moment) {
	for s := range x.selectors.matching(pod.Namespace, pod.Labels) {
		rules, changed = rules+1, max(changed, x.rules[s].changed)
	}
	return rules, changed
}

// selecting yields the pods with a rule that may select this one, once for each such rule.
func (x ruleIndex) selecting(pod *corev1.Pod) iter.Seq2[*resident, *Node] {
	return func(yield func(*resident, *Node) bool) {
		for s := range x.selectors.matching(pod.Namespace, pod.Labels) {
			for holder, node := range x.rules[s].holders {
				if !yield(holder, node) {
					return
				}
			}
		}
	}
}

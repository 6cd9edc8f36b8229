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
}

func newPodIndex() podIndex {
	return podIndex{keys: sets.New[string](), carrying: map[label]map[*resident]*Node{}}
}

func (x podIndex) update(pod *resident, node *Node, present bool) {
	for key := range x.keys {
		x.updateKey(key, pod, node, present)
	}
}

func (x podIndex) updateKey(key string, pod *resident, node *Node, present bool) {
	value, labelled := pod.Pod.Labels[key]
	switch key {
	case anyLabel.key:
		value, labelled = anyLabel.value, true
	case namespaceKey:
		value, labelled = pod.Pod.Namespace, true
	}
	if !labelled {
		return
	}
	l := label{key, value}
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
				s.pods.updateKey(l.key, pod, node, true)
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
}

func newRuleIndex() ruleIndex { return ruleIndex{selectorIndex{}, map[*selector]*sharedRule{}} }

func (x ruleIndex) update(selectors []*selector, pod *resident, node *Node, present bool) {
	for _, s := range selectors {
		switch rule := x.rules[s]; {
		case !present:
			if delete(rule.holders, pod); len(rule.holders) == 0 {
				x.selectors.remove(s, rule.filedUnder)
				delete(x.rules, s)
			}
		case rule == nil:
			x.rules[s] = &sharedRule{x.selectors.add(s), map[*resident]*Node{pod: node}}
		default:
			rule.holders[pod] = node
		}
	}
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

package simulator

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

type label struct{ key, value string }

// namespaceKey lets a pod's namespace be indexed as one more label. No real key has a space.
const namespaceKey = " namespace"

// anyLabel files a selector that requires no particular label.
var anyLabel = label{}

// selector is a parsed choice of pods.
type selector struct {
	labels labels.Selector
	// isBroken is true if it did not parse. It then chooses by namespace alone.
	isBroken bool
	// namespaces is nil if any will do.
	namespaces sets.Set[string]
	// requirements are the ways to index it: a pod that it matches has exactly one label of each.
	requirements [][]label
}

func newSelector(written *metav1.LabelSelector, namespaces sets.Set[string]) *selector {
	s := &selector{namespaces: namespaces}
	if written != nil && len(written.MatchExpressions) == 0 {
		// Validation is most of the cost of parsing, and the API server has done it.
		s.labels = labels.SelectorFromValidatedSet(written.MatchLabels)
	} else if parsed, err := metav1.LabelSelectorAsSelector(written); err == nil {
		s.labels = parsed
	} else {
		s.labels, s.isBroken = labels.Everything(), true
	}
	requirements, selectsAny := s.labels.Requirements()
	if !selectsAny {
		s.requirements = [][]label{nil}
	}
	for _, r := range requirements {
		if r.Operator() == selection.Equals || r.Operator() == selection.In {
			s.require(r.Key(), r.ValuesUnsorted())
		}
	}
	if namespaces != nil {
		s.require(namespaceKey, namespaces.UnsortedList())
	}
	return s
}

func (s *selector) require(key string, values []string) {
	slices.Sort(values)
	oneOf := make([]label, 0, len(values))
	for _, value := range slices.Compact(values) {
		oneOf = append(oneOf, label{key, value})
	}
	s.requirements = append(s.requirements, oneOf)
}

func (s *selector) matches(namespace string, podLabels labels.Set) bool {
	return (s.namespaces == nil || s.namespaces.Has(namespace)) && s.labels.Matches(podLabels)
}

func (s *selector) matchesPod(pod *corev1.Pod) bool { return s.matches(pod.Namespace, pod.Labels) }

// narrowest returns the requirement whose labels weigh the least, or anyLabel if there is none.
func (s *selector) narrowest(weigh func(label) int) (best []label, weight int) {
	if len(s.requirements) == 0 {
		return []label{anyLabel}, weigh(anyLabel)
	}
	for i, oneOf := range s.requirements {
		sum := 0
		for _, l := range oneOf {
			// One more for the look-up, which also ends a long list of namespaces early.
			if sum += 1 + weigh(l); i > 0 && sum >= weight {
				break
			}
		}
		if i == 0 || sum < weight {
			best, weight = oneOf, sum
		}
	}
	return best, weight
}

// selectorIndex finds the selectors that match a pod.
type selectorIndex map[label][]*selector

// add files a selector where it has the least company, so that a label
// which many require, as a chart's releases do, gathers few of them.
func (x selectorIndex) add(s *selector) (under []label) {
	under, _ = s.narrowest(func(l label) int { return len(x[l]) })
	for _, l := range under {
		x[l] = append(x[l], s)
	}
	return under
}

func (x selectorIndex) remove(s *selector, under []label) {
	for _, l := range under {
		if x[l] = slices.DeleteFunc(x[l], func(filed *selector) bool { return filed == s }); len(x[l]) == 0 {
			delete(x, l)
		}
	}
}

func (x selectorIndex) matching(namespace string, podLabels labels.Set) iter.Seq[*selector] {
	return func(yield func(*selector) bool) {
		visit := func(l label) bool {
			return !slices.ContainsFunc(x[l], func(s *selector) bool { return s.matches(namespace, podLabels) && !yield(s) })
		}
		if len(x) == 0 || !visit(anyLabel) || !visit(label{namespaceKey, namespace}) {
			return
		}
		for key, value := range podLabels {
			if !visit(label{key, value}) {
				return
			}
		}
	}
}

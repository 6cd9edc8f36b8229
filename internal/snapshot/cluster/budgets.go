package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

// budgetIndex has the budgets of each namespace.
type budgetIndex map[string]namespaceBudgets

// namespaceBudgets files each budget under a label that its pods must have, so that a pod is not
// matched against them all. It is the label that the fewest others ask for: a chart gives most to every release.
type namespaceBudgets struct {
	selectors map[*policyv1.PodDisruptionBudget]labels.Selector
	filed     map[budgetKey][]*policyv1.PodDisruptionBudget
}

// budgetKey is the zero value for the budgets that require no label.
type budgetKey struct {
	label, value string
	hasValue     bool
}

// applyToBudgets files again the namespaces in which a budget has changed, since one budget bears on where the others go.
func (c changes) applyToBudgets(index budgetIndex, all []*policyv1.PodDisruptionBudget) budgetIndex {
	changed := sets.New[string]()
	for _, budget := range slices.Concat(c.gone.Budgets, c.come.Budgets) {
		changed.Insert(budget.Namespace)
	}
	if index != nil && len(changed) == 0 {
		return index
	}
	next := make(budgetIndex, len(index))
	maps.Copy(next, index)
	for namespace := range changed {
		if budgets := InNamespace(all, namespace); len(budgets) > 0 {
			next[namespace] = index[namespace].refiled(budgets)
		} else {
			delete(next, namespace)
		}
	}
	return next
}

// refiled returns an index of the given budgets. It parses only those that n lacks.
func (n namespaceBudgets) refiled(budgets []*policyv1.PodDisruptionBudget) namespaceBudgets {
	next := namespaceBudgets{
		selectors: make(map[*policyv1.PodDisruptionBudget]labels.Selector, len(budgets)),
		filed:     make(map[budgetKey][]*policyv1.PodDisruptionBudget, len(budgets)),
	}
	choices, demand := make([][][]budgetKey, len(budgets)), make(map[budgetKey]int, len(budgets))
	for i, budget := range budgets {
		selector, known := n.selectors[budget]
		if !known {
			selector = selectorOf(budget)
		}
		next.selectors[budget], choices[i] = selector, budgetKeysOf(selector)
		for _, keys := range choices[i] {
			for _, key := range keys {
				demand[key]++
			}
		}
	}
	demandFor := func(keys []budgetKey) (sum int) {
		for _, key := range keys {
			sum += demand[key]
		}
		return sum
	}
	for i, budget := range budgets {
		for _, key := range slices.MinFunc(choices[i], func(a, b []budgetKey) int { return demandFor(a) - demandFor(b) }) {
			next.filed[key] = append(next.filed[key], budget)
		}
	}
	return next
}

func selectorOf(budget *policyv1.PodDisruptionBudget) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return labels.Nothing() // So does the Eviction API.
	}
	return selector
}

// budgetKeysOf returns one or more ways to file a selector. A pod that it matches has exactly one key of each.
func budgetKeysOf(selector labels.Selector) (choices [][]budgetKey) {
	requirements, selectsAny := selector.Requirements()
	if !selectsAny {
		return [][]budgetKey{nil}
	}
	for _, requirement := range requirements {
		switch requirement.Operator() {
		case selection.Equals, selection.In:
			var keys []budgetKey
			for _, value := range slices.Compact(slices.Sorted(slices.Values(requirement.ValuesUnsorted()))) {
				keys = append(keys, budgetKey{requirement.Key(), value, true})
			}
			choices = append(choices, keys)
		case selection.Exists:
			choices = append(choices, []budgetKey{{label: requirement.Key()}})
		default:
		}
	}
	if len(choices) == 0 {
		return [][]budgetKey{{{}}}
	}
	return choices
}

// BudgetsFor returns the disruption budgets that select a pod, by name.
func (c *Cluster) BudgetsFor(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	index, hasBudgets := c.budgets[pod.Namespace]
	if !hasBudgets {
		return nil
	}
	var matching []*policyv1.PodDisruptionBudget
	collect := func(key budgetKey) {
		for _, budget := range index.filed[key] {
			if index.selectors[budget].Matches(labels.Set(pod.Labels)) {
				matching = append(matching, budget)
			}
		}
	}
	collect(budgetKey{})
	for label, value := range pod.Labels {
		if label != "" {
			collect(budgetKey{label: label})
			collect(budgetKey{label, value, true})
		}
	}
	slices.SortFunc(matching, ByName)
	return matching
}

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

// pdbIndex has the PDBs of each namespace.
type pdbIndex map[string]namespacePDBs

// namespacePDBs files each PDB under a label that its pods must have, so that a pod is not
// matched against them all. It is the label that the fewest others ask for: a chart gives most to every release.
type namespacePDBs struct {
	selectors map[*policyv1.PodDisruptionBudget]labels.Selector
	filed     map[pdbKey][]*policyv1.PodDisruptionBudget
}

// pdbKey is the zero value for the PDBs that require no label.
type pdbKey struct {
	label, value string
	hasValue     bool
}

// applyToPDBs files again the namespaces in which a PDB has changed, since one PDB bears on where the others go.
func (c changes) applyToPDBs(index pdbIndex, all []*policyv1.PodDisruptionBudget) pdbIndex {
	changed := sets.New[string]()
	for _, pdb := range slices.Concat(c.gone.PDBs, c.come.PDBs) {
		changed.Insert(pdb.Namespace)
	}
	if index != nil && len(changed) == 0 {
		return index
	}
	next := make(pdbIndex, len(index))
	maps.Copy(next, index)
	for namespace := range changed {
		if pdbs := InNamespace(all, namespace); len(pdbs) > 0 {
			next[namespace] = index[namespace].refiled(pdbs)
		} else {
			delete(next, namespace)
		}
	}
	return next
}

// refiled returns an index of the given PDBs. It parses only those that n lacks.
func (n namespacePDBs) refiled(pdbs []*policyv1.PodDisruptionBudget) namespacePDBs {
	next := namespacePDBs{
		selectors: make(map[*policyv1.PodDisruptionBudget]labels.Selector, len(pdbs)),
		filed:     make(map[pdbKey][]*policyv1.PodDisruptionBudget, len(pdbs)),
	}
	choices, demand := make([][][]pdbKey, len(pdbs)), make(map[pdbKey]int, len(pdbs))
	for i, pdb := range pdbs {
		selector, known := n.selectors[pdb]
		if !known {
			selector = selectorOf(pdb)
		}
		next.selectors[pdb], choices[i] = selector, pdbKeysOf(selector)
		for _, keys := range choices[i] {
			for _, key := range keys {
				demand[key]++
			}
		}
	}
	demandFor := func(keys []pdbKey) (sum int) {
		for _, key := range keys {
			sum += demand[key]
		}
		return sum
	}
	for i, pdb := range pdbs {
		for _, key := range slices.MinFunc(choices[i], func(a, b []pdbKey) int { return demandFor(a) - demandFor(b) }) {
			next.filed[key] = append(next.filed[key], pdb)
		}
	}
	return next
}

func selectorOf(pdb *policyv1.PodDisruptionBudget) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
	if err != nil {
		return labels.Nothing() // So does the Eviction API.
	}
	return selector
}

// pdbKeysOf returns one or more ways to file a selector. A pod that it matches has exactly one key of each.
func pdbKeysOf(selector labels.Selector) (choices [][]pdbKey) {
	requirements, selectsAny := selector.Requirements()
	if !selectsAny {
		return [][]pdbKey{nil}
	}
	for _, requirement := range requirements {
		switch requirement.Operator() {
		case selection.Equals, selection.In:
			var keys []pdbKey
			for _, value := range slices.Compact(slices.Sorted(slices.Values(requirement.ValuesUnsorted()))) {
				keys = append(keys, pdbKey{requirement.Key(), value, true})
			}
			choices = append(choices, keys)
		case selection.Exists:
			choices = append(choices, []pdbKey{{label: requirement.Key()}})
		default:
		}
	}
	if len(choices) == 0 {
		return [][]pdbKey{{{}}}
	}
	return choices
}

// PDBsFor returns the PodDisruptionBudgets that select a pod, by name.
func (c *Cluster) PDBsFor(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	index, hasPDBs := c.pdbs[pod.Namespace]
	if !hasPDBs {
		return nil
	}
	var matching []*policyv1.PodDisruptionBudget
	collect := func(key pdbKey) {
		for _, pdb := range index.filed[key] {
			if index.selectors[pdb].Matches(labels.Set(pod.Labels)) {
				matching = append(matching, pdb)
			}
		}
	}
	collect(pdbKey{})
	for label, value := range pod.Labels {
		if label != "" {
			collect(pdbKey{label: label})
			collect(pdbKey{label, value, true})
		}
	}
	slices.SortFunc(matching, ByName)
	return matching
}

package cluster

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// changes lead from one set of objects to the next. An edited object is in both lists.
type changes struct{ gone, come Objects }

type pointerToObject interface {
	comparable
	metav1.Object
}

// merged returns a new list of all that two sorted ones hold. The second is best the shorter.
func merged[T pointerToObject](many, few []T) []T {
	all := slices.Grow([]T(nil), len(many)+len(few))
	for _, object := range few {
		i, _ := slices.BinarySearchFunc(many, object, ByName)
		all, many = append(append(all, many[:i]...), object), many[i:]
	}
	return append(all, many...)
}

// regrouped returns an index of sorted lists with some changes. It edits neither the index nor its lists.
func regrouped[K comparable, T pointerToObject](index map[K][]T, gone, come []T, keyOf func(T) (K, bool)) map[K][]T {
	isGone, added := make(map[T]bool, len(gone)), map[K][]T{}
	for _, object := range gone {
		if key, ok := keyOf(object); ok {
			isGone[object], added[key] = true, nil
		}
	}
	for _, object := range come {
		if key, ok := keyOf(object); ok {
			added[key] = append(added[key], object)
		}
	}
	switch {
	case index == nil:
		return added
	case len(added) == 0:
		return index
	}
	index = maps.Clone(index)
	for key, more := range added {
		kept := slices.DeleteFunc(slices.Clone(index[key]), func(object T) bool { return isGone[object] })
		if index[key] = merged(kept, more); len(index[key]) == 0 {
			delete(index, key)
		}
	}
	return index
}

func (c changes) applyToWorkloads(index map[Ref]*Workload) map[Ref]*Workload {
	gone, come := indexWorkloads(&c.gone), indexWorkloads(&c.come)
	switch {
	case index == nil:
		return come
	case len(gone)+len(come) == 0:
		return index
	}
	index = maps.Clone(index)
	for ref := range gone {
		delete(index, ref)
	}
	maps.Copy(index, come)
	return index
}

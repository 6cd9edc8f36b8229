package cluster

import (
	"cmp"
	"slices"

	"k8s.io/client-go/tools/cache"
)

// edits hold the latest version of some objects of one kind, and nil for one that is gone.
type edits map[cache.ObjectName]Object

// list works on one field of [Objects]. It replaces the slice and never edits it.
type list interface {
	sort(*Objects)
	// find returns nil for a name that the sorted field lacks.
	find(*Objects, cache.ObjectName) Object
	// apply keeps the field sorted, and notes what has gone and come.
	apply(*Objects, edits, *changes)
}

type listOf[T interface {
	comparable
	Object
}] func(*Objects) *[]T

func (field listOf[T]) sort(o *Objects) {
	*field(o) = slices.SortedFunc(slices.Values(*field(o)), ByName)
}

func (field listOf[T]) position(o *Objects, name cache.ObjectName) (index int, found bool) {
	return slices.BinarySearchFunc(*field(o), name, func(object T, name cache.ObjectName) int {
		return cmp.Or(cmp.Compare(object.GetNamespace(), name.Namespace), cmp.Compare(object.GetName(), name.Name))
	})
}

func (field listOf[T]) find(o *Objects, name cache.ObjectName) Object {
	if i, found := field.position(o, name); found {
		return (*field(o))[i]
	}
	return nil
}

func (field listOf[T]) apply(o *Objects, latest edits, changed *changes) {
	var none T
	kept, gone, come := slices.Clone(*field(o)), field(&changed.gone), field(&changed.come)
	for name, object := range latest {
		if i, found := field.position(o, name); found {
			*gone, kept[i] = append(*gone, kept[i]), none
		}
		if object != nil {
			*come = append(*come, object.(T))
		}
	}
	slices.SortFunc(*come, ByName)
	*field(o) = merged(slices.DeleteFunc(kept, func(object T) bool { return object == none }), *come)
}

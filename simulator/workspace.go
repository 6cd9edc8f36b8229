package simulator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Workspace builds Simulators for one state of a cluster after another, each at
// a cost that grows with what has changed since the last. The zero value is ready
// to use. It is not safe for concurrent use.
type Workspace struct {
	last *Simulator
	pods []*corev1.Pod
}

// New is like the function [New], and ends the use of the Simulator that it
// returned before. Without a Workspace, it is that function.
//
// It takes the same pointer for the same object, so objects must be replaced and
// never edited, as in an informer's cache. It is fastest with pods in the order
// of namespace and name, and starts afresh when the nodes offer other resources, or the
// namespaces change while a rule selects some by label.
func (w *Workspace) New(objects Objects) (*Simulator, error) {
	if w == nil {
		return New(objects)
	}
	// If anything below fails, the next call must not build on it.
	s := w.last
	w.last = nil
	var err error
	if s != nil && slices.Equal(s.Dimensions(), dimensionsOf(objects.Nodes)) && s.snapshot.parser.isValidFor(objects.Namespaces) {
		s, err = w.renew(s, objects)
	} else {
		s, err = New(objects)
	}
	if err != nil {
		return nil, err
	}
	s.Fork()
	w.last, w.pods = s, objects.Pods
	return s, nil
}

// renew takes the nodes and pods of the last Simulator. All else is cheap to build again.
func (w *Workspace) renew(last *Simulator, objects Objects) (*Simulator, error) {
	for len(last.history.forks) > 0 {
		last.Revert()
	}
	// Rules that no pod has any more would otherwise pile up.
	clear(last.snapshot.admissions)
	clear(last.snapshot.pods.changed)
	last.snapshot.counters = newSpreadCounters()
	last.snapshot.parser.restart(objects.Namespaces)
	s := newSimulator(last.snapshot, objects)
	gone, come := difference(w.pods, objects.Pods)
	for _, pod := range gone {
		if node := s.nodeOf(pod); node != nil {
			s.snapshot.remove(node.find(pod), node)
		}
	}
	if added := sets.New(s.snapshot.setNodes(objects.Nodes)...); len(added) > 0 {
		// A pod may have been seen before its node.
		come = slices.DeleteFunc(come, func(pod *corev1.Pod) bool { return added.Has(pod.Spec.NodeName) })
		for _, pod := range objects.Pods {
			if added.Has(pod.Spec.NodeName) {
				come = append(come, pod)
			}
		}
	}
	s.load(come)
	return s, s.start(objects)
}

// difference returns what to take from one list and then add to it, to get the other.
func difference(before, after []*corev1.Pod) (gone, come []*corev1.Pod) {
	for len(before) > 0 && len(after) > 0 {
		switch a, b := before[0], after[0]; {
		case a == b:
			before, after = before[1:], after[1:]
		case cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name)) <= 0:
			gone, before = append(gone, a), before[1:]
		default:
			come, after = append(come, b), after[1:]
		}
	}
	return append(gone, before...), append(come, after...)
}

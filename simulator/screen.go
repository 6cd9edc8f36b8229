package simulator

import (
	"iter"
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Screen spares the filters the nodes that they would certainly refuse a pod,
// for its requests, its node selector and affinity, or their taints. It never
// stands in for their yes. It follows the Simulator's changes.
type Screen struct {
	// Needs is what the pod asks of a node.
	Needs Amounts

	snapshot  *snapshot
	admission *admission
}

// Screen returns the Screen for a pod.
func (s *Simulator) Screen(pod *corev1.Pod) *Screen {
	requests := s.scale.weigh(pod).Resource
	screen := &Screen{Needs: make(Amounts, len(s.Dimensions())), snapshot: s.snapshot, admission: s.snapshot.admissionOf(pod)}
	for d, name := range s.Dimensions() {
		// Devices can serve such a request on a node that lists none of the resource.
		if s.devices.extended.GetDeviceClass(name) == nil {
			screen.Needs[d] = amountOf(name, requests, 1)
		}
	}
	return screen
}

// Admission is equal for two Screens of one Simulator that pass the same nodes, but for room.
type Admission struct{ admission *admission }

// Admission returns the Screen's.
func (s *Screen) Admission() Admission { return Admission{s.admission} }

// Shortfall has a bit for each of the first 64 dimensions in which a node has too little left.
type Shortfall uint64

// Lacking names the resources of a Shortfall, sorted.
func (s *Simulator) Lacking(short Shortfall) []corev1.ResourceName {
	var names []corev1.ResourceName
	for d, name := range s.Dimensions() {
		if short>>d&1 == 1 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Shortfall returns what a node lacks for the pod.
func (s *Screen) Shortfall(node *Node) (short Shortfall) {
	for d, need := range s.Needs {
		if need > max(node.room[d], 0) {
			short |= 1 << d
		}
	}
	return short
}

// Admits reports whether the pod selects a node and tolerates its taints.
func (s *Screen) Admits(node *Node) bool {
	a := s.admission
	return a.admitted.has(node) || !a.barred.has(node) && a.judge(node)
}

// Nodes yields the nodes that pass, in the order of [Simulator.Nodes].
func (s *Screen) Nodes() iter.Seq[*Node] { return s.NodesAround(0) }

// NodesAround is [Screen.Nodes] from a little before the given index on, and then from the first node up to there.
func (s *Screen) NodesAround(index int) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		var roomy []nodeSet
		for d, need := range s.Needs {
			if need > 0 {
				roomy = append(roomy, s.snapshot.room.atLeast[d][magnitude(need)])
			}
		}
		words := len(s.admission.barred)
		for i := range words {
			w := (index/wordSize + i) % words
			// Every pod needs a slot, so at least one set clears the bits past the last node.
			word := ^s.admission.barred[w]
			for _, set := range roomy {
				word &= set[w]
			}
			for ; word != 0; word &= word - 1 {
				node := s.snapshot.nodes[w*wordSize+bits.TrailingZeros64(word)]
				if s.Shortfall(node) == 0 && s.Admits(node) && !yield(node) {
					return
				}
			}
		}
	}
}

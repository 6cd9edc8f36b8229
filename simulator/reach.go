package simulator

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reach tells cheaply which pods a set of selectors cannot match. Make one with Reach{}.
type Reach selectorIndex

// Add extends the Reach by a selector. One that does not parse may match any pod.
func (r Reach) Add(written *metav1.LabelSelector) {
	if s := newSelector(written, nil); !r.has(s) {
		selectorIndex(r).add(s)
	}
}

// has keeps a workload's replicas from filing their selector once each.
func (r Reach) has(s *selector) bool {
	isSame := func(filed *selector) bool { return reflect.DeepEqual(filed.labels, s.labels) }
	return slices.ContainsFunc(r[anyLabel], isSame) || slices.ContainsFunc(s.requirements, func(oneOf []label) bool {
		return len(oneOf) > 0 && slices.ContainsFunc(r[oneOf[0]], isSame)
	})
}

// MayMatch is false only if none of the selectors matches the labels.
func (r Reach) MayMatch(labels map[string]string) bool {
	for range selectorIndex(r).matching("", labels) {
		return true
	}
	return false
}

package promises

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func costing(cost string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations[corev1.PodDeletionCost] = cost }
}

func costingOnRecord(cost string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Annotations[corev1.PodDeletionCost], pod.Annotations[costAnnotation] = cost, `{"cost": "`+cost+`"}`
	}
}

func dropping(keys ...string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		for _, key := range keys {
			delete(pod.Annotations, key)
		}
	}
}

// onceNext has someone else make an edit to the pod on the next node, and then Ebb its own.
func onceNext(earlier func(*corev1.Pod), byEbb ...func(*corev1.Pod)) func(*story) {
	return func(s *story) {
		s.editNode("a", func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: ebbTaintPrefix + "-next"}} })
		s.editPod("web", earlier)
		for _, edit := range byEbb {
			s.editByEbb("web", edit)
		}
	}
}

func TestEbbSetsOnlyItsOwnDeletionCost(t *testing.T) {
	untouched, lower, takeOff := dropping(), costingOnRecord("-9"), dropping(corev1.PodDeletionCost, costAnnotation)
	overwritten := func(pod *corev1.Pod) { lower(pod); costing("5")(pod) }
	assertEachBreaks(t, stories{
		"on a node that stays":   func(s *story) { s.editByEbb("web", lower) },
		"over the owner's":       onceNext(costing("5"), lower),
		"the owner's removed":    onceNext(overwritten, takeOff),
		"with no record":         onceNext(untouched, costing("-9")),
		"positive":               onceNext(untouched, costingOnRecord("9")),
		"only the record lifted": onceNext(untouched, lower, dropping(costAnnotation)),
		"for another controller": onceNext(func(pod *corev1.Pod) { pod.OwnerReferences[0].Kind = "StatefulSet" }, lower),
	}, WorkloadsAreUntouched)
	assertEachIsClean(t, stories{
		"on and off":       onceNext(untouched, lower, takeOff),
		"the owner's left": onceNext(overwritten, dropping(costAnnotation)),
	})
}

func TestADeletionCostIsALeftover(t *testing.T) {
	s := newStory()
	s.claim("a", draining)
	s.editByEbb("web", costingOnRecord("-9"))
	s.undo("a")
	assert.Equal(t, []Rule{NothingLeftBehind}, rulesOf(Judge(s.Record).Leftovers))

	s.editByEbb("web", dropping(corev1.PodDeletionCost, costAnnotation))
	assert.Empty(t, Judge(s.Record).Leftovers)
}

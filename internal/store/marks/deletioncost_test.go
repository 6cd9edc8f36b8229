package marks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestOnlyEbbsOwnDeletionCostComesOff(t *testing.T) {
	pod := &corev1.Pod{}
	LowerDeletionCost(pod, "ebb")
	RemoveDeletionCost(pod, "another")
	assert.True(t, HasDeletionCostBy(pod, "ebb"))
	RemoveDeletionCost(pod, "ebb")
	assert.Empty(t, pod.Annotations)

	LowerDeletionCost(pod, "ebb")
	pod.Annotations[corev1.PodDeletionCost] = "-1"
	assert.True(t, HasOthersDeletionCost(pod, "ebb"))
	RemoveDeletionCost(pod, "ebb")
	assert.Equal(t, map[string]string{corev1.PodDeletionCost: "-1"}, pod.Annotations)
}

func TestADeletionCostWhoseRecordIsLostComesOff(t *testing.T) {
	for name, lose := range map[string]func(*corev1.Pod){
		"removed":   func(p *corev1.Pod) { delete(p.Annotations, DeletionCostAnnotation) },
		"truncated": func(p *corev1.Pod) { p.Annotations[DeletionCostAnnotation] = `{"vers` },
	} {
		pod := &corev1.Pod{}
		LowerDeletionCost(pod, "ebb")
		lose(pod)
		assert.True(t, HasDeletionCostBy(pod, "ebb"), name)
		RemoveDeletionCost(pod, "ebb")
		assert.Empty(t, pod.Annotations, name)
	}
}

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

package planner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestALargeClusterIsCountedLikeASmallOne(t *testing.T) {
	s := newFixture(t)
	s.Node("n1")
	for i := range 210 {
		node := s.HeldNode(fmt.Sprint("x", i))
		switch s.Pod("fill-"+node.Name, "3500m", node.Name); {
		case i < 10:
			node.Spec.Unschedulable = true
		case i < 30:
			node.Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
		case i < 60:
			node.Labels[corev1.LabelTopologyZone] = "b"
		}
	}
	s.App("web", "1", "n1").With(ct.Selects(corev1.LabelTopologyZone, "a"))
	const want = "150 nodes lack 1 CPU, 30 do not match its node selector or affinity, 20 have the taint team:NoSchedule, 10 are cordoned"

	why, err := explain.Why(s.view(), "n1")

	require.NoError(t, err)
	var byFilters []string
	for _, refusal := range why.Pods[0].Refusals {
		byFilters = append(byFilters, fmt.Sprint(len(refusal.Nodes), " ", refusal.Cause))
	}
	assert.Equal(t, strings.Replace(want, " nodes", "", 1), strings.Join(byFilters, ", "))
	assert.Equal(t, "Pod default/web-0 fits on no other node: "+want+".", why.Reasons[0].Message)
}

func TestALargeClusterTellsARuleFromALackOfRoom(t *testing.T) {
	s := newFixture(t)
	s.Node("n1")
	for i := range 210 {
		s.Pod(fmt.Sprint("fill-", i), "3500m", s.HeldNode(fmt.Sprint("x", i)).Name)
	}
	s.App("web", "1", "n1", "n1")
	s.App("picky", "900m", "n1").With(ct.Selects("ssd", "yes"))

	why, err := explain.Why(s.view(), "n1")

	require.NoError(t, err)
	require.Len(t, why.Reasons, 2)
	assert.Equal(t, "Pod default/web-0 fits on no other node: 210 nodes lack 1 CPU. Nor does default/web-1.", why.Reasons[0].Message)
	assert.Equal(t, ebbv1.PlacementRule, why.Reasons[1].Code)
}

func TestASteeredPodFindsItsOnlyNodeBehindManyThatRefuseIt(t *testing.T) {
	const refusing = 1100
	// Sorted by name, the node that takes it comes last or first.
	for _, only := range []string{"z", "a"} {
		s := newFixture(t)
		s.settings.NodeOptimization.RolloutRoom = false
		s.Node("n1")
		s.HeldNode(only)
		nodes := []string{"n1"}
		for i := range refusing {
			nodes = append(nodes, s.HeldNode(fmt.Sprint("m", i)).Name)
		}
		s.App("proxy", "100m", nodes...).With(ct.HostPort(80))
		input := s.view().Input
		input.Steered = true

		steps, err := stepsOf(decide.NewView(input))

		require.NoError(t, err)
		require.Len(t, steps, 1)
		assert.Equal(t, only, steps[0].Moves[0].To)
	}
}

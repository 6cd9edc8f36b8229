package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// crumbsFixture has a pod of 2 cores on n1, and 1.5 free cores on each of n2 and n3. It fits on n2 once small-0 has gone to n3.
func crumbsFixture(t *testing.T) (*fixture, ct.App) {
	s := newFixture(t)
	s.settings.NodeOptimization.RolloutRoom = false
	s.nodes("n1", "n2")
	s.HeldNode("n3")
	s.App("large", "2", "n1")
	s.DaemonPod("2", "n1")
	s.StatefulSet(s.App("db", "1800m", "n2", "n3"))
	return s, s.App("small", "700m", "n2", "n3")
}

var movesThatMakeRoom = []ebbv1.Move{{Pod: "default/small-0", From: "n2", To: "n3"}, {Pod: "default/large-0", To: "n2", ReplacementFirst: true}}

func TestAPodMovesBetweenNodesThatStayToMakeRoom(t *testing.T) {
	t.Parallel()
	s, _ := crumbsFixture(t)

	steps := s.plan().Steps

	require.Len(t, steps, 1)
	assert.Equal(t, "n1", steps[0].Node)
	assert.Equal(t, movesThatMakeRoom, steps[0].Moves)
	for _, node := range []string{"n1", "n2"} {
		why, err := explain.Why(s.view(), node)
		require.NoError(t, err)
		assert.Contains(t, why.Pods, ebbv1.PodFate{Move: movesThatMakeRoom[0], Fate: ebbv1.FateMoves}, node)
	}
}

func TestSomePodsNeverMakeWay(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*fixture, ct.App){
		"switched off":     func(s *fixture, _ ct.App) { s.settings.NodeOptimization.MaxMovesToMakeRoom = 0 },
		"without steering": func(s *fixture, _ ct.App) { s.settings.Steering = false },
		"by the Evictor": func(s *fixture, _ ct.App) {
			s.settings.NodeOptimization.Enabled, s.settings.Evictor.Threshold = false, 1
		},
		"on a held node":       func(s *fixture, _ ct.App) { s.Nodes[1].Annotations["ebb.dev/removal-disabled"] = "true" },
		"beside a held pod":    func(s *fixture, _ ct.App) { s.Pod("bare", "1m", "n2") },
		"under a spent budget": func(s *fixture, small ct.App) { s.PDB(small, 2) },
		"of a StatefulSet":     func(s *fixture, small ct.App) { s.StatefulSet(small) },
		"in a disabled pool": func(s *fixture, _ ct.App) {
			s.Nodes[1].Labels["ebb.dev/pool"] = "other"
			s.settings.Pools = []settings.Pool{{Name: "other", Enabled: new(false)}}
		},
		"slow to end": func(_ *fixture, small ct.App) {
			small.With(func(spec *corev1.PodSpec) { spec.TerminationGracePeriodSeconds = new(int64(600)) })
		},
		"required by a neighbour": func(s *fixture, small ct.App) {
			s.App("client", "1m", "n2", "n3").With(func(spec *corev1.PodSpec) {
				spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
					{LabelSelector: small.Selector(), TopologyKey: corev1.LabelHostname},
				}}}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, small := crumbsFixture(t)
			arrange(s, small)

			assert.Empty(t, s.plan().Steps)
		})
	}
}

func TestMakingRoomSparesTheRoomOfARollout(t *testing.T) {
	t.Parallel()
	for rolloutRoom, steps := range map[bool]int{false: 1, true: 0} {
		s, small := crumbsFixture(t)
		s.settings.NodeOptimization.RolloutRoom = rolloutRoom
		small.Deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(2))}

		assert.Len(t, s.plan().Steps, steps, "rolloutRoom: %t", rolloutRoom)
	}
}

func TestADrainMakesTheRoomThatItsStepPlanned(t *testing.T) {
	t.Parallel()
	s, _ := crumbsFixture(t)
	steps := s.plan().Steps
	require.Len(t, steps, 1)
	live := &sidecar{t: t, cluster: s.Cluster(), steered: true}

	live.claim(steps[0])

	assert.Equal(t, movesThatMakeRoom, live.drain("n1"))
}

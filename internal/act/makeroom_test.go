package act_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// makingRoom claims n1, whose pod large-0 fits on n3 once small-0 has gone from there to n2.
func makingRoom(t *testing.T) (*fixture, ct.App) {
	s := newFixture(t)
	s.steered, s.settings.NodeOptimization.RolloutRoom = true, false
	s.members = append(s.members, s.Node("n3").Name, s.HeldNode("n4").Name)
	s.App("large", "2", "n1", "n4", "n4")
	s.DaemonPod("2", "n1")
	s.StatefulSet(s.App("db", "1800m", "n3", "n2"))
	small := s.App("small", "700m", "n3", "n2")
	s.connect()
	plan, err := planner.Plan(s.view(), planner.Options{})
	require.NoError(t, err)
	require.Len(t, plan.Actions, 1)
	require.NoError(t, s.executor.Start(t.Context(), s.view(), plan.Actions[0]))
	return s, small
}

func TestAPodWaitsUntilTheOneThatMakesWayHasEnded(t *testing.T) {
	s, small := makingRoom(t)
	s.lingers = true

	s.after(time.Second)
	replacement := small.Pods[1].DeepCopy()
	replacement.Name, replacement.UID, s.Pods = "small-2", "uid-small-2", append(s.Pods, replacement)
	s.after(time.Second)

	require.Equal(t, []string{"small-0"}, s.evicted())
	assert.Contains(t, s.messages(ebbv1.EventEvicted)[0], "to make room for the pods of node n1")
	assert.Contains(t, s.said("n1"), "the place of pod default/large-0 depends on pods that have yet to move")

	s.Pods = slices.DeleteFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Name == "small-0" })
	s.after(time.Second)

	assert.Equal(t, []string{"small-0", "large-0"}, s.evicted())
}

func TestARefusedEvictionOfADisplacedPodIsTriedAgain(t *testing.T) {
	s, _ := makingRoom(t)
	s.evictErr = func() error { return apierrors.NewTooManyRequests("not now", 0) }
	s.after(time.Second)
	require.Empty(t, s.evicted())

	s.evictErr = succeed
	s.after(5 * time.Second)

	assert.Contains(t, s.evicted(), "small-0")
}

func TestNoPodMakesWayForRoomThatHasComeByItself(t *testing.T) {
	s, _ := makingRoom(t)
	s.Pods = slices.DeleteFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Name == "db-0" })

	s.after(time.Second)

	assert.Equal(t, []string{"large-0"}, s.evicted())
}

func TestAPodThatHasComeToBeHeldDoesNotMakeWay(t *testing.T) {
	for name, hold := range map[string]func(*fixture, ct.App){
		"by a marker": func(_ *fixture, small ct.App) { small.Pods[0].Annotations["karpenter.sh/do-not-disrupt"] = "true" },
		"by a PDB":    func(s *fixture, small ct.App) { s.PDB(small, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			s, small := makingRoom(t)
			s.App("tiny", "10m", "n1", "n2")
			hold(s, small)

			require.Equal(t, ebbv1.Draining, s.after(time.Second))

			assert.Empty(t, s.after(s.settings.NodeOptimization.WaitBeforeRemoving.Duration+time.Second))
			assert.Empty(t, s.evicted(), "no pod leaves a node that cannot be emptied")
		})
	}
}

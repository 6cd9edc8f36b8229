package act_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// twoDrains claims n1, and a second later n3. Pods can go only to n2, which has 4 cores.
func twoDrains(t *testing.T, arrange func(*fixture)) *fixture {
	s := newFixture(t)
	s.members = append(s.members, s.Node("n3").Name)
	s.settings.NodeOptimization.MaxConcurrentDrains = "2"
	arrange(s)
	s.claim()
	s.now = s.now.Add(time.Second)
	require.NoError(t, s.remove("n3"))
	return s
}

func (s *fixture) evicted() (names []string) {
	for _, eviction := range s.evictions {
		names = append(names, eviction.Name)
	}
	return names
}

// said returns what `ebb why` says of a node.
func (s *fixture) said(node string) string {
	s.t.Helper()
	why, err := explain.Why(s.view(), node)
	require.NoError(s.t, err)
	return why.Reasons[0].Message
}

func TestTwoDrainsMoveDifferentWorkloadsAtOnce(t *testing.T) {
	s := twoDrains(t, func(s *fixture) {
		s.steered = true
		s.HeldNode("n4")
		s.App("web", "2", "n1", "n2")
		s.App("api", "2", "n3", "n4")
	})

	s.after(time.Second)

	assert.Equal(t, []string{"web-0", "api-0"}, s.evicted())
	assert.Len(t, s.view().State.Steering.Tickets, 2)
}

func TestTwoDrainsNeverCountOnTheSameRoom(t *testing.T) {
	for name, meanwhile := range map[string]func(*fixture){
		"before the first pod moves":    func(s *fixture) { s.evictErr = func() error { return apierrors.NewTooManyRequests("not now", 0) } },
		"before its replacement exists": func(*fixture) {},
	} {
		t.Run(name, func(t *testing.T) {
			s := twoDrains(t, func(s *fixture) {
				s.App("web", "1500m", "n1", "n2")
				s.App("api", "1200m", "n3", "n3")
				s.Pods, s.settings.NodeOptimization.AllowDowntime = s.Pods[:3], true
				*s.ReplicaSets[1].Spec.Replicas = 1
			})
			meanwhile(s)

			s.after(time.Second)
			assert.Equal(t, "Draining: Pod default/api-0 has no room elsewhere just now.", s.said("n3"))
			assert.Equal(t, ebbv1.Draining, s.after(s.settings.NodeOptimization.WaitBeforeRemoving.Duration+time.Second), "the earlier drain keeps its room")

			assert.False(t, marks.IsClaimed(s.node("n3")))
			assert.NotContains(t, s.evicted(), "api-0")
			assert.Contains(t, s.messages(ebbv1.EventUndone)[0], "Pod default/api-0 fits on no other node")
		})
	}
}

func TestAMoveHasItsWorkloadAndItsDisruptionToItself(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*fixture)
		waits   string
	}{
		"one workload": {func(s *fixture) { s.App("web", "100m", "n1", "n3", "n2") }, "web-1"},
		"one PodDisruptionBudget": {func(s *fixture) {
			web := s.App("web", "100m", "n1", "n2")
			s.App("api", "100m", "n3", "n2")
			s.PDB(web, 1).Spec.Selector = &metav1.LabelSelector{}
		}, "api-0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := twoDrains(t, tc.arrange)
			var tries int
			s.evictErr = func() error {
				tries++
				return apierrors.NewTimeoutError("it may yet happen", 0)
			}

			s.after(time.Second)
			s.after(time.Second)

			assert.Equal(t, 1, tries)
			assert.Equal(t, "Draining: pod default/web-0 has to move before pod default/"+tc.waits+" can.", s.said("n3"))
		})
	}
}

func TestAMoveStoresItsPhasesAndWhySaysWhatTheLoopDoes(t *testing.T) {
	s := newFixture(t)
	solo := s.App("solo", "1", "n1").With(probed)
	s.claim()
	require.NoError(t, s.client.Tracker().Add(solo.Pods[0]))
	phase := func() marks.Phase { return s.view().Node("n1").Claim.Moves[0].Phase }
	s.now = s.now.Add(time.Second)
	assert.Equal(t, "Draining: Ebb is about to start a replacement for pod default/solo-0.", s.said("n1"))

	_, err := s.executor.Advance(t.Context(), s.view())
	require.NoError(t, err)
	s.Pods[0], err = s.client.CoreV1().Pods("default").Get(t.Context(), "solo-0", metav1.GetOptions{})
	require.NoError(t, err)
	replacement := s.start(solo)
	s.after(time.Second)
	assert.Equal(t, marks.Surging, phase())
	assert.Equal(t, "Draining: the replacement of pod default/solo-0 is not Ready.", s.said("n1"))

	s.becomeReady(replacement)
	assert.Equal(t, "Draining: Ebb is about to evict pod default/solo-0.", s.said("n1"))
	s.evictErr = func() error {
		assert.Equal(t, marks.Evicting, phase(), "the phase is stored first")
		replacement.Spec.NodeName = ""
		return nil
	}
	s.after(time.Second)
	assert.Equal(t, marks.Binding, phase())
	assert.Equal(t, "Draining: the replacement of pod default/solo-0 is not bound.", s.said("n1"))

	s.settings.DryRun = true
	assert.Equal(t, "Draining: Ebb is about to put it back in service. Dry run is on.", s.said("n1"))
	assert.Equal(t, inService, s.after(time.Second))
}

func TestTwoRefusedMovesDoNotWaitForEachOther(t *testing.T) {
	var pdb *policyv1.PodDisruptionBudget
	s := twoDrains(t, func(s *fixture) {
		s.steered = true
		s.HeldNode("n4")
		pdb = s.PDB(s.App("web", "2", "n1", "n2"), 0)
		s.App("api", "2", "n3", "n4")
		pdb.Spec.Selector = &metav1.LabelSelector{}
	})
	s.evictErr = func() error { return apierrors.NewTooManyRequests("not now", 0) }
	s.after(time.Second)
	require.Len(t, s.view().InFlight.Moves, 2)

	pdb.Status.DisruptionsAllowed, s.evictErr = 1, succeed
	s.after(5 * time.Second)

	assert.Contains(t, s.evicted(), "web-0")
}

func TestANodeThatCannotBeWrittenHoldsUpNoOtherDrain(t *testing.T) {
	s := twoDrains(t, func(s *fixture) { s.App("web", "500m", "n1", "n2") })
	s.client.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.(clienttesting.PatchAction).GetName() == "n3", nil, errors.New("denied")
	})

	s.after(time.Second)

	assert.Equal(t, []string{"web-0"}, s.evicted())
}

func TestTheMovesOfANodeThatNeverFinishesGoingAreGivenUp(t *testing.T) {
	s := newFixture(t)
	s.members = append(s.members, s.Node("n3").Name)
	s.App("web", "100m", "n1", "n3", "n2")
	s.claim()
	s.evictErr = func() error { return apierrors.NewTooManyRequests("not now", 0) }
	s.after(time.Second)
	s.evictErr = succeed
	going := s.node("n1")
	going.Spec.Taints = append(going.Spec.Taints, corev1.Taint{Key: marks.ToBeDeleted, Value: "1", Effect: corev1.TaintEffectNoSchedule})
	require.NoError(t, s.client.Tracker().Update(corev1.SchemeGroupVersion.WithResource("nodes"), going, ""))
	s.after(time.Hour)

	require.NoError(t, s.remove("n3"))
	s.after(time.Second)

	assert.Equal(t, []string{"web-1"}, s.evicted())
}

func TestASecondTicketOfOneOwnerIsEnded(t *testing.T) {
	s := newFixture(t)
	s.claim()
	taken := state.Ticket{Stamp: "taken", TakenAt: s.now}
	require.NoError(t, s.guarded.UpdateState(t.Context(), func(edited *state.State) { edited.Steering.Tickets = []state.Ticket{taken, {}} }))

	s.after(time.Second)

	assert.Len(t, s.view().State.Steering.Tickets, 1)
}

func TestANodesPodsLeaveTogetherUnlessTheyCouldGetInEachOthersWay(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*fixture)
		evicted int
	}{
		"steered":     {func(*fixture) {}, 2},
		"not steered": {func(s *fixture) { s.steered = false }, 1},
		"a quota": {func(s *fixture) {
			s.ResourceQuotas = append(s.ResourceQuotas, &corev1.ResourceQuota{ObjectMeta: ct.Meta("default", "team")})
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.steered = true
			s.HeldNode("n4")
			s.App("web", "2", "n1", "n2")
			s.App("api", "2", "n1", "n4")
			tc.arrange(s)
			s.claim()

			s.after(time.Second)

			assert.Len(t, s.evictions, tc.evicted)
		})
	}
}

func TestAHoldThatAMoveCausesDoesNotUndoItsDrain(t *testing.T) {
	s := newFixture(t)
	pdb := s.PDB(s.App("web", "100m", "n1", "n1", "n2"), 2)
	s.claim()
	s.after(time.Second)
	require.Len(t, s.evictions, 1)
	pdb.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, CurrentHealthy: 2, DesiredHealthy: 2}

	assert.Equal(t, ebbv1.Draining, s.after(time.Minute))
}

func TestADrainBeyondTheLimitMovesNoPod(t *testing.T) {
	s := twoDrains(t, func(s *fixture) {
		s.steered, s.settings.NodeOptimization.MaxConcurrentDrains = true, "1"
		s.HeldNode("n4")
		s.App("web", "2", "n1", "n2")
		s.App("api", "2", "n3", "n4")
	})

	s.after(time.Second)

	assert.Equal(t, []string{"web-0"}, s.evicted())
}

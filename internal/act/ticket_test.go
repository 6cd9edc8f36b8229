package act_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// steeredFixture has made the first eviction of a steered drain, towards n2. The scheduler's part is the test's.
type steeredFixture struct {
	*fixture
	template *corev1.Pod
}

func newSteeredFixture(t *testing.T) steeredFixture {
	s := steeredFixture{fixture: newFixture(t)}
	s.HeldNode("n3").Spec.Unschedulable = true
	s.template = s.App("web", "500m", "n1", "n1", "n1", "n1").Pods[0].DeepCopy()
	s.steered = true
	s.claim()
	s.client.PrependReactor("patch", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		newest := s.Pods[len(s.Pods)-1]
		return true, newest, json.Unmarshal(action.(clienttesting.PatchAction).GetPatch(), newest)
	})
	require.Equal(t, ebbv1.Draining, s.after(time.Second))
	require.Len(t, s.evictions, 1)
	return s
}

func (s steeredFixture) ticket() *state.Ticket { return s.view().State.Steering.TicketFor(s.template) }

// take keeps the ticket for a pod that is yet to come, and returns the stamp.
func (s steeredFixture) take() string {
	s.t.Helper()
	require.True(s.t, s.ticket().IsOpen())
	stamp := "for-" + string(s.ticket().Replaces)
	require.NoError(s.t, s.guarded.UpdateState(s.t.Context(), func(stored *state.State) {
		ticket := stored.Steering.TicketFor(s.template)
		ticket.Stamp, ticket.TakenAt = stamp, s.now
	}))
	return stamp
}

func (s steeredFixture) addReplacement(name, node string) *corev1.Pod {
	pod := s.template.DeepCopy()
	pod.Name, pod.UID, pod.Spec.NodeName = name, types.UID(name), node
	s.Pods = append(s.Pods, pod)
	return pod
}

// addSteered adds a replacement that has taken the ticket, been nominated and lost its gate.
func (s steeredFixture) addSteered(node string) *corev1.Pod {
	stamp := s.take()
	pod := s.addReplacement(stamp, node)
	marks.GatePod(pod, "ebb", marks.Steered{Stamp: stamp, To: "n2"})
	marks.UngatePod(pod, "ebb")
	pod.Status.NominatedNodeName = "n2"
	return pod
}

func setUnscheduled(pod *corev1.Pod, reason string) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason}}
}

func TestABoundReplacementLosesItsNominationAndTheNextGetsATicket(t *testing.T) {
	s := newSteeredFixture(t)
	first := s.ticket()
	assert.Equal(t, "n2", first.To)
	pod := s.addSteered("n2")

	s.after(time.Second)

	assert.Empty(t, pod.Status.NominatedNodeName)
	assert.Len(t, s.evictions, 2)
	assert.True(t, s.ticket().IsOpen())
	assert.NotEqual(t, first.Replaces, s.ticket().Replaces)
	assert.Empty(t, s.messages(ebbv1.EventSteeringMissed))
}

func TestAGatedReplacementIsNotStranded(t *testing.T) {
	s := newSteeredFixture(t)
	pod := s.addSteered("")
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{marks.Gate("ebb")}
	setUnscheduled(pod, corev1.PodReasonSchedulingGated)

	s.after(time.Second)

	assert.Equal(t, ebbv1.Draining, s.after(30*time.Second))
	assert.Equal(t, "n2", pod.Status.NominatedNodeName)
	assert.Nil(t, s.view().State.Steering.Barred)

	assert.Equal(t, ebbv1.Draining, s.after(state.CreationLimit))
	assert.Empty(t, pod.Status.NominatedNodeName, "a pod that cannot run holds no room")
	assert.True(t, s.view().State.Steering.Barred.IsActive(s.now), "later drains need no ticket")
	assert.Len(t, s.messages(ebbv1.EventSteeringStopped), 1)
	assert.True(t, s.ticket().IsTaken(), "no second pod is gated")
	assert.Len(t, s.evictions, 1)
}

func TestARefusedEvictionLeavesNoTicketForASibling(t *testing.T) {
	for name, tc := range map[string]struct {
		answer        error
		mayHaveLanded bool
	}{
		"by a budget":           {answer: apierrors.NewTooManyRequests("the budget allows none", 1)},
		"by a webhook":          {answer: apierrors.NewBadRequest("denied")},
		"by a policy":           {answer: apierrors.NewForbidden(corev1.Resource("pods"), "web", assert.AnError)},
		"unless it is in doubt": {answer: apierrors.NewTimeoutError("no answer", 1), mayHaveLanded: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSteeredFixture(t)
			s.addSteered("n2")
			var offered bool
			s.evictErr = func() error {
				offered = s.ticket().IsOpen()
				return tc.answer
			}

			s.after(time.Second)

			assert.True(t, offered)
			assert.Equal(t, tc.mayHaveLanded, s.ticket() != nil)
		})
	}
}

func TestARefusedReplacementKeepsOnlyTheSchedulersOwnNomination(t *testing.T) {
	for preempting, want := range map[bool]string{false: "", true: "n2"} {
		s := newSteeredFixture(t)
		if preempting {
			s.Pod("victim", "1", "n2").Status.Conditions[0] = corev1.PodCondition{
				Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
			}
		}
		pod := s.addSteered("")
		setUnscheduled(pod, corev1.PodReasonUnschedulable)

		s.after(time.Second)
		s.after(2 * time.Second)

		assert.Equal(t, want, pod.Status.NominatedNodeName)
		assert.Nil(t, s.ticket())
	}
}

func TestAnUndoEndsTheTicketAndTheNomination(t *testing.T) {
	open, taken := newSteeredFixture(t), newSteeredFixture(t)
	pending := taken.addSteered("")
	for _, s := range []steeredFixture{open, taken} {
		s.settings.DryRun = true
		assert.Empty(t, s.after(time.Second))
		assert.Nil(t, s.ticket())
	}
	assert.Empty(t, pending.Status.NominatedNodeName)
}

func TestNoTicketFollowsOneWhosePodMayYetCome(t *testing.T) {
	s := newSteeredFixture(t)
	s.take()
	s.addReplacement("another", "n2")

	s.after(state.CreationLimit - time.Second)
	require.Len(t, s.evictions, 1)

	s.after(2 * time.Second)
	assert.Len(t, s.evictions, 2)
	assert.Len(t, s.messages(ebbv1.EventSteeringMissed), 1)
}

func TestATicketThatNoPodTakesStopsGatingOnceItsPodIsOverdue(t *testing.T) {
	s := newSteeredFixture(t)

	s.after(44 * time.Second)
	require.True(t, s.ticket().IsOpen())

	assert.Equal(t, ebbv1.Draining, s.after(2*time.Second))
	assert.Nil(t, s.ticket())
	assert.Len(t, s.messages(ebbv1.EventSteeringMissed), 1)
}

func TestOnlyAReplicaSetsPodIsDueWhileTheOldOneEnds(t *testing.T) {
	for _, isStateful := range []bool{false, true} {
		s := newFixture(t)
		app := s.App("web", "500m", "n1", "n1")
		if isStateful {
			s.StatefulSet(app)
		}
		s.steered, s.lingers = true, true
		s.claim()
		s.after(time.Second)
		require.Len(t, s.evictions, 1)

		assert.Equal(t, ebbv1.Draining, s.after(time.Minute))

		assert.Equal(t, isStateful, len(s.view().State.Steering.Tickets) > 0)
	}
}

func TestADisconnectWaitsForAPodThatMayHaveBeenGated(t *testing.T) {
	s := newSteeredFixture(t)
	require.NoError(t, s.guarded.UpdateState(t.Context(), func(stored *state.State) {
		stored.Disconnected = &ebbv1.Disconnection{Since: s.now}
		stored.Steering.Close(s.now)
	}))

	s.after(state.CreationLimit - time.Second)
	require.True(t, s.ticket().IsTaken())

	s.after(2 * time.Second)
	assert.Nil(t, s.ticket())
	assert.Empty(t, s.messages(ebbv1.EventSteeringMissed))
}

func TestThreeMissesInARowBarSteering(t *testing.T) {
	for name, test := range map[string]struct {
		second func(steeredFixture)
		barred bool
	}{
		"the scheduler ignores the nomination": {func(s steeredFixture) { s.addSteered("n3") }, true},
		"the webhook is not called":            {func(s steeredFixture) { s.addReplacement("unsteered", "n3") }, true},
		"one arrives":                          {func(s steeredFixture) { s.addSteered("n2") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSteeredFixture(t)
			s.addSteered("n3")
			s.after(time.Second)
			test.second(s)
			s.after(time.Second)
			s.addSteered("n3")
			s.after(time.Second)

			assert.Equal(t, test.barred, s.view().State.Steering.Barred.IsActive(s.now))
			assert.Equal(t, test.barred, len(s.messages(ebbv1.EventSteeringStopped)) > 0)
		})
	}
}

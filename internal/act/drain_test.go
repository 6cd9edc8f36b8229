package act_test

import (
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/pools"
)

const inService ebbv1.DrainStep = ""

func TestNoPodIsEvictedOnAViewThatHasFallenBehind(t *testing.T) {
	for name, meanwhile := range map[string]func(*fixture){
		"the destination filled up": func(s *fixture) { s.Pod("late", "3", "n2") },
		"a pod landed on the node":  func(s *fixture) { s.Pod("late", "1", "n1") },
		"the pod changed": func(s *fixture) {
			s.Pods[0] = s.Pods[0].DeepCopy()
			s.Pods[0].ResourceVersion, s.Pods[0].Annotations["ebb.dev/removal-disabled"] = "2", "true"
		},
		"the destination changed": func(s *fixture) {
			node := s.node("n2")
			node.ResourceVersion, node.Spec.Unschedulable = "2", true
			require.NoError(t, s.client.Tracker().Update(corev1.SchemeGroupVersion.WithResource("nodes"), node, ""))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.App("web", "1", "n1", "n2")
			s.claim()
			s.now = s.now.Add(time.Second)
			stale := s.view()
			meanwhile(s)

			_, err := s.executor.Advance(t.Context(), stale)

			require.NoError(t, err)
			assert.Empty(t, s.evictions)
		})
	}
}

func TestTheLastPodIsNotEvictedForASiblingThatHasGone(t *testing.T) {
	s := newFixture(t)
	s.HeldNode("n3").Spec.Unschedulable = true
	web := s.App("web", "1", "n1", "n3")
	s.claim()
	s.now = s.now.Add(time.Second)
	stale := s.view()
	s.Pods = slices.DeleteFunc(slices.Clone(s.Pods), func(pod *corev1.Pod) bool { return pod == web.Pods[1] })

	_, err := s.executor.Advance(t.Context(), stale)

	require.NoError(t, err)
	assert.Empty(t, s.evictions)
}

func TestADrainWaitsForEachReplacementAndGivesUp(t *testing.T) {
	s := newFixture(t)
	s.App("web", "1", "n1", "n1")
	s.claim()

	require.Equal(t, ebbv1.Draining, s.after(0))
	assert.Empty(t, s.evictions, "a binding may still be on its way")
	require.Equal(t, ebbv1.Draining, s.after(time.Second))
	require.Equal(t, ebbv1.Draining, s.after(9*time.Minute))
	require.Len(t, s.evictions, 1)
	assert.EqualValues(t, "uid-web-0", *s.evictions[0].DeleteOptions.Preconditions.UID)

	require.Equal(t, inService, s.after(time.Minute+time.Second))
	assert.Equal(t, []string{"Back in service. No pod moved for 10m. The last wait: the replacement of pod default/web-0 is not bound."}, s.messages(ebbv1.EventUndone))
}

func TestADrainGoesOnWhenNoReplacementWillCome(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange  func(*fixture) (meanwhile func())
		patience time.Duration
	}{
		"a bare pod marked safe": {arrange: func(s *fixture) func() {
			s.Pod("debug", "1", "n1").Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "true"
			return func() {}
		}},
		"an expendable pod": {arrange: func(s *fixture) func() {
			s.App("scrap", "4", "n1").With(ct.Priority(-11))
			return func() {}
		}},
		"an owner that scaled down": {arrange: func(s *fixture) func() {
			web := s.App("web", "1", "n1", "n2")
			return func() { *web.ReplicaSet.Spec.Replicas = 1 }
		}},
		"a controller that does not replace": {patience: time.Minute, arrange: func(s *fixture) func() {
			s.Pod("step", "1", "n1").OwnerReferences = ct.OwnedBy("argoproj.io/v1alpha1", "Workflow", "nightly")
			s.settings.SafeOwnerKinds = []string{"Workflow"}
			return func() {}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			meanwhile := tc.arrange(s)
			s.claim()
			s.after(time.Second)
			meanwhile()
			assert.Equal(t, ebbv1.Waiting, s.after(tc.patience))
			assert.Len(t, s.evictions, 1)
		})
	}
}

func TestAReplacementThatTheSchedulerKeepsRefusingEndsTheDrain(t *testing.T) {
	s := newFixture(t)
	web := s.App("web", "1", "n1", "n1")
	s.claim()
	s.after(time.Second)
	replacement := s.Pod("web-2", "1", "")
	replacement.OwnerReferences, replacement.CreationTimestamp.Time = web.Pods[1].OwnerReferences, s.now
	replacement.Status.Conditions[0].Message = "a plugin that Ebb does not know"

	require.Equal(t, ebbv1.Draining, s.after(time.Second))
	require.Equal(t, inService, s.after(30*time.Second))
	assert.Contains(t, s.messages(ebbv1.EventUndone)[0], "default/web-2 stayed Pending: a plugin that Ebb does not know")
}

func TestTheWaitOutlastsAGracePeriodAndThenAVolume(t *testing.T) {
	s := newFixture(t)
	s.Pod("slow", "1", "n1").DeletionTimestamp = &metav1.Time{Time: ct.Now.Add(6 * time.Hour)}
	s.VolumeAttachments = []*storagev1.VolumeAttachment{{Spec: storagev1.VolumeAttachmentSpec{
		NodeName: "n1", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("data")},
	}}}
	s.claim()
	s.after(time.Second)

	require.Equal(t, ebbv1.Waiting, s.after(6*time.Hour))
	s.Pods = nil
	require.Equal(t, ebbv1.Waiting, s.after(time.Second), "the volume's time starts now")
	require.Equal(t, ebbv1.HandedOver, s.after(11*time.Minute))
}

func TestAPodThatNeverEndsPutsTheNodeBack(t *testing.T) {
	s := newFixture(t)
	s.Pod("stuck", "1", "n1").DeletionTimestamp = &metav1.Time{Time: ct.Now}
	s.claim()
	s.after(time.Second)
	assert.Equal(t, inService, s.after(11*time.Minute))
}

// atMinimum has claimed the empty n1 of a pool at its minimum, and is about to hand it over.
func atMinimum(t *testing.T) *fixture {
	s := newFixture(t)
	s.pool.MinSize, s.settings.NodeOptimization.WaitBeforeRemoving.Duration = 2, 0
	s.claim()
	return s
}

func TestTheHandOverWaitsForASlowCloud(t *testing.T) {
	s := atMinimum(t)
	var requests []int
	s.setMinimum = func(size int) error {
		assert.Equal(t, 2, s.view().State.Pools["general"].Lowering.BackendOriginal, "the original comes first")
		requests = append(requests, size)
		return nil
	}

	require.Equal(t, ebbv1.HandingOver, s.after(time.Second))
	require.Equal(t, ebbv1.HandingOver, s.after(time.Second))
	s.pool.MinSize = 1
	require.Equal(t, ebbv1.HandedOver, s.after(time.Second))
	assert.Equal(t, []int{1}, requests)
}

func TestAMinimumThatGoesDownAfterTheUndoIsPutBack(t *testing.T) {
	s := atMinimum(t)
	atOnce := s.setMinimum
	s.setMinimum = func(int) error { return context.DeadlineExceeded }
	s.after(time.Second)
	s.settings.NodeOptimization.Enabled = false
	require.Equal(t, inService, s.after(time.Second))

	s.pool.MinSize, s.setMinimum = 1, atOnce
	s.after(time.Second)

	assert.Equal(t, 2, s.pool.MinSize)
	assert.Nil(t, s.view().State.Pools["general"].Lowering)
}

func TestARefusedMinimumIsAReasonAndIsNotTriedAgain(t *testing.T) {
	s := atMinimum(t)
	s.setMinimum = func(int) error { return pools.ErrOutOfBounds }

	require.Equal(t, ebbv1.HandingOver, s.after(time.Second))
	require.Equal(t, inService, s.after(11*time.Minute))

	assert.Nil(t, s.view().State.Pools["general"].Lowering)
	why, err := explain.Why(s.view(), "n1")
	require.NoError(t, err)
	assert.Contains(t, why.Reasons[0].Message, "The back end said: outside the pool's limits.")
}

func TestEbbDoesNotFightOverAMinimum(t *testing.T) {
	s := atMinimum(t)
	require.Equal(t, ebbv1.HandedOver, s.after(time.Second))

	s.pool.MinSize = 2
	require.Equal(t, inService, s.after(time.Second))

	assert.Equal(t, 2, s.pool.MinSize)
	assert.Contains(t, s.messages(ebbv1.EventMinimumRestored)[0], "ignore_changes")
	s.after(time.Hour)
	plan, err := explain.Plan(s.view())
	require.NoError(t, err)
	assert.Empty(t, plan.Steps, "the node's own back-off is over, and it still stays")
}

func TestANodeThatTheAutoscalerIsDeletingIsNeverTouched(t *testing.T) {
	s := atMinimum(t)
	s.after(time.Second)
	node := s.node("n1")
	marks.SetTaint(node, corev1.Taint{Key: marks.ToBeDeleted}, true)
	_, err := s.client.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
	require.NoError(t, err)

	s.settings.DryRun = true

	assert.Equal(t, ebbv1.HandedOver, s.after(24*time.Hour))
	assert.Equal(t, node, s.node("n1"))
}

func TestAPodThatComesStraightBackEndsTheDrain(t *testing.T) {
	s := newFixture(t)
	scrap := s.App("scrap", "1", "n1").With(ct.Priority(-11))
	s.App("more-scrap", "1", "n1").With(ct.Priority(-11))
	s.claim()
	scrap.Pods[0].CreationTimestamp.Time = s.now.Add(time.Second)

	assert.Equal(t, inService, s.after(time.Second))
	assert.Empty(t, s.evictions)
}

func TestAMachineThatMayBeDyingIsNotPutBackInService(t *testing.T) {
	for name, tc := range map[string]struct {
		answer error
		want   ebbv1.DrainStep
	}{
		"no answer":    {context.DeadlineExceeded, ebbv1.HandedOver},
		"a lost reply": {io.ErrUnexpectedEOF, ebbv1.HandedOver},
		"a refusal":    {pools.ErrOutOfBounds, inService},
	} {
		t.Run(name, func(t *testing.T) {
			s := atMinimum(t)
			s.pool.Scaling, s.settings.DeleteFixedPoolNodes = pools.Fixed, true
			s.deleteNodes = func() error {
				assert.Contains(t, s.node("n1").Annotations[marks.ClaimAnnotation], "deletingSince")
				return tc.answer
			}
			s.after(time.Second)
			require.Len(t, s.messages(ebbv1.EventFailed), 1)

			s.settings.DryRun = true
			s.Pod("waiting", "4", "")
			s.Pod("fill", "1", "n2")
			assert.Equal(t, tc.want, s.after(time.Second))
			assert.Equal(t, inService, s.after(3*time.Minute))
		})
	}
}

func TestWithNoBackEndAHandedOverNodeComesBack(t *testing.T) {
	s := atMinimum(t)
	require.Equal(t, ebbv1.HandedOver, s.after(time.Second))
	s.backendDown = true
	assert.Equal(t, inService, s.after(time.Second))
}

func TestAReleasedPodOutlastsAReplacementWhoseNodeIsBeingRemoved(t *testing.T) {
	s := newFixture(t)
	solo := s.App("solo", "1", "n1")
	s.Node("n3")
	s.claim()
	require.NoError(t, s.client.Tracker().Add(solo.Pods[0]))
	s.now = s.now.Add(time.Second)
	_, err := s.executor.Advance(t.Context(), s.view())
	require.NoError(t, err)
	s.Pods[0], err = s.client.CoreV1().Pods("default").Get(t.Context(), "solo-0", metav1.GetOptions{})
	require.NoError(t, err)
	require.True(t, marks.IsReleased(s.Pods[0]))
	s.Pod("solo-1", "1", "n3").OwnerReferences = solo.Pods[0].OwnerReferences
	taintN3 := func(present bool) {
		node := s.node("n3")
		marks.SetTaint(node, corev1.Taint{Key: marks.ToBeDeleted}, present)
		_, err := s.client.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
		require.NoError(t, err)
	}

	taintN3(true)
	s.after(time.Second)
	assert.Empty(t, s.evictions)
	assert.Equal(t, []string{"n2", "n3"}, s.view().Claimed[0].Claim.Destinations)

	taintN3(false)
	assert.Equal(t, ebbv1.Waiting, s.after(time.Second))
}

func TestAClaimWhoseAnswerIsLostCountsIfItLanded(t *testing.T) {
	for name, lands := range map[string]bool{"it landed": true, "it did not": false} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.Node("n3")
			s.claim()
			s.client.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
				if lands {
					_, _, err := clienttesting.ObjectReaction(s.client.Tracker())(action)
					require.NoError(t, err)
				}
				return true, nil, assert.AnError
			})

			err := s.remove("n3")

			assert.Equal(t, lands, err == nil)
			assert.Equal(t, lands, len(s.messages(ebbv1.EventClaimed)) == 2)
		})
	}
}

package act_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/pools"
)

func (s *fixture) editN1(edit func(*corev1.Node)) {
	s.t.Helper()
	node := s.node("n1")
	edit(node)
	_, err := s.client.CoreV1().Nodes().Update(s.t.Context(), node, metav1.UpdateOptions{})
	require.NoError(s.t, err)
}

func removeClaim(n *corev1.Node) { delete(n.Annotations, marks.ClaimAnnotation) }

func (s *fixture) assertN1IsAsFound() {
	s.t.Helper()
	found, node := s.Nodes[0], s.node("n1")
	assert.Equal(s.t, found.Labels, node.Labels)
	assert.Empty(s.t, node.Annotations)
	assert.Empty(s.t, node.Spec.Taints)
	assert.False(s.t, node.Spec.Unschedulable)
}

func TestANodeWhoseClaimIsLostComesBack(t *testing.T) {
	for name, lose := range map[string]func(*corev1.Node){
		"removed":   removeClaim,
		"truncated": func(n *corev1.Node) { n.Annotations[marks.ClaimAnnotation] = `{"version":1,"na` },
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.claim()
			s.editN1(lose)
			assert.Equal(t, []string{"n1"}, report.Footprint(s.view()).ClaimedNodes)
			assert.Zero(t, s.view().FreeDrainSlots(), "its drain may not be over")

			require.Equal(t, inService, s.after(time.Second))

			s.assertN1IsAsFound()
			assert.Contains(t, s.messages(ebbv1.EventUndone)[0], "its claim is lost")
			assert.True(t, new(s.view().State.BackOffs["n1"]).IsActive(s.now))
			assert.Equal(t, 1, s.view().FreeDrainSlots())
		})
		t.Run(name+", by a disconnection", func(t *testing.T) {
			s := newFixture(t)
			s.claim()
			require.Equal(t, ebbv1.Waiting, s.after(time.Second))
			s.editN1(lose)

			_, err := s.executor.Disconnect(t.Context(), s.view())

			require.NoError(t, err)
			s.assertN1IsAsFound()
		})
	}
}

func TestALostClaimMayHaveRecordedADeletion(t *testing.T) {
	s := atMinimum(t)
	s.pool.Scaling, s.settings.DeleteFixedPoolNodes, s.deleteNodes = pools.Fixed, true, succeed
	require.Equal(t, ebbv1.HandedOver, s.after(time.Second))
	s.editN1(removeClaim)

	_, err := s.executor.Advance(t.Context(), s.view())

	require.NoError(t, err)
	assert.True(t, marks.IsClaimed(s.node("n1")))
	assert.Equal(t, inService, s.after(marks.DeletionTime+time.Second))
}

func TestAPodWhoseReleaseIsLostGoesBackToItsReplicaSet(t *testing.T) {
	remove := func(p *corev1.Pod) { delete(p.Annotations, marks.ReleaseAnnotation) }
	for name, test := range map[string]struct {
		lose        func(*corev1.Pod)
		claimIsLost bool
	}{
		"removed":   {remove, true},
		"truncated": {func(p *corev1.Pod) { p.Annotations[marks.ReleaseAnnotation] = `{"version":1,"na` }, true},
		"hollow":    {func(p *corev1.Pod) { p.Annotations[marks.ReleaseAnnotation] = `{"version":1}` }, true},
		"removed where Ebb may not add an owner": {lose: func(p *corev1.Pod) {
			remove(p)
			p.OwnerReferences = nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			solo := s.App("solo", "1", "n1")
			solo.Pods[0].GenerateName = solo.ReplicaSet.Name + "-"
			s.claim()
			require.NoError(t, s.client.Tracker().Add(solo.Pods[0]))
			advance := func() *corev1.Pod {
				s.now = s.now.Add(time.Second)
				_, err := s.executor.Advance(t.Context(), s.view())
				require.NoError(t, err)
				s.Pods[0], err = s.client.CoreV1().Pods("default").Get(t.Context(), "solo-0", metav1.GetOptions{})
				require.NoError(t, err)
				return s.Pods[0]
			}
			released := advance()
			released.OwnerReferences = released.OwnerReferences[1:] // Its ReplicaSet lets go.
			test.lose(released)
			_, err := s.client.CoreV1().Pods("default").Update(t.Context(), released, metav1.UpdateOptions{})
			require.NoError(t, err)
			if test.claimIsLost {
				s.editN1(removeClaim)
			}
			assert.Equal(t, []string{"default/solo-0"}, report.Footprint(s.view()).ReleasedPods)

			restored := advance()

			assert.Equal(t, solo.Pods[0].Labels, restored.Labels)
			assert.Equal(t, solo.Pods[0].OwnerReferences, restored.OwnerReferences)
			assert.Empty(t, restored.Annotations)
		})
	}
}

func TestAPodThatSomeoneElseTookFromItsReplicaSetStaysOut(t *testing.T) {
	s := newFixture(t)
	pod := s.App("web", "1", "n1").Pods[0]
	pod.GenerateName, pod.OwnerReferences = "web-v1-", nil
	delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	s.connect()

	assert.Nil(t, s.view().LostRelease(pod))
}

func TestSomeoneElsesCordonOnAnEmptiedNodeStays(t *testing.T) {
	s := newFixture(t)
	s.claim()
	require.Equal(t, ebbv1.Waiting, s.after(time.Second))
	s.editN1(func(n *corev1.Node) { n.Spec.Unschedulable = true })
	s.Pod("waiting", "4", "")

	require.Equal(t, inService, s.after(time.Second))

	assert.True(t, s.node("n1").Spec.Unschedulable)
	assert.Equal(t, []string{"Ebb's marks are off, and the cordon stays. Someone else cordoned it."}, s.messages(ebbv1.EventUndone))
}

func TestKeepingANode(t *testing.T) {
	keep := func(s *fixture, namespace string) error {
		return act.Keep(t.Context(), s.client, namespace, "n1", s.now)
	}
	for step, after := range map[ebbv1.DrainStep]time.Duration{ebbv1.Draining: 0, ebbv1.Waiting: time.Second} {
		s := newFixture(t)
		s.claim()
		require.Equal(t, step, s.after(after))
		require.ErrorContains(t, keep(s, "trial"), "the Ebb in namespace ebb")

		require.NoError(t, keep(s, "ebb"))

		assert.Empty(t, s.node("n1").Spec.Taints)
		assert.False(t, s.node("n1").Spec.Unschedulable)
		require.Equal(t, inService, s.after(time.Second))
		s.assertN1IsAsFound()
		assert.Contains(t, s.view().State.BackOffs["n1"].Cause, "Someone asked to keep it")
		require.ErrorContains(t, keep(s, "ebb"), "it is not claimed")
	}

	s := newFixture(t)
	s.claim()
	s.editN1(func(n *corev1.Node) { marks.SetTaint(n, corev1.Taint{Key: marks.ToBeDeleted}, true) })
	require.ErrorContains(t, keep(s, "ebb"), "its deletion has begun")
}

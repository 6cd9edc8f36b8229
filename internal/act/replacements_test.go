package act_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// start binds a new pod of the app to n2, where it is not Ready yet.
func (s *fixture) start(app ct.App) *corev1.Pod {
	pod := s.Pod(app.Deployment.Name+"-new", "100m", "n2")
	pod.OwnerReferences, pod.CreationTimestamp.Time = app.Pods[0].OwnerReferences, s.now
	ct.Unready(pod)
	return pod
}

func (s *fixture) becomeReady(pod *corev1.Pod) {
	pod.Status.Conditions[0].Status, pod.Status.Conditions[0].LastTransitionTime.Time = corev1.ConditionTrue, s.now
}

func probed(spec *corev1.PodSpec) { spec.Containers[0].ReadinessProbe = &corev1.Probe{} }

func TestADrainIsDoneOnceItsReplacementsHaveStayedReady(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(ct.App)
		settles time.Duration
	}{
		"with a probe":         {func(web ct.App) { web.With(probed) }, 0},
		"with none":            {func(ct.App) {}, 10 * time.Second},
		"with minReadySeconds": {func(web ct.App) { web.With(probed).ReplicaSet.Spec.MinReadySeconds = 30 }, 30 * time.Second},
		"beyond drainTimeout":  {func(web ct.App) { web.ReplicaSet.Spec.MinReadySeconds = 3600 }, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			web := s.App("web", "100m", "n1", "n2")
			tc.arrange(web)
			s.claim()
			s.after(time.Second)
			replacement := s.start(web)
			require.Equal(t, ebbv1.Draining, s.after(time.Second))
			require.Equal(t, ebbv1.Draining, s.after(time.Minute), "bound is not enough")

			if s.becomeReady(replacement); tc.settles > 0 {
				require.Equal(t, ebbv1.Draining, s.after(tc.settles-time.Second))
			}
			assert.Equal(t, ebbv1.Waiting, s.after(2*time.Second))
		})
	}
}

func TestAReplacementOfAPodThatWasNotReadyIsNotAwaited(t *testing.T) {
	s := newFixture(t)
	web := s.App("web", "100m", "n1")
	ct.Unready(web.Pods[0])
	s.claim()
	s.after(time.Second)
	s.start(web)

	assert.Equal(t, ebbv1.Waiting, s.after(time.Second))
}

func TestABadNodeOrImageTakesOnlyOneWorkload(t *testing.T) {
	s := newFixture(t)
	var apps []ct.App
	for _, name := range []string{"a", "b", "c", "d"} {
		apps = append(apps, s.App(name, "100m", "n1", "n2"))
	}
	s.claim()
	s.after(time.Second)

	first := s.start(apps[0])
	s.after(time.Minute)
	require.Len(t, s.evictions, 1, "nothing shows yet that a pod can start on n2")

	s.becomeReady(first)
	s.after(time.Second)
	require.Len(t, s.evictions, 1, "with no probe, it may yet crash")
	s.after(10 * time.Second)
	s.start(apps[1])
	s.after(time.Second)
	require.Len(t, s.evictions, 3, "then a slow start holds nothing up")

	s.start(apps[2]).Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}}}
	s.after(time.Minute)
	assert.Len(t, s.evictions, 3, "but a failed one does")
}

func TestNoDrainFollowsOneWhoseReplacementIsNotReady(t *testing.T) {
	s := newFixture(t)
	web := s.App("web", "100m", "n1", "n2", "n2")
	s.PDB(web, 1)
	s.App("api", "100m", "n1", "n2").With(func(spec *corev1.PodSpec) { spec.Containers[0].Resources.Requests = ct.CPU("50m") })
	s.claim()
	s.after(time.Second)
	replacement := s.start(web)
	s.after(time.Second)
	reasons := func() string {
		why, err := explain.Why(s.view(), "n1")
		require.NoError(t, err)
		var said string
		for _, reason := range why.Reasons {
			said += reason.Message
		}
		return said
	}

	require.Equal(t, inService, s.after(11*time.Minute))
	assert.Contains(t, s.messages(ebbv1.EventUndone)[0], "pod default/web-new is not Ready")
	assert.Len(t, s.view().Unrecovered, 1)
	assert.Contains(t, reasons(), "1 node is failing to start a replacement")

	s.after(time.Hour)
	assert.Contains(t, reasons(), "1 node is failing to start a replacement", "its node stays suspect after the back-off")

	s.becomeReady(replacement)
	s.after(time.Minute)
	why, err := explain.Why(s.view(), "n1")
	require.NoError(t, err)
	assert.Equal(t, ebbv1.Remove, why.Verdict)
}

func TestTheLastReadyPodWaitsForItsSibling(t *testing.T) {
	s := newFixture(t)
	web := s.App("web", "100m", "n1", "n1").With(probed)
	s.claim()
	s.after(time.Second)
	replacement := s.start(web)

	require.Equal(t, ebbv1.Draining, s.after(time.Minute), "its hold does not end the drain")
	require.Len(t, s.evictions, 1)
	s.becomeReady(replacement)
	s.after(time.Second)
	assert.Len(t, s.evictions, 2)
}

func TestASlowStartLeavesTheNextMoveItsWholeTime(t *testing.T) {
	s := newFixture(t)
	web := s.App("web", "100m", "n1", "n1").With(probed)
	s.claim()
	s.after(time.Second)
	replacement := s.start(web)
	s.after(time.Second)
	s.after(9 * time.Minute)
	s.becomeReady(replacement)
	s.after(time.Second)
	require.Len(t, s.evictions, 2)

	assert.Equal(t, ebbv1.Draining, s.after(9*time.Minute))
}

func TestANewDowntimeHoldSoonEndsTheDrain(t *testing.T) {
	s := newFixture(t)
	web := s.App("web", "100m", "n1")
	s.claim()
	web.Deployment.Spec.Strategy.Type = "Recreate"

	require.Equal(t, ebbv1.Draining, s.after(time.Second))
	assert.Equal(t, inService, s.after(15*time.Second))
	assert.Empty(t, s.evictions)
}

func TestAReleaseWhereOwnersMayNotChange(t *testing.T) {
	for name, tracked := range map[string]bool{"goes without a guardian": false, "ends the drain of a pod that Argo CD might prune": true} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			pod := s.App("web", "100m", "n1").Pods[0]
			if tracked {
				pod.Labels["app.kubernetes.io/instance"] = "shop"
			}
			s.claim()
			require.NoError(t, s.client.Tracker().Add(pod))
			s.client.PrependReactor("patch", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
				refused := bytes.Contains(action.(clienttesting.PatchAction).GetPatch(), []byte("ownerReferences"))
				return refused, nil, apierrors.NewForbidden(corev1.Resource("pods"), pod.Name, errors.New("cannot set an ownerRef"))
			})
			s.now = s.now.Add(time.Second)

			_, err := s.executor.Advance(t.Context(), s.view())

			require.NoError(t, err)
			assert.Equal(t, tracked, len(s.messages(ebbv1.EventUndone)) == 1)
			assert.Equal(t, !tracked, len(s.messages(ebbv1.EventReplacementStarted)) == 1)
		})
	}
}

func TestAStatefulSetsPodGetsItsGracePeriodToEnd(t *testing.T) {
	s := newFixture(t)
	db := s.App("db", "100m", "n1", "n2").With(func(spec *corev1.PodSpec) { spec.TerminationGracePeriodSeconds = new(int64(1800)) })
	s.StatefulSet(db)
	s.claim()
	s.after(time.Second)
	require.Len(t, s.evictions, 1)

	require.Equal(t, ebbv1.Draining, s.after(39*time.Minute))
	assert.Equal(t, inService, s.after(2*time.Minute))
}

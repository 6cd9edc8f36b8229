package resize_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestAPodIsResizedOnceAndDoesNotFlap(t *testing.T) {
	s := newFixture(t, "n1")
	s.want(500, 400)
	s.after(0)
	assert.Equal(t, "Resized in place: main cpu 1 to 500m, memory 1000Mi to 400Mi.", s.only(ebbv1.EventResized))

	s.want(300, 400)
	s.after(time.Minute)
	assert.Equal(t, "500m 400Mi", size(s.Pods[0]), "the kubelet has not finished")

	settle(s.Pods[0])
	s.want(470, 420)
	s.after(time.Minute)
	assert.Equal(t, "500m 400Mi", size(s.Pods[0]), "that is within the drift threshold")

	s.want(300, 400)
	s.after(time.Minute)
	assert.Equal(t, "300m 400Mi", size(s.Pods[0]))
	record, err := marks.SizedOf(s.Pods[0])
	require.NoError(t, err)
	assert.Equal(t, "1", new(record.Original["main"].Requests[corev1.ResourceCPU]).String())
}

func TestWhatIsNotResized(t *testing.T) {
	for name, arrange := range map[string]func(*fixture){
		"sizing is off":     func(s *fixture) { s.settings.Sizing.AutomaticallyOptimize = false },
		"dry run":           func(s *fixture) { s.settings.DryRun = true },
		"paused":            func(s *fixture) { s.update(func(s *state.State) { s.Paused = &ebbv1.Pause{} }) },
		"disconnected":      func(s *fixture) { s.update(func(s *state.State) { s.Disconnected = &ebbv1.Disconnection{} }) },
		"an unready pod":    func(s *fixture) { ct.Unready(s.Pods[0]) },
		"Ebb's own pod":     func(s *fixture) { s.Pods[0].Labels["app.kubernetes.io/name"] = "ebb" },
		"a newer Ebb's pod": func(s *fixture) { s.Pods[0].Annotations[marks.SizedAnnotation] = `{"version": 2}` },
		"a failing webhook": func(s *fixture) {
			s.sizes.Webhook = nil
			s.update(func(s *state.State) { s.WebhookRegistered = true })
		},
		"no webhook":     func(s *fixture) { s.sizes.Webhook = nil },
		"a claimed node": func(s *fixture) { s.drainNode(0) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, "n1")
			s.want(500, 400)
			arrange(s)
			before := s.Pods[0]
			s.after(0)
			assert.Same(t, before, s.Pods[0])
		})
	}
}

func (s *fixture) drainNode(i int) {
	claim := marks.Claim{Namespace: "ebb", By: ebbv1.NodeOptimization}
	claim.Take(s.Nodes[i], s.now)
}

func TestADryRunSpeaksOnceForAWorkload(t *testing.T) {
	s := newFixture(t, "n1", "n2")
	s.settings.DryRun, s.sizes.Webhook = true, nil
	s.want(500, 0)
	s.after(0)
	s.after(time.Minute)
	assert.Equal(t, "Sizing would resize it in place: main cpu 1 to 500m.", s.only(ebbv1.EventDryRun))
}

func TestResizesKeepToTheRateAndAnOOMKillDoesNotWait(t *testing.T) {
	s := newFixture(t, slices.Repeat([]string{"n1", "n2"}, 4)...)
	s.settings.Sizing.MaxResizesPerMinute = 4
	s.want(500, 0)
	for range 60 {
		s.after(time.Second)
	}
	assert.Len(t, s.resized, 4)

	ct.OOMKilled(s.Pods[6], s.now.Add(-48*time.Hour), s.now.Add(-24*time.Hour))
	s.kill(s.Pods[7])
	s.wantAfterOOM(1250)
	s.after(0)
	assert.Equal(t, []string{"web-7"}, s.resized[4:], "the other replicas, and an old kill, keep to the rate")
	assert.Equal(t, "1 1250Mi", size(s.Pods[7]))
}

func TestARaiseNeedsRoomThatTheStatusShows(t *testing.T) {
	s := newFixture(t, "n1", "n1")
	s.settings.Sizing.AllowRestarts = false
	neighbour := s.Pod("neighbour", "1400m", "n1")
	settle(neighbour)
	neighbour.Spec.Containers[0].Resources.Requests = ct.CPU("100m")
	s.want(1500, 400)

	s.after(0)
	s.after(time.Minute)
	assert.Equal(t, []string{"1500m 400Mi", "1 400Mi"}, []string{size(s.Pods[0]), size(s.Pods[1])}, "600m is enough for one raise")

	settle(neighbour)
	settle(s.Pods[1])
	s.after(time.Minute)
	assert.Equal(t, "1500m 400Mi", size(s.Pods[1]))
}

func TestTwoRaisesInOnePassDoNotShareTheSameRoom(t *testing.T) {
	s := newFixture(t, "n1", "n1")
	s.settings.Sizing.AllowRestarts = false
	s.kill(s.Pods[0])
	s.kill(s.Pods[1])
	s.wantAfterOOM(9000)
	s.after(0)
	assert.Equal(t, []string{"web-0"}, s.resized)
}

func TestALimitIsRaisedAloneOnAFullNode(t *testing.T) {
	for limits, want := range map[string]string{"/1000Mi": "1250Mi", "1/1000Mi": "1000Mi"} {
		s := newFixture(t, "n1")
		s.settings.Sizing.AllowRestarts = false
		s.web.With(ct.Sized("1/1000Mi", limits))
		ct.Sized("1/15Gi", "")(&s.Pod("neighbour", "1", "n1").Spec)
		s.kill(s.Pods[0])
		s.wantAfterOOM(1250)
		s.after(0)
		assert.Equal(t, "1 1000Mi", size(s.Pods[0]))
		assert.Equal(t, want, s.Pods[0].Spec.Containers[0].Resources.Limits.Memory().String(), "with the limits %s", limits)
	}
}

func TestARaiseCarriesNoCutWhileTheWebhookFails(t *testing.T) {
	s := newFixture(t, "n1", "n2")
	s.sizes.Webhook = nil
	s.update(func(s *state.State) { s.WebhookRegistered = true })
	s.kill(s.Pods[0])
	s.aim(sizing.Target{CPU: sizing.Goal{Request: 500}, Memory: sizing.Goal{Limit: 1250 * mebibyte, RecentKill: true}})
	s.after(0)
	s.after(time.Minute)
	assert.Equal(t, []string{"1 1250Mi", "1 1250Mi"}, []string{size(s.Pods[0]), size(s.Pods[1])})
}

func TestNoCutBesideAnAutoscalerThatWouldCountItEarly(t *testing.T) {
	for image, want := range map[string]string{
		"cluster-autoscaler:v1.32.7":                           "1500m 1000Mi",
		"example.com:5000/cluster-autoscaler:v1.30.1@sha256:0": "1500m 1000Mi",
		"cluster-autoscaler:v1.33.0":                           "1500m 400Mi",
		"cluster-autoscaler@sha256:1.2":                        "1500m 400Mi",
		"cluster-autoscaler:latest":                            "1500m 400Mi",
		"nginx:1.29":                                           "1500m 400Mi",
	} {
		s := newFixture(t, "n1")
		s.Pod("autoscaler", "100m", "n2").Spec.Containers[0].Image = image
		s.want(1500, 400)
		s.after(0)
		assert.Equal(t, want, size(s.Pods[0]), image)
	}
}

func TestARaiseWaitsForADrain(t *testing.T) {
	s := newFixture(t, "n1")
	s.drainNode(1)
	s.want(1500, 0)
	s.after(0)
	assert.Empty(t, s.resized)
	s.want(500, 0)
	s.after(0)
	assert.Len(t, s.resized, 1)
}

func TestAResourceThatWouldRestartItsContainerIsLeftOut(t *testing.T) {
	s := newFixture(t, "n1")
	s.restartsForMemory()
	s.want(500, 400)
	s.after(0)
	assert.Equal(t, "500m 1000Mi", size(s.Pods[0]))

	settle(s.Pods[0])
	s.want(495, 400)
	s.after(time.Minute)
	assert.Len(t, s.resized, 1, "the memory's drift is no reason to follow the CPU's")
}

func TestACappedCutThatNeedsARestartIsNoReasonToResizeInPlace(t *testing.T) {
	s := newFixture(t, "n1")
	s.restartsForMemory()
	s.aim(sizing.Target{CPU: sizing.Goal{Request: 995}, Memory: sizing.Goal{Request: mebibyte, KeepPercent: 50}})
	s.after(0)
	assert.Empty(t, s.resized)
}

func (s *fixture) kubeletSays(kind corev1.PodConditionType, reason string) *corev1.PodCondition {
	status := &s.Pods[0].Status
	status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Reason: reason, LastTransitionTime: metav1.NewTime(s.now)})
	return &status.Conditions[len(status.Conditions)-1]
}

func TestAResizeThatTheKubeletWillNotMakeIsTakenBack(t *testing.T) {
	for _, answer := range []struct {
		kind     corev1.PodConditionType
		reason   string
		patience time.Duration
	}{
		{corev1.PodResizePending, corev1.PodReasonInfeasible, 0},
		{corev1.PodResizePending, corev1.PodReasonDeferred, 5 * time.Minute},
		{corev1.PodResizeInProgress, corev1.PodReasonError, 5 * time.Minute},
	} {
		t.Run(answer.reason, func(t *testing.T) {
			s := newFixture(t, "n1")
			s.want(2000, 0)
			s.after(0)
			s.kubeletSays(answer.kind, answer.reason)
			if answer.patience > 0 {
				s.after(answer.patience)
				require.Equal(t, "2 1000Mi", size(s.Pods[0]))
			}
			s.after(time.Second)
			assert.Equal(t, "1 1000Mi", size(s.Pods[0]))
			assert.Contains(t, s.only(ebbv1.EventResizeRefused), answer.reason)

			s.Pods[0].Status.Conditions = s.Pods[0].Status.Conditions[:1]
			s.restartEbb()
			s.after(time.Hour)
			assert.Len(t, s.resized, 2, "the refusal is remembered")
			s.after(6 * time.Hour)
			assert.Len(t, s.resized, 3)
		})
	}
}

func TestOnlyEbbsOwnLatestResizeIsTakenBack(t *testing.T) {
	s := newFixture(t, "n1")
	s.want(2000, 0)
	s.after(0)
	answer := s.kubeletSays(corev1.PodResizePending, corev1.PodReasonInfeasible)
	s.Pods[0].Generation, answer.ObservedGeneration = 3, 2
	s.after(time.Minute)
	assert.Len(t, s.resized, 1, "the answer is to an earlier spec")

	answer.ObservedGeneration, s.Pods[0].Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = 3, ct.CPU("3")[corev1.ResourceCPU]
	s.after(time.Minute)
	assert.Len(t, s.resized, 1, "someone else asked for this")
}

func TestOnlyAnImpossibleResizeLeadsToARestart(t *testing.T) {
	pods := corev1.Resource("pods")
	tooLarge := apierrors.NewForbidden(pods, "web-0", errors.New("too large"))
	tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: "NodeCapacity"}}
	for name, answer := range map[string]struct {
		err       error
		evictions int
	}{
		"no resize subresource": {apierrors.NewNotFound(pods, ""), 1},
		"beyond the node":       {tooLarge, 1},
		"no right to resize":    {apierrors.NewForbidden(pods, "web-0", errors.New("RBAC")), 0},
		"a passing failure":     {apierrors.NewInternalError(errors.New("etcd")), 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, "n1", "n2")
			s.resizeErr, s.settings.Sizing.AllowRestartsForCuts = answer.err, true
			s.want(500, 0)
			s.after(0)
			s.after(10 * time.Second)
			assert.Len(t, s.evicted, answer.evictions)
			assert.LessOrEqual(t, len(s.resized), 2, "no pod is tried twice so soon")
			assert.Empty(t, s.messages(ebbv1.EventResized))
		})
	}
}

func TestAMissingRightToResizeNeverLeadsToARestart(t *testing.T) {
	s := newFixture(t, "n1", "n2")
	s.resizeErr = apierrors.NewForbidden(corev1.Resource("pods"), "web-0", errors.New("RBAC"))
	s.want(1500, 0)
	for _, wait := range []time.Duration{0, time.Second, 2 * time.Minute, time.Second, time.Hour, time.Second, 24 * time.Hour, time.Second} {
		s.after(wait)
	}
	assert.Greater(t, len(s.resized), 2, "it should keep trying")
	assert.Empty(t, s.evicted)
	assert.Empty(t, s.messages(ebbv1.EventResizeRefused), "a refusal on record would let the next pass restart the pod")
}

package planner_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/texttest"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

func TestGiveBacks(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*scene)
		want    map[string][]string
	}{
		"nothing is pending": {func(*scene) {}, nil},
		"one node serves two pods": {
			func(s *scene) { s.App("web", "2", "", "") },
			map[string][]string{"newer": {"default/web-0", "default/web-1"}},
		},
		"the node that takes the most": {
			func(s *scene) { s.App("web", "2", "", ""); s.DaemonPod("1", "newer") },
			map[string][]string{"older": {"default/web-0", "default/web-1"}},
		},
		"as many as it takes": {
			func(s *scene) { s.App("web", "3", "", "") },
			map[string][]string{"newer": {"default/web-0"}, "older": {"default/web-1"}},
		},
		"no claimed node could take it": {func(s *scene) { s.App("web", "5", "") }, nil},
		"it is expendable":              {func(s *scene) { s.App("web", "2", "").With(ct.Priority(-11)) }, nil},
		"it is a placeholder":           {func(s *scene) { s.App("web", "2", "").With(ct.Priority(-10)) }, map[string][]string{"newer": {"default/web-0"}}},
		"the scheduler has not tried":   {func(s *scene) { s.App("web", "2", "").Pods[0].Status.Conditions = nil }, nil},
		"a node has just come back": {
			func(s *scene) { s.App("web", "2", ""); marks.SetTaint(s.Node("back"), marks.CordonTaint, true) },
			nil,
		},
		"the autoscaler is deleting one": {
			func(s *scene) {
				s.App("web", "2", "")
				marks.SetTaint(s.Nodes[2], corev1.Taint{Key: marks.ToBeDeleted}, true)
			},
			map[string][]string{"older": {"default/web-0"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Pod("fill", "4", s.Node("full").Name)
			claim(s.Node("older"), marks.HandedOver, ct.Now.Add(-time.Hour))
			claim(s.Node("newer"), marks.Waiting, ct.Now)
			tc.arrange(s)

			returned, err := s.view().GiveBacks()

			require.NoError(t, err)
			if assert.Len(t, returned, len(tc.want)) && len(tc.want) > 0 {
				assert.Equal(t, tc.want, returned)
			}
		})
	}
}

func TestTheRestOfADrainIsCheckedAsAWhole(t *testing.T) {
	s, n1, web := spareScene(t)
	claim(n1, marks.Draining, ct.Now)
	s.Pod("other", "2500m", "n2")

	view := s.view()
	_, misfits, err := view.Rest(view.Claims()[0])
	require.NoError(t, err)
	require.Len(t, misfits, 1, "the first pod fits, and evicting it would be in vain")
	assert.Equal(t, "Pod default/web-1", misfits[0].Object)

	web.Pods[0].DeletionTimestamp = &metav1.Time{Time: ct.Now}
	view = s.view()
	rest, misfits, err := view.Rest(view.Claims()[0])
	require.NoError(t, err)
	assert.Empty(t, misfits, "a pod that has been evicted needs no more room")
	assert.Len(t, rest.Moves, 1)
}

func TestObstaclesToAClaim(t *testing.T) {
	for name, tc := range map[string]struct {
		step    marks.Step
		arrange func(*scene)
		want    []verdict.Code
	}{
		"none":                      {marks.Draining, func(*scene) {}, nil},
		"dry run":                   {marks.HandedOver, func(s *scene) { s.settings.DryRun = true }, []verdict.Code{verdict.Paused}},
		"optimization off":          {marks.Waiting, func(s *scene) { s.settings.NodeOptimization.Enabled = false }, []verdict.Code{verdict.Paused}},
		"the other switch":          {marks.Draining, func(s *scene) { s.settings.Evictor.Enabled = false }, nil},
		"a window, while it drains": {marks.Draining, func(s *scene) { s.settings = parse(t, `nodeOptimization: {allowDuring: [{days: [Sun]}]}`) }, []verdict.Code{verdict.Paused}},
		"a window, once empty":      {marks.Waiting, func(s *scene) { s.settings = parse(t, `nodeOptimization: {allowDuring: [{days: [Sun]}]}`) }, nil},
		"a scale-up":                {marks.Draining, func(s *scene) { s.Node("new").CreationTimestamp.Time = ct.Now }, nil},
		"the other node fails":      {marks.HandedOver, func(s *scene) { s.Nodes[1].Status.Conditions = nil }, []verdict.Code{verdict.LastNode}},
		"a new hold":                {marks.Draining, func(s *scene) { s.Pod("bare", "1", "n1") }, []verdict.Code{verdict.NoController}},
	} {
		t.Run(name, func(t *testing.T) {
			s, n1, _ := spareScene(t)
			claim(n1, tc.step, ct.Now)
			tc.arrange(s)
			view := s.view()
			var codes []verdict.Code
			for _, reason := range view.Obstacles(view.Claims()[0]) {
				codes = append(codes, reason.Code)
			}
			assert.Equal(t, tc.want, codes)
		})
	}
}

func TestADrainThatTheAutoscalerTookOverStillCountsUntilItTimesOut(t *testing.T) {
	for age, want := range map[time.Duration]bool{time.Minute: true, time.Hour: false} {
		s, n1, _ := spareScene(t)
		claim(n1, marks.Draining, ct.Now.Add(-age))
		assert.True(t, s.view().IsDraining())
		marks.SetTaint(n1, corev1.Taint{Key: marks.ToBeDeleted}, true)
		assert.Equal(t, want, s.view().IsDraining())
	}
}

func TestEbbStandsBackWhileTheAutoscalerDrains(t *testing.T) {
	s, n1, _ := spareScene(t)
	taint := func(age time.Duration) {
		marks.SetTaint(n1, corev1.Taint{Key: marks.ToBeDeleted, Value: strconv.FormatInt(ct.Now.Add(-age).Unix(), 10)}, true)
	}
	taint(time.Minute)
	assert.Equal(t, "n1", s.view().AutoscalerDrain())
	taint(time.Hour)
	assert.Empty(t, s.view().AutoscalerDrain(), "that taint was left behind")
	taint(time.Minute)
	s.Pods = nil
	assert.Empty(t, s.view().AutoscalerDrain(), "an empty node needs no room")
}

func TestAClaimedNodeSaysWhatIsAwaitedAndUntilWhen(t *testing.T) {
	autoscalerSays := func(status string) func(*scene) {
		return func(s *scene) {
			s.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: ct.Meta("kube-system", cluster.AutoscalerStatusConfigMap), Data: map[string]string{"status": status}}}
		}
	}
	for name, tc := range map[string]struct {
		step    marks.Step
		arrange func(*scene)
		message string
		until   time.Duration
		fix     string
	}{
		"evictions":     {step: marks.Draining, arrange: func(s *scene) { s.App("web", "1", "n1", "n2") }, message: "Draining: 1 pod left to evict", until: 9 * time.Minute},
		"Ebb's wait":    {step: marks.Waiting, message: "Ebb's wait before removing an empty node ends at 2026-03-02T12:04:00Z", until: 4 * time.Minute},
		"a minimum":     {step: marks.HandingOver, message: "the pool's minimum is being lowered", until: 9 * time.Minute},
		"unneeded time": {step: marks.HandedOver, message: "the autoscaler's unneeded time (10m)", until: 9 * time.Minute},
		"the deadline":  {step: marks.HandedOver, message: "Ebb puts it back in service", until: 44 * time.Minute},
		"a grace period": {step: marks.Waiting, message: "pod default/slow may take until", until: 6 * time.Hour, arrange: func(s *scene) {
			s.Pod("slow", "1", "n1").DeletionTimestamp = &metav1.Time{Time: ct.Now.Add(6 * time.Hour)}
		}},
		"a volume": {step: marks.Waiting, message: "volume data is still attached", arrange: func(s *scene) {
			s.VolumeAttachments = []*storagev1.VolumeAttachment{{Spec: storagev1.VolumeAttachmentSpec{
				NodeName: "n1", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("data")},
			}}}
		}},
		"unneeded time, restarted": {step: marks.HandedOver, message: "unneeded time", until: 10 * time.Minute, arrange: func(s *scene) {
			marks.SetTaint(s.Nodes[0], corev1.Taint{Key: marks.DeletionCandidate, Value: strconv.FormatInt(ct.Now.Unix(), 10)}, true)
		}},
		"a scale-up": {step: marks.HandedOver, message: "cooldown after a scale-up (20m)", until: 20 * time.Minute, arrange: func(s *scene) {
			s.state.LastScaleUp, s.settings.AutoscalerProfile.ScaleDownDelayAfterAdd = ct.Now, 20*time.Minute
		}},
		"a failure": {step: marks.HandedOver, message: "cooldown after a failed deletion (3m)", until: 3 * time.Minute, arrange: func(s *scene) {
			s.state.LastFailedDeletion = ct.Now
		}},
		"DaemonSets": {
			step: marks.HandedOver, arrange: func(s *scene) { s.DaemonPod("2400m", "n1") },
			message: "request 60% of the node, and the autoscaler removes only nodes under 50%", fix: "--ignore-daemonsets-utilization",
		},
		"an unhealthy cluster": {step: marks.HandedOver, arrange: autoscalerSays("clusterWide: {health: {status: Unhealthy}}"), message: "finds the cluster unhealthy"},
		"a silent autoscaler":  {step: marks.HandedOver, arrange: autoscalerSays("time: 2026-03-02 11:00:00.5 +0000 UTC"), message: "not finished a loop since 2026-03-02T11:00:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			claim(s.Node("n1"), tc.step, ct.Now.Add(-time.Minute))
			s.HeldNode("n2")
			if tc.arrange != nil {
				tc.arrange(s)
			}
			why, err := s.view().Why("n1")
			require.NoError(t, err)

			reason := mentioning(t, why.Reasons, tc.message)
			assert.Contains(t, reason.Fix, tc.fix)
			texttest.AssertFix(t, reason.Fix)
			if tc.until == 0 {
				assert.Zero(t, reason.Until)
			} else {
				assert.Equal(t, ct.Now.Add(tc.until), reason.Until)
			}
		})
	}
}

func mentioning(t *testing.T, reasons []verdict.Reason, words string) verdict.Reason {
	t.Helper()
	i := slices.IndexFunc(reasons, func(r verdict.Reason) bool { return strings.Contains(r.Message, words) })
	require.NotEqual(t, -1, i, "no reason says %q: %v", words, reasons)
	return reasons[i]
}

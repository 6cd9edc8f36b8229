package resize_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// restartFixture has pods whose memory should be cut, which takes a restart.
func restartFixture(t *testing.T, nodes ...string) *fixture {
	s := newFixture(t, nodes...)
	s.settings.Sizing.AllowRestartsForCuts = true
	s.restartsForMemory()
	s.want(0, 400)
	return s
}

func TestByDefaultOnlyARaiseIsWorthARestart(t *testing.T) {
	s := newFixture(t, "n1", "n2")
	s.restartsForMemory()
	s.want(0, 400)
	s.after(0)
	require.Empty(t, s.evicted)
	assert.Contains(t, s.only(ebbv1.EventResizeWaiting), "sizing.allowRestartsForCuts is off")

	s.want(1500, 400)
	s.after(time.Minute)
	s.after(time.Minute)
	assert.Len(t, s.resized, 2)
	require.Empty(t, s.evicted, "the raise could be made in place")

	settle(s.Pods[0])
	settle(s.Pods[1])
	s.want(1500, 2000)
	s.after(time.Minute)
	assert.Equal(t, []string{"web-0"}, s.evicted)
}

func TestRestartsGoOneAtATimeAndSurviveAKill(t *testing.T) {
	s := restartFixture(t, "n1", "n2")
	s.after(0)
	assert.Equal(t, "Evicted for a new size, because container main restarts when its memory changes: main memory 1000Mi to 400Mi. "+
		"Its replacement fits on node n2.", s.only(ebbv1.EventEvicted))

	s.restartEbb()
	replacement := s.replace("web-a", true)
	ct.Unready(replacement)
	s.after(6 * time.Minute)
	require.True(t, s.view().IsRestarting())

	replacement.Status.Conditions[0].Status = corev1.ConditionTrue
	s.after(time.Minute)
	require.False(t, s.view().IsRestarting())
	s.after(4 * time.Minute)
	assert.Equal(t, []string{"web-0"}, s.evicted)
	s.after(time.Minute)
	assert.Equal(t, []string{"web-0", "web-1"}, s.evicted)
	assert.Empty(t, s.resized)
}

func TestAnOldKubeletsPodIsRestartedWithoutATry(t *testing.T) {
	s := newFixture(t, "n1", "n2")
	s.Pods[0].Status.ContainerStatuses[0].Resources = nil
	s.want(1500, 0)
	s.after(0)
	assert.Equal(t, []string{"web-1"}, s.resized)
	assert.Contains(t, s.only(ebbv1.EventEvicted), "its kubelet cannot resize pods")
}

func TestWhatKeepsAPodFromARestart(t *testing.T) {
	each := func(s *fixture, edit func(*corev1.Pod)) {
		for _, pod := range s.web.Pods {
			edit(pod)
		}
	}
	for cause, arrange := range map[string]func(*fixture){
		"sizing.allowRestarts is off":                 func(s *fixture) { s.settings.Sizing.AllowRestarts = false },
		"it is the only replica":                      func(s *fixture) { s.Pods, s.web.ReplicaSet.Spec.Replicas = s.Pods[:1], new(int32(1)) },
		"the webhook is not known to size":            func(s *fixture) { s.sizes.Webhook = nil; s.want(0, 2000) },
		"not known to size its replacement: no route": func(s *fixture) { s.probeErr = errors.New("no route") },
		"allows no disruption":                        func(s *fixture) { s.PDB(s.web, 2) },
		"its other pods are not Ready":                func(s *fixture) { ct.Unready(s.Pods[1]); s.Pods[1].CreationTimestamp.Time = s.now },
		"replicas are Ready": func(s *fixture) {
			ct.Unready(s.Pods[1])
			s.Pods[1].CreationTimestamp.Time, s.settings.NodeOptimization.AllowDowntime = s.now, true
		},
		"karpenter.sh/do-not-disrupt": func(s *fixture) {
			each(s, func(pod *corev1.Pod) { pod.Annotations["karpenter.sh/do-not-disrupt"] = "true" })
		},
		"node n1 is cordoned": func(s *fixture) { s.Nodes[0].Spec.Unschedulable, s.Nodes[1].Spec.Unschedulable = true, true },
		// The pod's own room is not free until it has ended.
		"fits on no node": func(s *fixture) { s.Pod("filler-1", "2500m", "n1"); s.Pod("filler-2", "2500m", "n2") },
	} {
		t.Run(cause, func(t *testing.T) {
			s := restartFixture(t, "n1", "n2")
			arrange(s)
			s.after(0)
			s.after(time.Hour)
			assert.Empty(t, s.evicted)
			assert.False(t, s.view().IsRestarting())
			require.NotEmpty(t, s.messages(ebbv1.EventResizeWaiting))
			assert.Contains(t, s.messages(ebbv1.EventResizeWaiting)[0], cause)
		})
	}
}

func TestNoRestartDuringADrainOrADryRun(t *testing.T) {
	for name, arrange := range map[string]func(*fixture){
		"a drain":   func(s *fixture) { s.Node("n3"); s.drainNode(2) },
		"a dry run": func(s *fixture) { s.settings.DryRun = true },
		"a stale view": func(s *fixture) {
			s.Nodes[1].ResourceVersion, s.Nodes[1].Status.Allocatable[corev1.ResourceCPU] = "0", resource.MustParse("8")
		},
	} {
		s := restartFixture(t, "n1", "n2")
		arrange(s)
		s.after(0)
		assert.Empty(t, s.evicted, name)
		assert.False(t, s.view().IsRestarting(), name)
	}
}

func TestAReplacementThatGoesWrongEndsTheRestarts(t *testing.T) {
	for cause, replace := range map[string]func(*fixture){
		"came back without its new size": func(s *fixture) { s.replace("web-a", false) },
		"was not Ready within 10m":       func(s *fixture) { ct.Unready(s.replace("web-a", true)) },
	} {
		t.Run(cause, func(t *testing.T) {
			s := restartFixture(t, "n1", "n2")
			s.after(0)
			replace(s)
			s.after(11 * time.Minute)
			assert.Contains(t, s.only(ebbv1.EventFailed), cause)

			s.Pods[1].Status.Conditions[0].Status = corev1.ConditionTrue
			s.restartEbb()
			s.after(23 * time.Hour)
			assert.Len(t, s.evicted, 1)
			s.update((*state.State).Resume)
			s.after(0)
			assert.Len(t, s.evicted, 2)
		})
	}
}

func TestASizedPodIsRestartedSoonOnlyAfterAnOOMKill(t *testing.T) {
	s := restartFixture(t, "n1", "n2")
	s.Pods = nil
	killed := s.replace("web-a", true)
	s.replace("web-b", true)
	s.update(func(stored *state.State) { stored.LastRestart = s.now.Add(time.Hour) })
	s.want(0, 200)
	s.after(time.Hour)
	assert.Contains(t, s.only(ebbv1.EventResizeWaiting), "the webhook sized it less than 12h ago")

	s.wantAfterOOM(1200)
	s.after(0)
	require.Empty(t, s.evicted, "the kill was another pod's")

	s.kill(killed)
	s.after(0)
	assert.Equal(t, []string{"web-a"}, s.evicted)
}

func TestAnEvictionInDoubtBlocksOthersUntilItCannotHappen(t *testing.T) {
	s := restartFixture(t, "n1", "n2")
	s.evictErr = errors.New("connection reset")
	s.after(0)
	s.evictErr = nil
	s.restartEbb()
	s.after(30 * time.Second)
	require.True(t, s.view().IsRestarting())

	s.after(time.Minute)
	assert.Contains(t, s.only(ebbv1.EventUndone), "the eviction never took place")
	assert.Empty(t, s.evicted)
}

func TestARefusedEvictionBlocksNothing(t *testing.T) {
	s := restartFixture(t, "n1", "n2")
	s.evictErr = apierrors.NewTooManyRequests("the budget is spent", 0)
	s.after(0)
	assert.False(t, s.view().IsRestarting())

	s.evictErr = nil
	s.after(time.Minute)
	assert.Len(t, s.evicted, 1)
}

func TestARestartedStatefulSetPodGetsItsGracePeriodToEnd(t *testing.T) {
	s := restartFixture(t, "n1", "n2")
	s.StatefulSet(s.web.With(func(spec *corev1.PodSpec) { spec.TerminationGracePeriodSeconds = new(int64(1800)) }))
	s.sizes.Targets.Set(sizing.Key{Workload: sizing.Workload{Namespace: "default", Kind: "StatefulSet", Name: "web"}, Container: "main"},
		sizing.Target{Memory: sizing.Goal{Request: 400 * mebibyte}})
	s.after(0)

	s.after(39 * time.Minute)
	require.Equal(t, marks.Binding, s.stored().Restart.Phase)
	s.after(2 * time.Minute)
	assert.Contains(t, s.only(ebbv1.EventFailed), "not Ready within 40m")
}

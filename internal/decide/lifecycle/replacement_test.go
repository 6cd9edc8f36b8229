package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// scene has a machine that was asked for a minute ago, and has come as the node "new", to replace "old".
type scene struct {
	ct.Builder
	*state.Replacement
	settings     *settings.Settings
	old, machine *corev1.Node
	web          ct.App
	now          time.Time
}

func newScene() *scene {
	s := &scene{settings: settings.Default(), now: ct.Now}
	s.settings.Replacement.Enabled, s.settings.NodeOptimization.RolloutRoom = true, false
	s.HeldNode("kept")
	s.Pod("filler", "4", "kept")
	s.old, s.machine, s.web = s.Node("old"), s.Node("new"), s.App("web", "1", "old", "old")
	s.machine.Labels[cluster.PoolLabel], s.machine.CreationTimestamp = "cheap", metav1.NewTime(ct.Now)
	s.Replacement = &state.Replacement{
		Phase: ebbv1.Launching, Since: ct.Now,
		Launches: []state.Launch{{Machine: ebbv1.Machine{Name: "new:1", Pool: "cheap", HourlyPrice: 0.1}, AskedAt: ct.Now.Add(-time.Minute), Node: "new"}},
		Remove:   []state.ReplacedNode{{Name: "old", PricedNode: state.PricedNode{Pool: "general", HourlyPrice: 0.2}}},
	}
	return s
}

func (s *scene) addDaemonSet() *corev1.Pod {
	s.DaemonSets = append(s.DaemonSets, &appsv1.DaemonSet{ObjectMeta: ct.Meta("default", "agent")})
	return s.DaemonPod("100m", "old")
}

func (s *scene) enter(phase ebbv1.ReplacementPhase, since time.Duration) {
	s.Phase, s.now = phase, ct.Now.Add(since)
}

func (s *scene) next(t *testing.T) string {
	t.Helper()
	in, err := decide.InputFrom(s.Cluster(), cluster.DefaultNamespace, s.settings, s.now)
	require.NoError(t, err)
	in.State.Replacement = s.Replacement
	decision, err := lifecycle.NextOfReplacement(decide.NewView(in))
	require.NoError(t, err)
	switch due := decision.Due.(type) {
	case nil:
		return "wait: " + decision.Awaits[0].Message
	case lifecycle.Conclude:
		return fmt.Sprintf("withdraw %d, bar %d: %s", len(due.Unwanted), len(due.Failed), due.Cause)
	}
	return decision.Due.String()
}

func TestWhatIsDueForAReplacement(t *testing.T) {
	hold := func(s *scene) { s.old.Annotations["ebb.dev/removal-disabled"] = "true" }
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    string
	}{
		"it is Ready":           {func(*scene) {}, "drain the nodes"},
		"it has not been asked": {func(s *scene) { s.Launches[0].Node, s.Launches[0].AskedAt = "", time.Time{} }, "ask for a machine"},
		"it has registered":     {func(s *scene) { s.Launches[0].Node = "" }, "take node new"},
		"a later one has registered too": {func(s *scene) {
			later := s.Node("later")
			later.Labels[cluster.PoolLabel], later.CreationTimestamp, s.Launches[0].Node = "cheap", metav1.NewTime(ct.Now.Add(time.Second)), ""
		}, "take node new"},
		"it is not Ready": {func(s *scene) { s.machine.Status.Conditions = nil }, "wait: node new is not Ready"},
		"it is overdue":   {func(s *scene) { s.machine.Status.Conditions = nil; s.enter(ebbv1.Launching, time.Hour) }, "withdraw 1, bar 1"},
		"it is of another type": {func(s *scene) {
			s.Launches[0].Type, s.machine.Labels[corev1.LabelInstanceTypeStable] = "large", "small"
		}, "withdraw 1, bar 1: The large in pool cheap did not come: its node new is of the type small."},
		"it lacks a daemon":         {func(s *scene) { s.addDaemonSet() }, "wait: DaemonSet default/agent has no Ready pod"},
		"the daemon never works":    {func(s *scene) { ct.Unready(s.addDaemonSet()) }, "drain the nodes"},
		"the node is held by now":   {hold, "withdraw 1, bar 1: Only 0 of the 1 node"},
		"it is switched off":        {func(s *scene) { s.settings.Replacement.Enabled = false }, "withdraw 1, bar 0: Replacement is off."},
		"a budget is used up":       {func(s *scene) { s.PDB(s.web, 1).Status.DisruptionsAllowed = 0; s.enter(ebbv1.Filling, 10*time.Minute) }, "wait: the drain of node old"},
		"the node cannot go":        {func(s *scene) { hold(s); s.enter(ebbv1.Filling, 10*time.Minute) }, "withdraw 1, bar 1: Node old cannot go after all."},
		"withdrawn while starting":  {func(s *scene) { s.machine.Status.Conditions = nil; s.enter(ebbv1.Withdrawing, 0) }, "wait: node new is still starting"},
		"withdrawn and never Ready": {func(s *scene) { s.machine.Status.Conditions = nil; s.enter(ebbv1.Withdrawing, time.Hour) }, "withdraw a machine"},
		"withdrawn and Ready":       {func(s *scene) { s.enter(ebbv1.Withdrawing, 10*time.Minute) }, "wait: the drain of node new"},
	} {
		s := newScene()
		c.arrange(s)
		assert.Contains(t, s.next(t), c.want, name)
	}
}

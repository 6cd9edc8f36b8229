package planner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

func TestLightNodesEndAsOneAndEachPodMovesOnce(t *testing.T) {
	s := newScene(t)
	s.nodes("n1", "n2", "n3")
	s.App("web", "600m", "n1", "n2", "n3")
	s.settings.Pools = []settings.Pool{{Name: "general", MinSize: 2}}

	assert.Equal(t, []planner.Step{
		{Node: "n1", Pool: "general", By: marks.NodeOptimization, Moves: []planner.Move{{Pod: "default/web-0", To: "n3"}}},
		{Node: "n2", Pool: "general", By: marks.NodeOptimization, Moves: []planner.Move{{Pod: "default/web-1", To: "n3"}}, LowersMinimumTo: 1},
	}, s.plan().Steps)
	assert.Equal(t, "needed [PlacementRule LastNode]", s.outcome("n3"))
}

func TestLargePodsGoFirstThenEbbThenExpendables(t *testing.T) {
	s := newScene(t)
	s.Node("n1")
	s.HeldNode("n2").Status.Allocatable["cpu"] = ct.CPU("16")["cpu"]
	s.App("ebb", "2", "n1", "n2").With(func(spec *corev1.PodSpec) { spec.Containers[0].Name = "ebb" })
	s.App("scrap", "3", "n1").With(ct.Priority(-100))
	s.App("a-small", "100m", "n1", "n2")
	s.App("z-large", "1", "n1", "n2")

	step := s.plan().Steps[0]

	assert.Equal(t, []planner.Move{{Pod: "default/z-large-0", To: "n2"}, {Pod: "default/a-small-0", To: "n2"}, {Pod: "default/ebb-0", To: "n2"}}, step.Moves)
	assert.Equal(t, []string{"default/scrap-0"}, step.Expendable)
}

func TestTheNodeThatFreesMostForEachPodGoes(t *testing.T) {
	s := newScene(t)
	s.Node("cheap")
	s.Node("dear").Labels[cluster.PoolLabel] = "large"
	s.HeldNode("x").Labels[cluster.PoolLabel] = "large"
	s.HeldNode("y")
	s.Pod("fill-x", "4", "x")
	s.Pod("fill-y", "1", "y")
	s.App("one", "3", "cheap")
	s.App("two", "1500m", "dear", "dear")
	assert.Equal(t, []string{"cheap"}, s.removed(), "by size they cost the same")

	s.settings.Pools = []settings.Pool{{Name: "general", HourlyPrice: 1}, {Name: "large", HourlyPrice: 3}}
	assert.Equal(t, []string{"dear"}, s.removed())
	assert.Equal(t, planner.Savings{Cores: 4, MemoryGiB: 16, Percent: 37.5, HourlyPrice: 3, PricedNodes: 1}, s.plan().Summary.Freed)
}

func TestAFreeChoiceKeepsZonesEven(t *testing.T) {
	s := newScene(t)
	for name, zone := range map[string]string{"a1": "a", "a2": "a", "b1": "b", "b2": "b", "c1": "c", "c2": "c", "c3": "c"} {
		s.Node(name).Labels[corev1.LabelTopologyZone] = zone
	}
	s.backend = func(p *state.PoolFacts) { p.MinSize, p.MinimumLowerable = 3, false }

	assert.Equal(t, []string{"c1", "a1", "b1", "c2"}, s.removed())
}

func TestAnEmptiedNodeStaysASpreadDomain(t *testing.T) {
	s := newScene(t)
	s.Node("empty").Labels[corev1.LabelTopologyZone] = "c"
	s.Node("n1").Labels[corev1.LabelTopologyZone] = "b"
	s.HeldNode("n2").Labels[corev1.LabelTopologyZone] = "b"
	s.HeldNode("n3")
	web := s.App("web", "1", "n1", "n2", "n3")
	web.With(ct.Spread(web.Selector(), corev1.LabelTopologyZone))

	assert.Equal(t, []string{"empty"}, s.removed())
	assert.Equal(t, "needed [PlacementRule]", s.outcome("n1"))
}

func TestHowASingleReplicaMoves(t *testing.T) {
	inItsZone := func(solo ct.App) { solo.With(ct.Apart(solo.Selector(), corev1.LabelTopologyZone)) }
	for name, tc := range map[string]struct {
		arrange func(*scene, ct.App)
		want    planner.Move
	}{
		"replacement first": {func(*scene, ct.App) {}, planner.Move{ReplacementFirst: true}},
		"under a budget":    {func(s *scene, solo ct.App) { s.Budget(solo, 1) }, planner.Move{ReplacementFirst: true}},
		"switched off":      {func(s *scene, _ ct.App) { s.settings.NodeOptimization.ReplacementFirst = false }, planner.Move{Downtime: "replacementFirst is off"}},
		"not beside itself": {func(_ *scene, solo ct.App) { inItsZone(solo) }, planner.Move{Downtime: "it fits only once the pod is gone"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Node("n1")
			s.HeldNode("n2")
			tc.arrange(s, s.App("solo", "1", "n1"))
			if tc.want.Downtime != "" {
				assert.Equal(t, "held [Downtime]", s.outcome("n1"))
				assert.Contains(t, s.verdictOn("n1").Reasons[0].Message, tc.want.Downtime)
				assert.Equal(t, 1, s.plan().Summary.Fixes[0].Frees)
				s.settings.NodeOptimization.AllowDowntime = true
			}
			tc.want.Pod, tc.want.To = "default/solo-0", "n2"
			assert.Equal(t, []planner.Move{tc.want}, s.plan().Steps[0].Moves)
		})
	}
	t.Run("not beside itself, under a budget", func(t *testing.T) {
		s := newScene(t)
		s.Node("n1")
		s.HeldNode("n2")
		solo := s.App("solo", "1", "n1")
		inItsZone(solo)
		s.Budget(solo, 1)
		assert.Equal(t, "Pod default/solo-0 fits on no other node while it still runs, as its budget requires: 1 node would break its anti-affinity.",
			s.verdictOn("n1").Reasons[0].Message)
	})
}

func TestTheEvictorTakesOnlyWhatTheAutoscalerWouldRemove(t *testing.T) {
	arrange := func() *scene {
		s := newScene(t)
		s.settings.NodeOptimization.Enabled = false
		s.nodes("half", "light")
		s.HeldNode("n3")
		s.App("api", "1", "half", "half")
		s.App("web", "1", "light", "n3")
		return s
	}
	s := arrange()
	assert.Equal(t, []planner.Step{{Node: "light", Pool: "general", By: marks.Evictor, Moves: []planner.Move{{Pod: "default/web-0", To: "half"}}}}, s.plan().Steps)
	assert.Equal(t, "skipped [Paused]", s.outcome("half"))

	for name, pool := range map[string]settings.Pool{"at its minimum": {Name: "general", MinSize: 3}, "fixed": {Name: "general", Fixed: true}} {
		s = arrange()
		s.settings.Pools, s.settings.DeleteFixedPoolNodes = []settings.Pool{pool}, true
		assert.Empty(t, s.removed(), name)
		assert.Equal(t, "skipped [Paused]", s.outcome("light"), name)
	}
}

func TestAFailedFitNamesThePodAndTalliesTheRefusals(t *testing.T) {
	s := newScene(t)
	s.Node("n1")
	for _, name := range []string{"a1", "a2", "a3"} {
		s.HeldNode(name)
		s.Pod("fill-"+name, "3700m", name)
	}
	for _, name := range []string{"b1", "b2"} {
		s.HeldNode(name).Labels[corev1.LabelTopologyZone] = "b"
	}
	s.Node("c1").Spec.Unschedulable = true
	volume, _ := s.Volume("data", corev1.LabelTopologyZone, "a")
	volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	s.App("db", "500m", "n1", "n1").With(ct.Mounts("data"))

	assert.Equal(t, []verdict.Reason{{
		Code: verdict.NoRoom, Object: "Pod default/db-0", Workload: "Deployment default/db",
		Message: "Pod default/db-0 fits on no other node: 3 nodes lack 500m CPU, 2 are in the wrong zone for volume data, 1 is cordoned. Nor does default/db-1.",
		Fix:     "Nothing is wrong if the pods use what they request. If they do not, lower the requests: kubectl -n default edit deployment/db",
	}}, s.verdictOn("n1").Reasons)

	why, err := s.view().Why("n1")
	require.NoError(t, err)
	assert.Equal(t, s.verdictOn("n1"), why.NodeVerdict)
	assert.Equal(t, planner.FitsNowhere, why.Pods[1].Fate)
	assert.Equal(t, []string{"b1", "b2"}, why.Pods[1].Refusals[1].Nodes)
}

func TestEachRuleIsNamed(t *testing.T) {
	for want, arrange := range map[string]func(*scene, ct.App){
		"1 node has host port 8080 in use": func(_ *scene, web ct.App) { web.With(ct.HostPort(8080)) },
		"1 node has the taint team=data:NoSchedule": func(s *scene, _ ct.App) {
			s.Nodes[1].Spec.Taints = []corev1.Taint{marks.NextTaint, {Key: "team", Value: "data", Effect: "NoSchedule"}}
		},
		"1 node would break its spread over kubernetes.io/hostname":         func(_ *scene, web ct.App) { web.With(ct.Spread(web.Selector(), corev1.LabelHostname)) },
		"1 node does not match its node selector or affinity":               func(_ *scene, web ct.App) { web.With(ct.Selects(corev1.LabelHostname, "n1")) },
		`1 node is refused with "persistentvolumeclaim \"data\" not found"`: func(_ *scene, web ct.App) { web.With(ct.Mounts("data")) },
	} {
		s := newScene(t)
		s.Node("n1")
		s.HeldNode("n2")
		arrange(s, s.App("web", "1", "n1", "n2"))
		assert.Equal(t, "Pod default/web-0 fits on no other node: "+want+".", s.verdictOn("n1").Reasons[0].Message)
	}
}

func TestFixesAreRankedByWhatTheyReallyFree(t *testing.T) {
	s := newScene(t)
	s.nodes("a1", "a2", "b1", "b2", "b3", "c1")
	s.App("metrics-server", "100m", "a1", "a2").In("kube-system")
	// Its budget holds the most nodes, but its pods fit nowhere else.
	s.Budget(s.App("db", "3", "b1", "b2", "b3").With(ct.HostPort(5432)).With(ct.Selects("db", "yes")), 3)
	s.Pod("debug", "100m", "c1")

	// A large cluster gets its figures another way.
	for _, cordoned := range []int{0, 200} {
		for i := range cordoned {
			s.Node(fmt.Sprint("idle-", i)).Spec.Unschedulable = true
		}
		var got []string
		for _, fix := range s.plan().Summary.Fixes {
			got = append(got, fmt.Sprintf("%s: holds %d, frees %d", fix.Title, fix.Holds, fix.Frees))
		}
		assert.Equal(t, []string{
			"a budget for kube-system/metrics-server: holds 2, frees 2",
			"a controller for default/debug: holds 1, frees 1",
			"room in budget default/db: holds 3, frees 0",
		}, got, "beside %d cordoned nodes", cordoned)
	}
}

func TestWhyGivesEveryPodAFate(t *testing.T) {
	s, _, web := spareScene(t)
	web.Pods[1].Annotations["karpenter.sh/do-not-disrupt"] = "true"
	s.DaemonPod("100m", "n1")
	s.Pod("done", "1", "n1").Status.Phase = corev1.PodSucceeded

	why, err := s.view().Why("n1")

	require.NoError(t, err)
	assert.Equal(t, []planner.PodFate{
		{Move: planner.Move{Pod: "default/web-0", To: "n2"}, Fate: planner.Moves},
		{Move: planner.Move{Pod: "default/web-1", To: "n2"}, Fate: planner.Moves, Holds: []verdict.Code{verdict.PodMarker}},
		{Move: planner.Move{Pod: "default/agent-n1"}, Fate: planner.GoesWithNode},
		{Move: planner.Move{Pod: "default/done"}, Fate: planner.Finished},
	}, why.Pods)
	_, err = s.view().Why("n9")
	require.EqualError(t, err, `there is no node "n9"`)
}

package planner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestLightNodesEndAsOneAndEachPodMovesOnce(t *testing.T) {
	s := newFixture(t)
	s.nodes("n1", "n2", "n3")
	s.App("web", "600m", "n1", "n2", "n3")
	s.settings.Pools = []settings.Pool{{Name: "general", MinSize: 2}}

	assert.Equal(t, []ebbv1.Step{
		{Node: "n1", Pool: "general", By: ebbv1.NodeOptimization, Moves: []ebbv1.Move{{Pod: "default/web-0", To: "n3"}}},
		{Node: "n2", Pool: "general", By: ebbv1.NodeOptimization, Moves: []ebbv1.Move{{Pod: "default/web-1", To: "n3"}}, LowersMinimumTo: 1},
	}, s.plan().Steps)
	assert.Equal(t, "needed [PlacementRule LastNode]", s.outcome("n3"))
}

func TestLargePodsGoFirstThenEbbThenExpendables(t *testing.T) {
	s := newFixture(t)
	s.Node("n1")
	s.HeldNode("n2").Status.Allocatable["cpu"] = ct.CPU("16")["cpu"]
	s.App("ebb", "2", "n1", "n2").With(func(spec *corev1.PodSpec) { spec.Containers[0].Name = "ebb" })
	s.App("scrap", "3", "n1").With(ct.Priority(-100))
	s.App("a-small", "100m", "n1", "n2")
	s.App("z-large", "1", "n1", "n2")

	step := s.plan().Steps[0]

	assert.Equal(t, []ebbv1.Move{{Pod: "default/z-large-0", To: "n2"}, {Pod: "default/a-small-0", To: "n2"}, {Pod: "default/ebb-0", To: "n2"}}, step.Moves)
	assert.Equal(t, []string{"default/scrap-0"}, step.Expendable)
}

func TestTheNodeThatFreesMostForEachPodGoes(t *testing.T) {
	s := newFixture(t)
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
	assert.Equal(t, ebbv1.Savings{Cores: 4, MemoryGiB: 16, Percent: 37.5, HourlyPrice: 3, MonthlyPrice: 2190, PricedNodes: 1}, s.plan().Summary.Freed)
}

func TestAFreeChoiceKeepsZonesEven(t *testing.T) {
	s := newFixture(t)
	for name, zone := range map[string]string{"a1": "a", "a2": "a", "b1": "b", "b2": "b", "c1": "c", "c2": "c", "c3": "c"} {
		s.Node(name).Labels[corev1.LabelTopologyZone] = zone
	}
	s.backend = func(p *state.PoolFacts) { p.MinSize, p.MinimumLowerable = 3, false }

	assert.Equal(t, []string{"c1", "a1", "b1", "c2"}, s.removed())
}

func TestAnEmptiedNodeStaysASpreadDomain(t *testing.T) {
	s := newFixture(t)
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
		arrange func(*fixture, ct.App)
		want    ebbv1.Move
	}{
		"replacement first": {func(*fixture, ct.App) {}, ebbv1.Move{ReplacementFirst: true}},
		"under a budget":    {func(s *fixture, solo ct.App) { s.PDB(solo, 1) }, ebbv1.Move{ReplacementFirst: true}},
		"switched off":      {func(s *fixture, _ ct.App) { s.settings.NodeOptimization.ReplacementFirst = false }, ebbv1.Move{Downtime: "replacementFirst is off"}},
		"not beside itself": {func(_ *fixture, solo ct.App) { inItsZone(solo) }, ebbv1.Move{Downtime: "it fits only once the pod is gone"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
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
			assert.Equal(t, []ebbv1.Move{tc.want}, s.plan().Steps[0].Moves)
		})
	}
	t.Run("not beside itself, under a budget", func(t *testing.T) {
		s := newFixture(t)
		s.Node("n1")
		s.HeldNode("n2")
		solo := s.App("solo", "1", "n1")
		inItsZone(solo)
		s.PDB(solo, 1)
		assert.Equal(t, "Pod default/solo-0 fits on no other node while it still runs, as its budget requires: 1 node would break its anti-affinity.",
			s.verdictOn("n1").Reasons[0].Message)
	})
}

func TestTheEvictorTakesOnlyWhatTheAutoscalerWouldRemove(t *testing.T) {
	arrange := func() *fixture {
		s := newFixture(t)
		s.settings.NodeOptimization.Enabled = false
		s.nodes("half", "light")
		s.HeldNode("n3")
		s.App("api", "1", "half", "half")
		s.App("web", "1", "light", "n3")
		return s
	}
	s := arrange()
	assert.Equal(t, []ebbv1.Step{{Node: "light", Pool: "general", By: ebbv1.Evictor, Moves: []ebbv1.Move{{Pod: "default/web-0", To: "half"}}}}, s.plan().Steps)
	assert.Equal(t, "skipped [Paused]", s.outcome("half"))

	for name, pool := range map[string]settings.Pool{"at its minimum": {Name: "general", MinSize: 3}, "fixed": {Name: "general", Fixed: true}} {
		s = arrange()
		s.settings.Pools, s.settings.DeleteFixedPoolNodes = []settings.Pool{pool}, true
		assert.Empty(t, s.removed(), name)
		assert.Equal(t, "skipped [Paused]", s.outcome("light"), name)
	}
}

func TestAFailedFitNamesThePodAndTalliesTheRefusals(t *testing.T) {
	s := newFixture(t)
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

	assert.Equal(t, []ebbv1.Reason{{
		Code: ebbv1.NoRoom, Object: ebbv1.Object{Kind: "Pod", Namespace: "default", Name: "db-0"}, Workload: ebbv1.Object{Kind: "Deployment", Namespace: "default", Name: "db"},
		Message: "Pod default/db-0 fits on no other node: 3 nodes lack 500m CPU, 2 are in the wrong zone for volume data, 1 is cordoned. Nor does default/db-1.",
		Fix: ebbv1.Fix{
			Advice:  "Nothing is wrong if the pods use what they request. If they do not, lower the requests",
			Command: "kubectl -n default edit deployment/db",
		},
	}}, s.verdictOn("n1").Reasons)

	why, err := explain.Why(s.view(), "n1")
	require.NoError(t, err)
	assert.Equal(t, s.verdictOn("n1"), why.NodeVerdict)
	assert.Equal(t, ebbv1.FateFitsNowhere, why.Pods[1].Fate)
	assert.Equal(t, []string{"b1", "b2"}, why.Pods[1].Refusals[1].Nodes)
}

func TestEachRuleIsNamed(t *testing.T) {
	for want, arrange := range map[string]func(*fixture, ct.App){
		"1 node has host port 8080 in use": func(_ *fixture, web ct.App) { web.With(ct.HostPort(8080)) },
		"1 node has the taint team=data:NoSchedule": func(s *fixture, _ ct.App) {
			s.Nodes[1].Spec.Taints = []corev1.Taint{marks.NextTaint, {Key: "team", Value: "data", Effect: "NoSchedule"}}
		},
		"1 node would break its spread over kubernetes.io/hostname":         func(_ *fixture, web ct.App) { web.With(ct.Spread(web.Selector(), corev1.LabelHostname)) },
		"1 node does not match its node selector or affinity":               func(_ *fixture, web ct.App) { web.With(ct.Selects(corev1.LabelHostname, "n1")) },
		`1 node is refused with "persistentvolumeclaim \"data\" not found"`: func(_ *fixture, web ct.App) { web.With(ct.Mounts("data")) },
	} {
		s := newFixture(t)
		s.Node("n1")
		s.HeldNode("n2")
		arrange(s, s.App("web", "1", "n1", "n2"))
		assert.Equal(t, "Pod default/web-0 fits on no other node: "+want+".", s.verdictOn("n1").Reasons[0].Message)
	}
}

func TestFixesAreRankedByWhatTheyReallyFree(t *testing.T) {
	s := newFixture(t)
	s.nodes("a1", "a2", "b1", "b2", "b3", "c1")
	s.App("metrics-server", "100m", "a1", "a2").In("kube-system")
	// Its budget holds the most nodes, but its pods fit nowhere else.
	s.PDB(s.App("db", "3", "b1", "b2", "b3").With(ct.HostPort(5432)).With(ct.Selects("db", "yes")), 3)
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
	s, _, web := spareFixture(t)
	web.Pods[1].Annotations["karpenter.sh/do-not-disrupt"] = "true"
	s.DaemonPod("100m", "n1")
	s.Pod("done", "1", "n1").Status.Phase = corev1.PodSucceeded

	why, err := explain.Why(s.view(), "n1")

	require.NoError(t, err)
	assert.Equal(t, []ebbv1.PodFate{
		{Move: ebbv1.Move{Pod: "default/web-0", To: "n2"}, Fate: ebbv1.FateMoves},
		{Move: ebbv1.Move{Pod: "default/web-1", To: "n2"}, Fate: ebbv1.FateMoves, Holds: []ebbv1.Code{ebbv1.PodMarker}},
		{Move: ebbv1.Move{Pod: "default/agent-n1"}, Fate: ebbv1.FateGoesWithNode},
		{Move: ebbv1.Move{Pod: "default/done"}, Fate: ebbv1.FateFinished},
	}, why.Pods)
	_, err = explain.Why(s.view(), "n9")
	require.EqualError(t, err, `there is no node "n9"`)
}

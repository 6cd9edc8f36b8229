package planner_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func (s *fixture) launched() (kinds []string) {
	s.t.Helper()
	for _, step := range s.plan().Steps {
		for _, machine := range step.Launch {
			kinds = append(kinds, machine.Kind())
		}
	}
	return kinds
}

// An r6i.xlarge costs 0.252, an m6i.xlarge 0.192 and a c6i.xlarge 0.17. The pool keeps one of its three nodes.
func TestWhatANodePoolLaunches(t *testing.T) {
	t.Parallel()
	twice := func(kind string) []string { return slices.Repeat([]string{kind + " in pool general"}, 2) }
	everyApp := func(edit func(*corev1.PodSpec)) func(*fixture, *cluster.NodePool, []ct.App) {
		return func(_ *fixture, _ *cluster.NodePool, apps []ct.App) {
			for _, app := range apps {
				app.With(edit)
			}
		}
	}
	for name, c := range map[string]struct {
		arrange func(*fixture, *cluster.NodePool, []ct.App)
		want    []string
	}{
		"the cheapest that fits": {func(*fixture, *cluster.NodePool, []ct.App) {}, twice("c6i.xlarge")},
		"by default":             {func(s *fixture, _ *cluster.NodePool, _ []ct.App) { s.settings = settings.Default() }, nil},
		"without steering":       {func(s *fixture, _ *cluster.NodePool, _ []ct.App) { s.settings.Steering = false }, nil},
		"too small a saving":     {func(s *fixture, _ *cluster.NodePool, _ []ct.App) { s.settings.Replacement.MinSaving = 0.35 }, nil},
		"Karpenter consolidates": {func(_ *fixture, p *cluster.NodePool, _ []ct.App) {
			p.Spec.Disruption.ConsolidationPolicy = "WhenEmptyOrUnderutilized"
		}, nil},
		"a budget of none": {func(_ *fixture, p *cluster.NodePool, _ []ct.App) {
			p.Spec.Disruption.Budgets = []cluster.NodePoolBudget{{Nodes: "0", Schedule: "0 9 * * *", Duration: metav1.Duration{Duration: 8 * time.Hour}}}
		}, nil},
		"a budget for other hours": {func(_ *fixture, p *cluster.NodePool, _ []ct.App) {
			p.Spec.Disruption.Budgets = []cluster.NodePoolBudget{{Nodes: "0", Schedule: "0 9 * * *", Duration: metav1.Duration{Duration: time.Hour}}}
		}, twice("c6i.xlarge")},
		"a limit": {func(_ *fixture, p *cluster.NodePool, _ []ct.App) { p.Spec.Limits = ct.CPU("16") }, twice("c6i.xlarge")[:1]},
		"a requirement": {func(_ *fixture, p *cluster.NodePool, _ []ct.App) {
			p.Spec.Template.Spec.Requirements[0].Values = []string{"m6i.xlarge", "r6i.xlarge"}
		}, twice("m6i.xlarge")},
		"a type that has failed": {func(s *fixture, _ *cluster.NodePool, _ []ct.App) {
			s.state.BarLaunches(ebbv1.Machine{Pool: "general", Type: "c6i.xlarge"}, "no capacity", time.Hour, ct.Now)
		}, twice("m6i.xlarge")},
		"a DaemonSet takes the memory": {func(s *fixture, _ *cluster.NodePool, _ []ct.App) {
			set := &appsv1.DaemonSet{ObjectMeta: ct.Meta("default", "agent")}
			set.Spec.Template.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceMemory: *s.Pods[0].Spec.Containers[0].Resources.Requests.Memory()},
			}}}
			s.DaemonSets = append(s.DaemonSets, set)
		}, twice("m6i.xlarge")},
		"spot where it is allowed": {func(s *fixture, _ *cluster.NodePool, _ []ct.App) {
			s.settings.Pools = []settings.Pool{{Name: "general", AllowSpot: true}}
		}, twice("spot c6i.xlarge")},
		"one price for every type": {func(s *fixture, _ *cluster.NodePool, _ []ct.App) {
			s.settings.Pools = []settings.Pool{{Name: "general", HourlyPrice: 1}}
		}, nil},
		"an unready node uses up the budget": {func(s *fixture, _ *cluster.NodePool, _ []ct.App) { s.Nodes[0].Status.Conditions = nil }, nil},
		"pods select their type":             {everyApp(ct.Selects(corev1.LabelInstanceTypeStable, "r6i.xlarge")), nil},
		"pods are held":                      {everyApp(ct.EmptyDir("data", "/data")), nil},
		"Ebb has launched them": {func(s *fixture, _ *cluster.NodePool, _ []ct.App) {
			for _, node := range s.Nodes {
				s.state.NoteLaunched(node.Name, ct.Now.Add(-time.Hour))
			}
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t)
			s.settings.Replacement.Enabled, s.settings.NodeOptimization.RolloutRoom = true, false
			apps := s.Misshapen(3)
			c.arrange(s, s.NodePool("r6i.xlarge", "m6i.xlarge", "c6i.xlarge", "c6g.xlarge", "c6i.large"), apps)
			assert.Equal(t, c.want, s.launched())
			assert.Len(t, s.removed(), len(c.want))
		})
	}
}

func TestAPlanWithReplacementsSavesMoreAndMovesEachPodOnce(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.Builder, s.settings.Replacement.Enabled = ct.Large(ct.Uniform, 30, 1), true
	for _, node := range s.Nodes {
		node.Labels[corev1.LabelInstanceTypeStable] = "dear"
	}
	room := s.Nodes[0].Status.Allocatable
	cpu, memory := settings.Millicores(room.Cpu().MilliValue()), settings.Bytes(room.Memory().Value())
	s.settings.Prices.MachineTypes = []settings.MachineType{{Name: "dear", CPU: cpu, Memory: memory, HourlyPrice: 1}, {Name: "cheap", CPU: cpu, Memory: memory, HourlyPrice: 0.5}}
	pool := s.NodePool("dear")
	removal := s.plan()
	pool.Spec.Template.Spec.Requirements[0].Values = []string{"dear", "cheap"}

	plan := s.plan()

	require.Zero(t, removal.Summary.Launch)
	assert.Greater(t, plan.Summary.Freed.Percent, removal.Summary.Freed.Percent+20)
	assert.InDelta(t, float64(len(plan.Steps))-0.5*float64(plan.Summary.Launch), plan.Summary.Freed.HourlyPrice, 1e-6)
	requireSingleMoves(t, plan.Steps)
}

func TestAReplacementKeepsTheNodesThatItCountsOn(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.settings.Replacement.Enabled = true
	s.Node("old")
	for _, name := range []string{"earlier", "planned", "other"} {
		s.Node(name).Labels[cluster.PoolLabel] = "cheap"
	}
	s.state.NoteLaunched("earlier", ct.Now)
	s.state.Replacement = &state.Replacement{
		Phase: ebbv1.Launching, Planned: map[string]string{"default/web-0": "planned"},
		Remove: []state.ReplacedNode{{Name: "old", PricedNode: state.PricedNode{Pool: "general"}}},
	}
	assert.Equal(t, []string{"other"}, s.removed())
}

func TestARolloutThatFitsOnlyOnTheNewMachineDoesNotKeepItEmpty(t *testing.T) {
	t.Parallel()
	for phase, want := range map[ebbv1.ReplacementPhase]string{ebbv1.Filling: "n0", ebbv1.Withdrawing: "new"} {
		s := newFixture(t)
		s.settings.Replacement.Enabled = true
		s.Misshapen(6)
		s.Node("new").Labels = maps.Clone(s.Nodes[0].Labels)
		s.state.Replacement = &state.Replacement{
			Phase: phase, Launches: []state.Launch{{Node: "new"}},
			Remove: []state.ReplacedNode{{Name: "n0", PricedNode: state.PricedNode{Pool: "general"}}},
		}
		s.state.NoteLaunched("new", ct.Now)
		assert.Equal(t, []string{want}, s.removed(), phase)
	}
}

func TestAWithdrawalEmptiesOnlyAPoolThatMayBeEmpty(t *testing.T) {
	t.Parallel()
	for minimum, want := range []string{"remove []", "needed [LastNode]"} {
		s := newFixture(t)
		s.HeldNode("old").Labels[cluster.PoolLabel] = "dear"
		s.Node("new")
		s.backend = func(p *state.PoolFacts) { p.MinSize, p.MinimumLowerable = minimum, true }
		s.state.Replacement = &state.Replacement{
			Phase: ebbv1.Withdrawing, Launches: []state.Launch{{Node: "new"}},
			Remove: []state.ReplacedNode{{Name: "old", PricedNode: state.PricedNode{Pool: "dear"}}},
		}
		s.state.NoteLaunched("new", ct.Now)
		assert.Equal(t, want, s.outcome("new"), "with a minimum of %d", minimum)
	}
}

func TestRolloutRoomIsNotWeighedAgainOnceTheMachinesRun(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.settings.Replacement.Enabled = true
	s.Misshapen(5)
	s.Node("old") // It has the only room for a rollout.
	s.Node("new").Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("1")
	s.state.NoteLaunched("new", ct.Now)
	require.NotContains(t, s.removed(), "old")

	s.state.Replacement = &state.Replacement{
		Phase: ebbv1.Filling, Launches: []state.Launch{{Node: "new"}},
		Remove: []state.ReplacedNode{{Name: "old", PricedNode: state.PricedNode{Pool: "general"}}},
	}

	assert.Equal(t, []string{"old"}, s.removed())
}

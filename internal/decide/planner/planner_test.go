package planner_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/texttest"
)

// fixture is a cluster with the settings, state and back end that go with it.
type fixture struct {
	*ct.Builder
	t        *testing.T
	settings *settings.Settings
	state    *state.State
	// backend adjusts the facts of pool "general".
	backend func(*state.PoolFacts)
}

// eachWay runs a test with steering and without.
func eachWay(t *testing.T, test func(t *testing.T, steering bool)) {
	t.Parallel()
	for _, steering := range []bool{true, false} {
		t.Run(fmt.Sprint("steering ", steering), func(t *testing.T) {
			t.Parallel()
			test(t, steering)
		})
	}
}

func newFixture(t *testing.T) *fixture {
	return &fixture{Builder: &ct.Builder{}, t: t, settings: settings.Default(), state: &state.State{}, backend: func(*state.PoolFacts) {}}
}

// spareFixture has n1, whose two web pods fit on the held n2.
func spareFixture(t *testing.T) (*fixture, *corev1.Node, ct.App) {
	s := newFixture(t)
	n1 := s.Node("n1")
	s.HeldNode("n2")
	return s, n1, s.App("web", "1", "n1", "n1")
}

func (s *fixture) nodes(names ...string) {
	for _, name := range names {
		s.Node(name)
	}
}

func (s *fixture) view() *decide.View {
	s.t.Helper()
	input, err := decide.InputFrom(s.Cluster(), cluster.DefaultNamespace, s.settings, ct.Now)
	require.NoError(s.t, err)
	input.State = s.state
	for i := range input.PoolFacts {
		if input.PoolFacts[i].Name == "general" {
			s.backend(&input.PoolFacts[i])
		}
	}
	return decide.NewView(input)
}

func restOf(v *decide.View, n *decide.Node) ([]decide.Move, []ebbv1.Reason, error) {
	drains, err := placement.PlanDrains(v)
	if err != nil {
		return nil, nil, err
	}
	return drains.Rest(n).Moves, drains.Rest(n).Stuck, nil
}

// stepsOf plans without explaining.
func stepsOf(v *decide.View) ([]ebbv1.Step, error) {
	plan, err := planner.Plan(v, planner.Options{})
	if err != nil {
		return nil, err
	}
	return explain.Steps(v, plan.Actions), nil
}

func (s *fixture) plan() *ebbv1.Plan {
	s.t.Helper()
	plan, err := explain.Plan(s.view())
	require.NoError(s.t, err)
	return plan
}

func (s *fixture) verdictOn(node string) ebbv1.NodeVerdict {
	s.t.Helper()
	for _, n := range s.plan().Nodes {
		if n.Name == node {
			return n
		}
	}
	require.FailNow(s.t, "the plan leaves a node out", node)
	return ebbv1.NodeVerdict{}
}

// outcome reads like "needed [NoRoom LastNode]".
func (s *fixture) outcome(node string) string {
	s.t.Helper()
	n := s.verdictOn(node)
	var codes []ebbv1.Code
	for _, reason := range n.Reasons {
		codes = append(codes, reason.Code)
		assert.NotEmpty(s.t, reason.Object)
		texttest.AssertFix(s.t, reason.Fix)
	}
	return fmt.Sprint(n.Shown(), " ", codes)
}

func (s *fixture) removed() []string {
	s.t.Helper()
	names := []string{}
	for _, step := range s.plan().Steps {
		names = append(names, step.Node)
	}
	return names
}

// claim takes a node as far as a step, with the taint that the node controller adds.
func claim(node *corev1.Node, step ebbv1.DrainStep, at time.Time) {
	marks.Claim{Namespace: cluster.DefaultNamespace, By: ebbv1.NodeOptimization, Pool: node.Labels[cluster.PoolLabel]}.Take(node, at)
	marks.SetTaint(node, marks.CordonTaint, true)
	for _, next := range []ebbv1.DrainStep{ebbv1.Waiting, ebbv1.HandingOver, ebbv1.HandedOver} {
		if current, _ := marks.ClaimOf(node); current.Step != step {
			current.Enter(node, next, at)
		}
	}
}

func TestVerdicts(t *testing.T) {
	type arrange func(s *fixture, n1 *corev1.Node, web ct.App)
	minimum := func(size int, lowerable bool) func(*state.PoolFacts) {
		return func(p *state.PoolFacts) { p.MinSize, p.MinimumLowerable = size, lowerable }
	}
	for want, cases := range map[string]map[string]arrange{
		"remove []": {
			"its pods fit":                func(*fixture, *corev1.Node, ct.App) {},
			"dry run":                     func(s *fixture, _ *corev1.Node, _ ct.App) { s.settings.DryRun = true },
			"a minimum that can give way": func(s *fixture, _ *corev1.Node, _ ct.App) { s.backend = minimum(2, true) },
			"a back-off that has run out": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.state.BackOffs = map[string]state.BackOff{"n1": {Until: ct.Now}}
			},
			"a pending pod fits nowhere":   func(s *fixture, _ *corev1.Node, _ ct.App) { s.Pod("huge", "9", "") },
			"a pending pod is expendable":  func(s *fixture, _ *corev1.Node, _ ct.App) { s.App("scrap", "4", "").With(ct.Priority(-11)) },
			"a terminating pod is too big": func(s *fixture, _ *corev1.Node, _ ct.App) { s.Pod("old", "3", "n1").DeletionTimestamp = &metav1.Time{} },
			"from spot to on-demand":       func(_ *fixture, n1 *corev1.Node, _ ct.App) { n1.Labels["cloud.google.com/gke-spot"] = "true" },
			"a fixed pool, with leave": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.settings.Pools, s.settings.DeleteFixedPoolNodes = []settings.Pool{{Name: "general", Fixed: true}}, true
			},
			"a pod follows one that it must be near": func(s *fixture, _ *corev1.Node, web ct.App) {
				s.App("big", "2", "n1").With(ct.Near(web.Selector(), corev1.LabelHostname))
			},
		},
		"skipped [NotInPool]":             {"no label": func(_ *fixture, n1 *corev1.Node, _ ct.App) { delete(n1.Labels, cluster.PoolLabel) }},
		"skipped [ControlPlane]":          {"its role": func(_ *fixture, n1 *corev1.Node, _ ct.App) { n1.Labels["node-role.kubernetes.io/control-plane"] = "" }},
		"skipped [ManagedByKarpenter]":    {"on AKS": func(_ *fixture, n1 *corev1.Node, _ ct.App) { n1.Labels["karpenter.azure.com/aksnodeclass"] = "x" }},
		"skipped [TooYoung]":              {"9 minutes": func(_ *fixture, n1 *corev1.Node, _ ct.App) { n1.CreationTimestamp.Time = ct.Now.Add(-9 * time.Minute) }},
		"leaving [InProgress InProgress]": {"claimed": func(_ *fixture, n1 *corev1.Node, _ ct.App) { claim(n1, ebbv1.Draining, ct.Now) }},
		"skipped [NotReady]": {"still tainted": func(_ *fixture, n1 *corev1.Node, _ ct.App) {
			n1.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}}
		}},
		"skipped [Cordoned NotReady]": {"both": func(_ *fixture, n1 *corev1.Node, _ ct.App) { n1.Spec.Unschedulable, n1.Status.Conditions = true, nil }},
		"skipped [PoolDisabled]": {
			"by command": func(s *fixture, _ *corev1.Node, _ ct.App) { s.state.SwitchPool("general", false) },
			"all or nothing": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.backend = func(p *state.PoolFacts) { p.AllOrNothing = true }
			},
		},
		"skipped [Cooldown]": {
			"a new node": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.Node("n3").CreationTimestamp.Time = ct.Now.Add(-time.Minute)
			},
			"one is coming": func(s *fixture, _ *corev1.Node, _ ct.App) { s.backend = func(p *state.PoolFacts) { p.Growing = true } },
		},
		"skipped [BackingOff]": {"a failed drain": func(s *fixture, _ *corev1.Node, _ ct.App) {
			s.state.BackOffFrom("n1", state.BackOff{}, time.Minute, ct.Now)
		}},
		"skipped [Paused]": {
			"by command": func(s *fixture, _ *corev1.Node, _ ct.App) { s.state.Paused = &ebbv1.Pause{} },
			"the breaker": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.state.EditPool("general", func(p *state.Pool) { p.Paused = &ebbv1.Pause{} })
			},
			"an unreadable pool": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.backend = func(p *state.PoolFacts) { p.Unreadable = true }
			},
			"a window": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.settings = parse(t, `nodeOptimization: {allowDuring: [{days: [Sun]}]}`)
			},
			"both off": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.settings = parse(t, `{nodeOptimization: {enabled: false}, evictor: {enabled: false}}`)
			},
		},
		"held [NoController]": {"a pause hides no hold": func(s *fixture, _ *corev1.Node, _ ct.App) { s.state.Paused = &ebbv1.Pause{}; s.Pod("bare", "1", "n1") }},
		"needed [NoRoom]": {
			"a pause hides no need":        func(s *fixture, _ *corev1.Node, _ ct.App) { s.state.Paused = &ebbv1.Pause{}; s.Pod("full", "3", "n2") },
			"a pending pod needs the room": func(s *fixture, _ *corev1.Node, _ ct.App) { s.Pod("next", "3", "") },
			"an expendable pod's is taken": func(s *fixture, _ *corev1.Node, _ ct.App) { s.App("scrap", "3", "n2").With(ct.Priority(-11)) },
			"a drain under way needs it": func(s *fixture, _ *corev1.Node, _ ct.App) {
				claim(s.Node("n0"), ebbv1.Draining, ct.Now)
				s.App("api", "3", "n0")
			},
			"it is promised to a nominee": func(s *fixture, _ *corev1.Node, _ ct.App) { s.Pod("next", "3", "").Status.NominatedNodeName = "n1" },
			"or to a DaemonSet's pod":     func(s *fixture, _ *corev1.Node, _ ct.App) { s.DaemonPod("3", "").Status.NominatedNodeName = "n2" },
			"pod slots": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.Nodes[1].Status.Allocatable["pods"] = resource.MustParse("1")
			},
			"a device that only it has":     func(s *fixture, _ *corev1.Node, web ct.App) { s.Device("n1"); s.ClaimDevice(web.Pods[0]) },
			"an upgraded pool has the room": func(s *fixture, _ *corev1.Node, _ ct.App) { s.Pod("full", "4", "n2"); upgraded(s.Node("n3")) },
		},
		"needed [PlacementRule]": {
			"only spot has room": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.Nodes[1].Labels["eks.amazonaws.com/capacityType"] = "SPOT"
			},
			"its template names it": func(_ *fixture, _ *corev1.Node, web ct.App) { web.ReplicaSet.Spec.Template.Spec.NodeName = "n1" },
			"its volume is unknown": func(_ *fixture, _ *corev1.Node, web ct.App) { web.With(ct.Mounts("data")) },
			"a preference, required": func(s *fixture, _ *corev1.Node, web ct.App) {
				web.With(ct.PrefersApart(web.Selector(), corev1.LabelHostname))
				s.settings.NodeOptimization.RespectPreferredAntiAffinity = true
			},
		},
		"needed [Headroom]": {"at the cutoff": func(s *fixture, _ *corev1.Node, _ ct.App) { s.App("pause", "3", "n2").With(ct.Priority(-10)) }},
		"needed [PoolMinimum]": {
			"the upstream's own": func(s *fixture, _ *corev1.Node, _ ct.App) { s.backend = minimum(2, false) },
			"unready nodes do not count": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.backend, s.Node("n3").Status.Conditions = minimum(2, false), nil
			},
			"someone put it back": func(s *fixture, _ *corev1.Node, _ ct.App) {
				s.backend = minimum(2, true)
				s.state.EditPool("general", func(p *state.Pool) { p.LoweringBarred = &state.BackOff{Until: ct.Now.Add(time.Hour)} })
			},
		},
		"needed [NoDeletePermission]":     {"fixed size": func(s *fixture, _ *corev1.Node, _ ct.App) { s.backend = func(p *state.PoolFacts) { p.Fixed = true } }},
		"needed [PlacementRule LastNode]": {"the other is leaving": func(s *fixture, _ *corev1.Node, _ ct.App) { claim(s.Nodes[1], ebbv1.Waiting, ct.Now) }},
	} {
		for name, arrange := range cases {
			t.Run(want+"/"+name, func(t *testing.T) {
				s, n1, web := spareFixture(t)
				arrange(s, n1, web)
				assert.Equal(t, want, s.outcome("n1"))
			})
		}
	}
}

func parse(t *testing.T, file string) *settings.Settings {
	t.Helper()
	parsed, err := settings.Parse("test", []byte(file))
	require.NoError(t, err)
	return parsed
}

// upgraded moves a node to a pool of its own that is being upgraded.
func upgraded(node *corev1.Node) {
	node.Labels[cluster.PoolLabel] = "old"
	node.Annotations["kubernetes.azure.com/azure-cluster-autoscaler-scale-down-disabled-reason"] = "upgrade"
}

func TestAnUpgradeStopsItsOwnPoolOnly(t *testing.T) {
	taint := func(key, value string) func(*corev1.Node) {
		return func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: key, Value: value, Effect: "PreferNoSchedule"}}
		}
	}
	newer := func(n *corev1.Node) { n.Status.NodeInfo.KubeletVersion = "v1.37.0" }
	for name, tc := range map[string]struct {
		mark      func(*corev1.Node)
		upgrading bool
	}{
		"AKS":                     {upgraded, true},
		"AKS quarantine":          {func(n *corev1.Node) { n.Labels["kubernetes.azure.com/upgrade-status"] = "Quarantined" }, true},
		"EKS":                     {func(n *corev1.Node) { n.Spec.Unschedulable, n.Labels[corev1.LabelNodeExcludeBalancers] = true, "true" }, true},
		"older EKS":               {taint("eks.amazonaws.com/nodegroup", "unschedulable"), true},
		"Cluster API":             {taint("node.cluster.x-k8s.io/outdated-revision", ""), true},
		"kured":                   {func(n *corev1.Node) { n.Annotations["weave.works/kured-reboot-in-progress"] = "now" }, true},
		"mixed and cordoned":      {func(n *corev1.Node) { newer(n); n.Spec.Unschedulable = true }, true},
		"only mixed":              {newer, false},
		"only cordoned":           {func(n *corev1.Node) { n.Spec.Unschedulable = true }, false},
		"Ebb's cordon and label":  {func(n *corev1.Node) { newer(n); claim(n, ebbv1.HandedOver, ct.Now) }, false},
		"the autoscaler's cordon": {func(n *corev1.Node) { newer(n); n.Spec.Unschedulable = true; taint(marks.ToBeDeleted, "1")(n) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, _ := spareFixture(t)
			for _, node := range []*corev1.Node{s.Node("o1"), s.HeldNode("o2"), s.Node("o3")} {
				node.Labels[cluster.PoolLabel], node.Status.NodeInfo.KubeletVersion = "old", "v1.36.0"
			}
			tc.mark(s.Nodes[4])
			s.state.EditPool("old", func(p *state.Pool) { p.Lowering = &state.Lowering{BackendOriginal: 3, Reported: 3, Floor: 2} })

			assert.Equal(t, map[bool]string{true: "skipped [Upgrading]", false: "remove []"}[tc.upgrading], s.outcome("o1"))
			assert.Equal(t, "remove []", s.outcome("n1"))
		})
	}
}

func TestADumpWithoutPoolLabelsIsOnePool(t *testing.T) {
	s, n1, _ := spareFixture(t)
	delete(n1.Labels, cluster.PoolLabel)
	delete(s.Nodes[1].Labels, cluster.PoolLabel)
	assert.Equal(t, ebbv1.NodeVerdict{Name: "n1", Pool: "default", Verdict: ebbv1.Remove}, s.verdictOn("n1"))
}

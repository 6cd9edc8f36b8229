package planner_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// thinFixture has six nodes, whose pods fit on two.
func thinFixture(t *testing.T) *fixture {
	s, names := newFixture(t), []string{"n1", "n2", "n3", "n4", "n5", "n6"}
	s.nodes(names...)
	s.App("web", "900m", names...)
	return s
}

func TestTheForecastStaysAtItsTargetDuringDrains(t *testing.T) {
	s := &sidecar{t: t, cluster: thinFixture(t).Cluster(), steered: true}
	summary := func() ebbv1.Summary {
		plan, err := explain.Plan(s.view())
		require.NoError(t, err)
		return plan.Summary
	}
	target := summary().Forecast
	require.Equal(t, 2, target.Nodes)
	var leaving []string
	check := func(when string) {
		now := summary()
		assert.Equal(t, target.Nodes, now.Forecast.Nodes, when)
		assert.InDelta(t, target.HourlyPrice, now.Forecast.HourlyPrice, 1e-3, when)
		assert.Equal(t, len(leaving), now.Leaving, when)
		assert.Zero(t, now.Skipped-now.Leaving, when)
	}

	for steps := s.steps(); len(steps) > 0; steps = s.steps() {
		node := steps[0].Node
		leaving = append(leaving, node)
		s.claim(steps[0])
		check("claimed " + node)
		s.drain(node)
		check("emptied " + node)
	}
	require.Len(t, leaving, 4)
	for _, node := range slices.Clone(leaving) {
		s.delete(node)
		leaving = leaving[1:]
		check("deleted " + node)
	}
}

func TestTheForecastLooksPastTheHoldsThatADrainCauses(t *testing.T) {
	spend := func(pdb *policyv1.PodDisruptionBudget) {
		pdb.Status.CurrentHealthy, pdb.Status.DisruptionsAllowed = 1, 0
	}
	for name, tc := range map[string]struct {
		isEbbs bool
		pdb    func(*policyv1.PodDisruptionBudget)
		want   string
	}{
		"its last Ready pod":            {true, nil, "remove []"},
		"a spent budget":                {true, spend, "remove []"},
		"a budget that never yields":    {true, func(pdb *policyv1.PodDisruptionBudget) { pdb.Status.DisruptionsAllowed = 0 }, "held [DisruptionBudget Downtime]"},
		"a budget that others have hit": {false, spend, "held [DisruptionBudget Downtime]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			n1 := s.Node("n1")
			s.Node("n2")
			s.HeldNode("n3")
			web := s.App("web", "1", "n2", "n3")
			if tc.pdb != nil {
				tc.pdb(s.PDB(web, 1))
			}
			replacement := web.Pods[1]
			replacement.CreationTimestamp = metav1.NewTime(ct.Now)
			replacement.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
			running := marks.Claim{Namespace: cluster.DefaultNamespace, By: ebbv1.NodeOptimization, Pool: "general"}
			if owner, _ := cluster.ControllerOf(replacement); tc.isEbbs {
				running.Disrupted = []marks.Disrupted{{Owner: owner, Ready: 2}}
			}
			running.Take(n1, ct.Now)

			assert.Equal(t, tc.want, s.outcome("n2"))
			for _, step := range s.plan().Steps {
				assert.Empty(t, step.Moves[0].Downtime)
			}
			steps, err := stepsOf(s.view())
			require.NoError(t, err)
			assert.Empty(t, steps, "the sidecar waits")
		})
	}
}

func TestANodeThatIsAboutToBePutBackIsNotLeaving(t *testing.T) {
	s, n1, _ := spareFixture(t)
	claim(n1, ebbv1.Draining, ct.Now)
	require.Equal(t, 1, s.plan().Summary.Forecast.Nodes)

	s.settings.DryRun = true

	assert.Equal(t, "skipped [InProgress]", s.outcome("n1"))
	assert.Equal(t, 2, s.plan().Summary.Forecast.Nodes)
}

func TestTheForecastCountsOnMachinesThatAreStarting(t *testing.T) {
	s := newFixture(t)
	s.nodes("n1", "n2")
	s.HeldNode("n3")
	s.App("web", "3", "n1", "n2", "n3")
	s.settings = parse(t, `pools: [{name: general, hourlyPrice: 1}]`)
	s.state.Replacement = &state.Replacement{
		Phase: ebbv1.Launching, Since: ct.Now,
		Launches: []state.Launch{{Machine: ebbv1.Machine{Name: "new:1", Pool: "large", HourlyPrice: 1.5}}},
		Remove:   []state.ReplacedNode{{Name: "n1"}, {Name: "n2"}},
	}

	summary := s.plan().Summary

	assert.Equal(t, "leaving [InProgress]", s.outcome("n1"))
	assert.Equal(t, 2, summary.Forecast.Nodes)
	assert.InDelta(t, 2.5, summary.Forecast.HourlyPrice, 1e-9)
}

func TestAStopSaysWhatWillGoAndWhen(t *testing.T) {
	closeWindow := func(s *fixture) {
		s.settings.NodeOptimization.AllowDuring = parse(t, `nodeOptimization: {allowDuring: [{days: [Sun]}]}`).NodeOptimization.AllowDuring
	}
	pause := func(s *fixture) { s.state.Paused = &ebbv1.Pause{Since: ct.Now} }
	for name, tc := range map[string]struct {
		stops    []func(*fixture)
		hasAnEnd bool
	}{
		"a closed window": {[]func(*fixture){closeWindow}, true},
		"a pause":         {[]func(*fixture){pause}, false},
		"both":            {[]func(*fixture){pause, closeWindow}, false},
	} {
		for method, switches := range map[ebbv1.Method]string{
			ebbv1.NodeOptimization: `{}`,
			ebbv1.Evictor:          `{nodeOptimization: {enabled: false}, evictor: {enabled: true, threshold: 0.25}}`,
		} {
			t.Run(name+" and "+string(method), func(t *testing.T) {
				s := thinFixture(t)
				s.App("api", "500m", "n1", "n2", "n3", "n4")
				s.settings = parse(t, switches)
				free := s.plan()
				require.Nil(t, free.Postponed)
				require.Equal(t, method, free.Steps[0].By)
				for _, stop := range tc.stops {
					stop(s)
				}

				plan := s.plan()

				assert.Empty(t, plan.Steps)
				assert.Zero(t, plan.Summary.Remove)
				assert.Equal(t, free.Summary.Forecast, plan.Summary.Forecast)
				require.NotNil(t, plan.Postponed)
				assert.Equal(t, free.Steps, plan.Postponed.Steps)
				assert.Len(t, plan.Postponed.Reasons, len(tc.stops))
				assert.Equal(t, tc.hasAnEnd, plan.Postponed.Until.After(ct.Now))
				alone, err := explain.Postponed(s.view())
				require.NoError(t, err)
				assert.Equal(t, plan.Postponed, alone)
				why, err := explain.Why(s.view(), free.Steps[1].Node)
				require.NoError(t, err)
				assert.Equal(t, ebbv1.Skipped, why.Verdict)
				assert.Equal(t, plan.Postponed.Reasons, why.Reasons)
				assert.Equal(t, 2, why.Step)
			})
		}
	}
}

func TestLookingPastAPauseLeavesTheStateAsItIs(t *testing.T) {
	s, _, _ := spareFixture(t)
	s.state.Paused = &ebbv1.Pause{Since: ct.Now}
	s.state.EditPool("general", func(p *state.Pool) { p.Paused = &ebbv1.Pause{Since: ct.Now} })

	plan := s.plan()

	assert.Len(t, plan.Postponed.Steps, 1, "`ebb resume` ends both")
	assert.Equal(t, "skipped [Paused Paused]", s.outcome("n1"))
	assert.NotNil(t, s.state.Paused)
	assert.NotNil(t, s.state.Pools["general"].Paused)
}

package planner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestANodeStaysIfItsCloudCouldNotLetItGo(t *testing.T) {
	cannot := ebbv1.Obstacle{Cause: "It cannot.", Fix: "Opt in."}
	for name, tc := range map[string]struct {
		backend func(*state.PoolFacts)
		want    string
	}{
		"no deletion of a named machine": {func(p *state.PoolFacts) { p.CannotDelete = cannot }, "needed [NoDeletePermission]"},
		"nor by any other autoscaler":    {func(p *state.PoolFacts) { p.CannotDelete, p.Direct = cannot, true }, "needed [NoDeletePermission]"},
		"but by the cloud's own":         {func(p *state.PoolFacts) { p.CannotDelete, p.CloudAutoscaled = cannot, true }, "remove []"},
		"unless the pool is fixed":       {func(p *state.PoolFacts) { p.CannotDelete, p.CloudAutoscaled, p.Fixed = cannot, true, true }, "needed [NoDeletePermission]"},
		"a lowest minimum":               {func(p *state.PoolFacts) { p.MinSize, p.LowestMinimum = 2, 2 }, "needed [PoolMinimum]"},
		"that the pool is below already": {func(p *state.PoolFacts) { p.MinSize, p.LowestMinimum = 1, 2 }, "remove []"},
		"or that binds a fixed pool":     {func(p *state.PoolFacts) { p.Fixed, p.LowestMinimum = true, 2 }, "needed [PoolMinimum]"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, _ := spareFixture(t)
			s.state.GrantNodeDeletion(true)
			s.backend = tc.backend
			assert.Equal(t, tc.want, s.outcome("n1"))
		})
	}
}

func TestTheGrantOverridesTheSettings(t *testing.T) {
	s, _, _ := spareFixture(t)
	s.backend = func(p *state.PoolFacts) {
		p.Fixed, p.MinSize, p.Advice = true, 2, state.Advice{DeletePermission: "delete", MinimumPermission: "update"}
	}
	s.settings.DeleteFixedPoolNodes = true
	require.Equal(t, "remove []", s.outcome("n1"))

	s.state.GrantNodeDeletion(false)

	assert.Equal(t, "needed [NoDeletePermission]", s.outcome("n1"))
	assert.Equal(t, []ebbv1.FixedPool{{Name: "general", Permissions: []string{"delete", "update"}}}, report.Grant(s.view()).Pools)
}

func TestAShieldHoldsNothing(t *testing.T) {
	s, n1, _ := spareFixture(t)
	marks.ShieldNode(n1, cluster.DefaultNamespace)

	assert.Equal(t, "remove []", s.outcome("n1"))
}

// withoutBackend has the autoscaler report the given minimums, and Ebb know nothing else.
func (s *fixture) withoutBackend(minimums map[string]int) {
	status := "nodeGroups:\n"
	for name, size := range minimums {
		status += fmt.Sprintf("- {name: %q, health: {minSize: %d, maxSize: 9}}\n", name, size)
	}
	s.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: ct.Meta("kube-system", cluster.AutoscalerStatusConfigMap), Data: map[string]string{"status": status}}}
	s.backend = func(p *state.PoolFacts) { *p = decide.ReportedPools(s.Cluster())[0] }
}

func TestWithoutABackEndOnlyNodesAboveAKnownMinimumGo(t *testing.T) {
	for name, tc := range map[string]struct {
		minimums map[string]int
		want     string
	}{
		"above the minimum":   {map[string]int{"general": 1}, "remove []"},
		"at the minimum":      {map[string]int{"general": 2}, "needed [PoolMinimum]"},
		"not in the status":   {map[string]int{"other": 0}, "skipped [NotInPool]"},
		"status with no pool": {nil, "skipped [NotInPool]"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, _ := spareFixture(t)
			s.withoutBackend(tc.minimums)
			assert.Equal(t, tc.want, s.outcome("n1"))
		})
	}
}

func TestEachZoneOfAPoolKeepsItsOwnMinimum(t *testing.T) {
	s := newFixture(t)
	for _, name := range []string{"a-1", "a-2", "b-1", "b-2", "b-3"} {
		s.Node(name).Spec.ProviderID = "gce://shop/" + name[:1] + "/gke-" + name
	}
	s.withoutBackend(map[string]int{"/zones/a/instanceGroups/gke-a-grp": 2, "/zones/b/instanceGroups/gke-b-grp": 1})

	assert.Subset(t, []string{"b-1", "b-2", "b-3"}, s.removed())
	assert.Len(t, s.removed(), 2)
}

func TestTheFootprintTellsEbbsMinimumsFromOthers(t *testing.T) {
	lowered := state.Lowering{BackendOriginal: 5, Reported: 2, Floor: 2, Requested: 2, Applied: 2, Lowest: 2, Highest: 2}
	for name, tc := range map[string]struct {
		pool     string
		lowering state.Lowering
		minSize  int
		want     []ebbv1.LoweredMinimum
		warning  string
	}{
		"still Ebb's": {"general", lowered, 2, []ebbv1.LoweredMinimum{{Pool: "general", Current: 2, Original: 5, AtCloud: true, Starts: 3}}, ""},
		"only in the settings": {"general", state.Lowering{Configured: 4, Floor: 2}, 0,
			[]ebbv1.LoweredMinimum{{Pool: "general", Current: 2, Original: 4}}, ""},
		"changed since":  {"general", lowered, 1, nil, "from Ebb's 2 to 1, so it stays"},
		"of a lost pool": {"old", lowered, 2, nil, "its original minimum of 5 stays on record"},
		"with a request just taken back": {"general", state.Lowering{BackendOriginal: 2, Floor: 2, Requested: 2, RequestedAt: ct.Now, Applied: 2, Lowest: 1, Highest: 2}, 2,
			[]ebbv1.LoweredMinimum{{Pool: "general", Current: 2, Original: 2, AtCloud: true}}, ""},
		"with a request that may yet show": {"general", state.Lowering{BackendOriginal: 5, Floor: 5, Requested: 5, Applied: 5, Lowest: 2, Highest: 5}, 5,
			nil, "may yet act on a request for 2"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, _ := spareFixture(t)
			s.backend = func(p *state.PoolFacts) { p.MinSize = tc.minSize }
			s.state.EditPool(tc.pool, func(p *state.Pool) { p.Lowering = &tc.lowering })

			footprint := report.Footprint(s.view())

			assert.ElementsMatch(t, tc.want, footprint.Minimums)
			if assert.Len(t, footprint.Warnings, 1-len(tc.want)) && tc.warning != "" {
				assert.Contains(t, footprint.Warnings[0], tc.warning)
			}
		})
	}
}

package clusterapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	capi "github.com/ebb-autoscaler/ebb/internal/testing/clusterapitest"
	"github.com/ebb-autoscaler/ebb/pools/clusterapi"
)

func TestRollouts(t *testing.T) {
	template := func(spec string) func(*fixture) {
		return func(f *fixture) { f.Patch(capi.MachineDeployment, general, "spec: {template: {spec: "+spec+"}}") }
	}
	for name, c := range map[string]struct {
		arrange func(*fixture)
		want    bool
	}{
		"the condition":                  {func(f *fixture) { f.SetUpgrading(general, true) }, true},
		"a new version":                  {template("{version: v1.37.0}"), true},
		"a new infrastructure template":  {template("{infrastructureRef: {name: larger}}"), true},
		"a new bootstrap template":       {template("{bootstrap: {configRef: {name: next}}}"), true},
		"a new failure domain":           {template("{failureDomain: b}"), true},
		"a change that is made in place": {template("{minReadySeconds: 5}"), false},
		"an old set with replicas":       {func(f *fixture) { f.AddMachineSet(general, 0, 1) }, true},
		"an old set that is empty":       {func(f *fixture) { f.AddMachineSet(general, 0, 0) }, false},
		"an old set that still has Machines": {func(f *fixture) {
			f.AddMachineSet(general, 10, 4)
			f.Patch(capi.MachineSet, "general-r1", "spec: {replicas: 0}")
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, capi.MachineDeployment)
			c.arrange(f)
			require.Equal(t, c.want, f.pool().Upgrading)
			if !c.want {
				require.NoError(t, f.delete(1))
				return
			}
			require.ErrorContains(t, f.delete(1), "is rolling out")
			require.NoError(t, f.backend.IncreaseSize(t.Context(), general, 1), "scale-up goes on")
			require.ErrorContains(t, f.backend.DecreaseTargetSize(t.Context(), general, -1), "is rolling out")
		})
	}
}

func TestObstacles(t *testing.T) {
	const paused = "cluster.x-k8s.io/paused"
	annotate := func(kind capi.Kind, name, key, value string) func(*fixture) {
		return func(f *fixture) { f.Annotate(kind, name, key, value) }
	}
	patch := func(kind capi.Kind, name, patch string) func(*fixture) {
		return func(f *fixture) { f.Patch(kind, name, patch) }
	}
	const deployment, machinePool = capi.MachineDeployment, capi.MachinePool
	for _, c := range []struct {
		cause   string
		kind    capi.Kind
		arrange func(*fixture)
		grows   bool
	}{
		{"MachineDeployment fleet/general is paused", deployment, annotate(deployment, general, paused, ""), false},
		{"MachineSet fleet/general-r1 is paused", deployment, annotate(capi.MachineSet, "general-r1", paused, ""), false},
		{"Cluster fleet/prod is paused", deployment, patch(capi.Cluster, capi.ClusterName, "spec: {paused: true}"), false},
		{"is being deleted", deployment, patch(deployment, general, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [a]}"), false},
		{"another autoscaler", machinePool, annotate(machinePool, general, "cluster.x-k8s.io/replicas-managed-by", "external-autoscaler"), false},
		{`min-size is "two"`, deployment, annotate(deployment, general, capi.MinSize, "two"), false},
		{`min-size is "-1"`, deployment, annotate(deployment, general, capi.MinSize, "-1"), false},
		{"the minimum, 11, is above the maximum, 10", deployment, annotate(deployment, general, capi.MinSize, "11"), false},
		{"max-size is missing", deployment, patch(deployment, general, "metadata: {annotations: {"+capi.MaxSize+": null}}"), false},
		{"sets the replicas of MachineDeployment", deployment, func(f *fixture) { f.joinTopology("replicas: 4") }, false},
		{"sets the replicas of MachinePool", machinePool, func(f *fixture) { f.joinTopology("replicas: 4") }, false},
		{"without a Machine object", machinePool, func(f *fixture) { f.Delete(capi.Machine, f.nodes[1].Name) }, true},
		{"is not known to remove", machinePool, func(f *fixture) { f.connect(clusterapi.Options{Cluster: capi.ClusterName}) }, true},
		{"Someone else gave Machine general-00001", deployment, annotate(capi.Machine, "general-00001", capi.DeleteMachine, "yes"), true},
		{"to 5 replicas, and has 4", capi.MachineSet, patch(capi.MachineSet, general, "spec: {replicas: 5}"), true},
		{"to 3 replicas, and has 4", deployment, patch(deployment, general, "spec: {replicas: 3}"), true},
		{"to 4 replicas, and has 3", deployment, func(f *fixture) { f.BeginDeleting(f.nodes[0].Name) }, true},
		{"to 4 replicas, and has 4", deployment, patch(capi.MachineSet, "general-r1", "spec: {replicas: 3}"), true},
	} {
		t.Run(c.cause, func(t *testing.T) {
			f := newFixture(t, c.kind)
			c.arrange(f)

			obstacle := f.pool().Deletion.Obstacle()
			assert.Contains(t, obstacle.Cause, c.cause)
			assert.NotEmpty(t, obstacle.Fix)
			require.ErrorContains(t, f.delete(1), c.cause)
			assert.Zero(t, f.faults.Tally().Writes)

			if err := f.backend.IncreaseSize(t.Context(), general, 1); c.grows {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.cause)
			}
		})
	}
}

package clusterapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	capi "github.com/ebb-autoscaler/ebb/internal/testing/clusterapitest"
	"github.com/ebb-autoscaler/ebb/pools"
)

func TestMinimumOfAGroupInATopology(t *testing.T) {
	for _, kind := range []capi.Kind{capi.MachineDeployment, capi.MachinePool} {
		t.Run(string(kind), func(t *testing.T) {
			f := newFixture(t, kind)
			f.joinTopology("class: default")
			assert.False(t, f.pool().MinimumLowerable, "the minimum comes from the ClusterClass")
			require.ErrorIs(t, f.backend.SetMinimum(t.Context(), general, 2), pools.ErrUnsupported)

			entry := func(minimum string) string {
				return "metadata: {annotations: {" + capi.MinSize + ": '" + minimum + "', " + capi.MaxSize + ": '10'}}"
			}
			f.joinTopology(entry("2"))
			want := f.Get(capi.Cluster, capi.ClusterName).Object["spec"]
			f.joinTopology(entry("1"))

			require.NoError(t, f.backend.SetMinimum(t.Context(), general, 2))
			assert.Equal(t, want, f.Get(capi.Cluster, capi.ClusterName).Object["spec"])
			pool := f.pool()
			assert.Equal(t, 1, pool.MinSize, "until the topology controller has copied it")
			assert.Equal(t, "patch clusters.cluster.x-k8s.io", pool.Advice.MinimumPermission)
			assert.Zero(t, pool.Deletion)
		})
	}
}

func TestMinimumIsNotWrittenToAnEntryThatMoved(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	limits := "metadata: {annotations: {" + capi.MinSize + ": '1'}}"
	workers := func(first, second string) string {
		return "spec: {topology: {workers: {machineDeployments: [{name: main, " + first + "}, {name: other, " + second + "}]}}}"
	}
	f.joinTopology(limits)
	f.Patch(capi.Cluster, capi.ClusterName, workers("metadata: {annotations: {"+capi.MinSize+": '2'}}", limits))
	want := f.Get(capi.Cluster, capi.ClusterName).Object["spec"]
	f.joinTopology(limits)
	f.before("PATCH", func() { f.Patch(capi.Cluster, capi.ClusterName, workers(limits, limits)) })

	require.NoError(t, f.backend.SetMinimum(t.Context(), general, 2))
	assert.Equal(t, want, f.Get(capi.Cluster, capi.ClusterName).Object["spec"])
}

package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools"
)

// readAll checks one read of every pool, and returns how many requests the
// stand-in has had since the last.
func (tr *trial) readAll() int {
	tr.t.Helper()
	all, err := tr.backend.Pools(tr.ctx())
	require.NoError(tr.t, err)
	tally := tr.faults.Tally()
	tr.faults.Clear()
	tr.assertComplete(all)
	assert.Zero(tr.t, tally.Writes, "reading must change nothing")
	return tally.Requests
}

func manyPools(count, size int) []PoolSpec {
	specs := make([]PoolSpec, count)
	for i := range specs {
		specs[i] = PoolSpec{Name: fmt.Sprintf("pool%d", i), MinSize: 1, MaxSize: 2 * size, Size: size}
	}
	return specs
}

func testDiscovery(t *testing.T, s Suite) {
	tr := s.begin(t, usualPageSize, general, bystander, PoolSpec{Name: "empty", MaxSize: 5})
	assert.Positive(t, tr.readAll(), "no request passed through Setup.Faults")

	pool := tr.read()
	if s.can(StoreMinimum) {
		assert.Equal(t, general.MinSize, pool.MinSize)
	}
	if s.can(StoreMaximum) {
		assert.Equal(t, general.MaxSize, pool.MaxSize)
	}
	assert.Equal(t, general.Size, pool.TargetSize)
	assert.False(t, pool.Upgrading)
}

func testOtherClusters(t *testing.T, s Suite) {
	s.begin(t, usualPageSize, general, PoolSpec{Name: "foreign", MinSize: 1, MaxSize: 5, Size: 2, Foreign: true}).readAll()
}

func testUnknownPool(t *testing.T, s Suite) {
	tr := s.beginWith(t, general)
	const unknown pools.ID = "nosuchpool"
	if s.can(Grow) {
		require.ErrorIs(t, tr.backend.IncreaseSize(tr.ctx(), unknown, 1), pools.ErrUnknownPool)
	}
	if s.can(Delete) {
		require.ErrorIs(t, tr.backend.DeleteNodes(tr.ctx(), unknown, []pools.Node{tr.node(1)}), pools.ErrUnknownPool)
	}
	if setter, ok := tr.backend.(pools.MinimumSetter); ok && s.can(SetMinimum) {
		require.ErrorIs(t, setter.SetMinimum(tr.ctx(), unknown, 2), pools.ErrUnknownPool)
	}
	if s.can(Template) {
		_, err := tr.backend.Template(tr.ctx(), unknown)
		require.ErrorIs(t, err, pools.ErrUnknownPool)
	}
	tr.requireUnchanged()
}

// Ebb decides what to drain by what a pool says of itself.
func testAdmittedLimits(t *testing.T, s Suite) {
	tr := s.beginWith(t, general)
	pool := tr.read()

	assert.Equal(t, s.can(SetMinimum), pool.MinimumLowerable, "MinimumLowerable")
	switch {
	case s.can(Delete):
		assert.Zero(t, pool.Deletion, "Deletion")
	case pool.Scaling != pools.CloudAutoscaled:
		assert.True(t, pool.Deletion.IsRefused(), "Deletion must be a RefusedDeletion")
		assert.NotEmpty(t, pool.Deletion.Obstacle().Cause, "the cause of the refusal")
		assert.NotEmpty(t, pool.Deletion.Obstacle().Fix, "the fix for the refusal")
		require.Error(t, tr.delete(tr.node(1)))
	}
	if !s.can(Template) {
		_, err := tr.backend.Template(tr.ctx(), tr.id)
		require.ErrorIs(t, err, pools.ErrUnsupported)
	}
	tr.requireUnchanged()
}

func testPaging(t *testing.T, s Suite) {
	whole := s.begin(t, usualPageSize, manyPools(5, 5)...).readAll()
	paged := s.begin(t, 2, manyPools(5, 5)...).readAll()
	assert.Greater(t, paged, whole, "small pages took no more requests, so paging went untested")
}

func testLargeCluster(t *testing.T, s Suite) {
	const (
		poolCount, poolSize = 100, 50
		// Several lists may each have an item for every node.
		listsOfNodes    = 5
		requestsPerPool = 6
		pages           = listsOfNodes * poolCount * poolSize / usualPageSize
	)
	small := s.begin(t, usualPageSize, manyPools(poolCount, 1)...)
	large := s.begin(t, usualPageSize, manyPools(poolCount, poolSize)...)
	for _, read := range []string{"first", "second"} {
		few, many := small.readAll(), large.readAll()
		t.Logf("the %s read of %d pools takes %d requests with %d nodes, and %d with %d", read, poolCount, few, poolCount, many, poolCount*poolSize)
		assert.LessOrEqual(t, many, few+pages, "requests must grow with pages, not with nodes")
		assert.LessOrEqual(t, few, requestsPerPool*poolCount, "requests for each pool")
	}
}

func testUpgrade(t *testing.T, s Suite) {
	tr := s.beginWith(t, general)
	cloud, ok := tr.cloud.(Upgradable)
	require.True(t, ok, "the stand-in is not Upgradable")

	for _, upgrading := range []bool{true, false} {
		cloud.SetUpgrading(tr.id, upgrading)
		tr.await(func(t assert.TestingT, pool pools.Pool) { assert.Equal(t, upgrading, pool.Upgrading, "Upgrading") })

		tr.restart()
		all, err := tr.backend.Pools(tr.ctx())
		require.NoError(t, err)
		for _, pool := range all {
			assert.Equal(t, upgrading && pool.ID == tr.id, pool.Upgrading, "Upgrading of pool %q, after a restart", pool.ID)
		}
	}
}

// Ebb leaves a pool alone during an upgrade, so it would undo its own work.
func testOwnChangesAreNoUpgrade(t *testing.T, s Suite) {
	s.eachWrite(t, func(t *testing.T, w write) {
		tr := s.beginWith(t, general)
		require.NoError(t, w.do(tr))
		assert.False(t, tr.read().Upgrading, "while the cloud is at work")
		tr.restart()
		assert.False(t, tr.read().Upgrading, "while the cloud is at work, after a restart")
		w.requireDone(tr)
		assert.False(t, tr.read().Upgrading, "once the cloud has finished")
	})
}

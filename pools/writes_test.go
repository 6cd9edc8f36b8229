package pools_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	"github.com/ebb-autoscaler/ebb/pools"
)

func nodes(names ...string) []pools.Node {
	result := make([]pools.Node, len(names))
	for i, name := range names {
		result[i] = poolstest.Node(name)
	}
	return result
}

func TestRefusedWritesChangeNothing(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)
	ctx := t.Context()
	before, err := cache.Pools()
	require.NoError(t, err)

	for _, test := range []struct {
		err, kind error
		message   string
	}{
		{cache.IncreaseSize(ctx, "nope", 1), pools.ErrUnknownPool, `unknown pool "nope"`},
		{cache.IncreaseSize(ctx, "general", 0), pools.ErrInvalid, "must be positive, not 0"},
		{cache.IncreaseSize(ctx, "general", -1), pools.ErrInvalid, "must be positive, not -1"},
		{cache.IncreaseSize(ctx, "general", 3), pools.ErrOutOfBounds, "past its maximum of 5"},
		{cache.DecreaseTargetSize(ctx, "general", 0), pools.ErrInvalid, "must be negative, not 0"},
		{cache.DecreaseTargetSize(ctx, "general", 1), pools.ErrInvalid, "must be negative, not 1"},
		{cache.DecreaseTargetSize(ctx, "general", -1), pools.ErrOutOfBounds, "below its 3 live machines"},
		{cache.DeleteNodes(ctx, "general", nil), pools.ErrInvalid, "no nodes to delete"},
		{cache.DeleteNodes(ctx, "general", nodes("a", "x")), pools.ErrInvalid, `node "x" is in pool "batch", not "general"`},
		{cache.DeleteNodes(ctx, "general", nodes("a", "z")), pools.ErrInvalid, `no pool has the machine "test://z"`},
		{cache.DeleteNodes(ctx, "general", []pools.Node{{Name: "a"}}), pools.ErrInvalid, `node "a" has no providerID`},
		{cache.SetMinimum(ctx, "general", -1), pools.ErrInvalid, "cannot be negative"},
		{cache.SetMinimum(ctx, "general", 6), pools.ErrOutOfBounds, "past the maximum"},
	} {
		require.ErrorContains(t, test.err, test.message)
		require.ErrorIs(t, test.err, test.kind)
	}

	after, err := cache.Pools()
	require.NoError(t, err)
	assert.Equal(t, before, after)
	assert.Empty(t, backend.Writes())
}

func TestAcceptedWritesShowAtOnce(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)
	earlier := poolNamed(t, cache, "general")

	require.NoError(t, cache.IncreaseSize(t.Context(), "general", 2))
	assert.Equal(t, 5, poolNamed(t, cache, "general").TargetSize)
	require.NoError(t, cache.DecreaseTargetSize(t.Context(), "general", -1))
	assert.Equal(t, 4, poolNamed(t, cache, "general").TargetSize)
	require.NoError(t, cache.DeleteNodes(t.Context(), "general", nodes("b")))

	pool := poolNamed(t, cache, "general")
	assert.Equal(t, 3, pool.TargetSize)
	assert.Equal(t, pools.InstanceDeleting, pool.Instances[1].State)
	assert.Equal(t, poolstest.Pool("general", "a", "b", "c"), earlier, "a pool that was handed out must not change")
	assert.Equal(t, []string{"IncreaseSize general 2", "DecreaseTargetSize general -1", "DeleteNodes general b"}, backend.Writes())
}

func TestAWriteThatTheBackendFailsIsNotShown(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)
	backend.On(poolstest.DeleteNodes, fail(errCloud))
	backend.On(poolstest.IncreaseSize, func(context.Context) error { panic("a bug") })

	require.ErrorIs(t, cache.DeleteNodes(t.Context(), "general", nodes("a")), errCloud)
	require.ErrorContains(t, cache.IncreaseSize(t.Context(), "general", 1), "panic: a bug")
	assert.Equal(t, poolstest.Pool("general", "a", "b", "c"), poolNamed(t, cache, "general"))
}

func TestAReadThatBeganBeforeAWriteDoesNotUndoIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := poolstest.TwoPools()
		cache := poolstest.ReadCache(t, backend)
		backend.SetPools(poolstest.Pool("general", "a", "b", "c"), poolstest.Pool("batch", "x", "y"))
		finishRead := backend.Hang(poolstest.Pools)
		go func() { assert.NoError(t, cache.Refresh(t.Context())) }()
		synctest.Wait()

		require.NoError(t, cache.IncreaseSize(t.Context(), "general", 1))
		finishRead()
		synctest.Wait()
		assert.Equal(t, 4, poolNamed(t, cache, "general").TargetSize)
		assert.Equal(t, 2, poolNamed(t, cache, "batch").TargetSize, "the read still counts for other pools")

		require.NoError(t, cache.Refresh(t.Context()))
		assert.Equal(t, 3, poolNamed(t, cache, "general").TargetSize, "a later read has the last word")
	})
}

func TestAReadDuringAWriteDoesNotCountItTwice(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)
	backend.On(poolstest.IncreaseSize, func(ctx context.Context) error {
		backend.SetPools(poolstest.Pool("general", "a", "b", "c", "d"))
		return cache.Refresh(ctx)
	})

	require.NoError(t, cache.IncreaseSize(t.Context(), "general", 1))
	assert.Equal(t, 4, poolNamed(t, cache, "general").TargetSize)
}

func TestWritesTakeTurnsWithinAPoolOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := poolstest.TwoPools()
		cache := poolstest.ReadCache(t, backend)
		release := backend.Hang(poolstest.IncreaseSize)
		results := make(chan error)
		for range 2 {
			go func() { results <- cache.IncreaseSize(t.Context(), "general", 2) }()
		}
		synctest.Wait()
		assert.Equal(t, 1, backend.Calls(poolstest.IncreaseSize))
		require.NoError(t, cache.DeleteNodes(t.Context(), "batch", nodes("x")))

		release()
		require.ErrorIs(t, errors.Join(<-results, <-results), pools.ErrOutOfBounds)
		assert.Equal(t, 5, poolNamed(t, cache, "general").TargetSize)
	})
}

func TestAWriteOutlivesACallerThatGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := poolstest.TwoPools()
		cache := poolstest.ReadCache(t, backend)
		backend.On(poolstest.DeleteNodes, func(ctx context.Context) error {
			time.Sleep(8 * time.Second)
			return ctx.Err()
		})
		hasty, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()

		require.ErrorIs(t, cache.DeleteNodes(hasty, "general", nodes("a")), context.DeadlineExceeded)
		require.NoError(t, cache.DeleteNodes(t.Context(), "general", nodes("a")))
		assert.Equal(t, []string{"DeleteNodes general a"}, backend.Writes())
		assert.Equal(t, 2, poolNamed(t, cache, "general").TargetSize)
	})
}

func TestDeletingAMachineAgainShrinksThePoolOnce(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)
	require.NoError(t, cache.DeleteNodes(t.Context(), "general", nodes("a", "a")))

	stillListed := poolstest.Pool("general", "a", "b", "c")
	stillListed.TargetSize = 2
	for _, listing := range []pools.Pool{stillListed, poolstest.Pool("general", "b", "c")} {
		backend.SetPools(listing)
		require.NoError(t, cache.Refresh(t.Context()))
		require.NoError(t, cache.DeleteNodes(t.Context(), "general", nodes("a")))
		assert.Equal(t, 2, poolNamed(t, cache, "general").TargetSize)
		assert.Equal(t, pools.ID("general"), ownerOf(t, cache, poolstest.Node("a")))
	}
	require.NoError(t, cache.DeleteNodes(t.Context(), "general", nodes("a", "b")))
	assert.Equal(t, []string{"DeleteNodes general a", "DeleteNodes general b"}, backend.Writes())
}

func TestADeletionThatTheCloudDroppedCanBeRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := poolstest.TwoPools()
		cache := runCache(t, backend)
		require.NoError(t, cache.DeleteNodes(t.Context(), "general", nodes("a")))

		advance(4 * time.Minute)
		assert.Equal(t, pools.InstanceDeleting, poolNamed(t, cache, "general").Instances[0].State)
		advance(2 * time.Minute)
		require.NoError(t, cache.DeleteNodes(t.Context(), "general", nodes("a")))
		assert.Len(t, backend.Writes(), 2)
	})
}

func TestANewMachineMayReuseADeletedOnesID(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)
	require.NoError(t, cache.DeleteNodes(t.Context(), "batch", nodes("x")))

	for _, listing := range []pools.Pool{poolstest.Pool("batch"), poolstest.Pool("batch", "x")} {
		backend.SetPools(listing)
		require.NoError(t, cache.Refresh(t.Context()))
	}
	assert.Equal(t, poolstest.Pool("batch", "x"), poolNamed(t, cache, "batch"))
}

func TestAMachineThatNeverRegisteredCanBeDeletedOrWithdrawn(t *testing.T) {
	pool := poolstest.Pool("general", "a", "failed", "slow")
	pool.Instances[1].State, pool.Instances[2].State = pools.InstanceCreating, pools.InstanceCreating
	cache := poolstest.ReadCache(t, poolstest.NewBackend(pool))
	standIn := pools.Node{
		Name:        "test://failed",
		ProviderID:  "test://failed",
		Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": "create-error"},
	}

	require.NoError(t, cache.DeleteNodes(t.Context(), "general", []pools.Node{standIn}))
	require.NoError(t, cache.DecreaseTargetSize(t.Context(), "general", -1))
	assert.Equal(t, 1, poolNamed(t, cache, "general").TargetSize)
}

func TestAMinimumShowsOnlyOnceItIsInEffect(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)

	require.NoError(t, cache.SetMinimum(t.Context(), "batch", 0))
	assert.Equal(t, []string{"SetMinimum batch 0"}, backend.Writes())
	assert.Equal(t, 1, poolNamed(t, cache, "batch").MinSize)

	backend.On(poolstest.SetMinimum, func(context.Context) error {
		backend.SetPools(pools.Pool{ID: "batch", MaxSize: 5})
		return nil
	})
	require.NoError(t, cache.SetMinimum(t.Context(), "batch", 0))
	assert.Zero(t, poolNamed(t, cache, "batch").MinSize)
}

func TestAMinimumThatCannotChangeIsUnsupported(t *testing.T) {
	for _, backend := range []pools.Backend{
		poolstest.NewBackend(pools.Pool{ID: "batch", MinSize: 1, MaxSize: 5}),
		struct{ pools.Backend }{poolstest.TwoPools()},
	} {
		require.ErrorIs(t, poolstest.ReadCache(t, backend).SetMinimum(t.Context(), "batch", 0), pools.ErrUnsupported)
	}
}

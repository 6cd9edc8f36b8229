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

// Tests that involve time or waiting run under synctest, where the clock is
// fake and synctest.Wait returns once every goroutine is blocked.

var errCloud = errors.New("the cloud is away")

func fail(err error) poolstest.Hook {
	return func(context.Context) error { return err }
}

func runCache(t *testing.T, backend pools.Backend) *pools.Cache {
	t.Helper()
	cache := pools.NewCache(backend, pools.CacheOptions{})
	go func() { assert.NoError(t, cache.Run(t.Context())) }()
	synctest.Wait()
	return cache
}

func poolNamed(t *testing.T, cache *pools.Cache, id pools.ID) pools.Pool {
	t.Helper()
	pool, err := cache.Pool(id)
	require.NoError(t, err)
	return pool
}

// ownerOf returns "" for a node without a pool.
func ownerOf(t *testing.T, cache *pools.Cache, node pools.Node) pools.ID {
	t.Helper()
	pool, found, err := cache.PoolOf(node)
	require.NoError(t, err)
	require.Equal(t, found, pool.ID != "")
	return pool.ID
}

func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestNothingIsAnsweredBeforeTheFirstRead(t *testing.T) {
	backend := poolstest.TwoPools()
	backend.On(poolstest.Pools, fail(errCloud))
	cache := pools.NewCache(backend, pools.CacheOptions{})
	require.ErrorIs(t, cache.Refresh(t.Context()), errCloud)

	_, err := cache.Pools()
	require.ErrorIs(t, err, pools.ErrNotReady)
	require.ErrorContains(t, err, errCloud.Error())
	_, _, err = cache.PoolOf(poolstest.Node("a"))
	require.ErrorIs(t, err, pools.ErrNotReady)
	require.ErrorIs(t, cache.IncreaseSize(t.Context(), "general", 1), pools.ErrNotReady)
}

func TestPoolsAreSortedAndFoundByProviderID(t *testing.T) {
	cache := poolstest.ReadCache(t, poolstest.TwoPools())

	all, err := cache.Pools()
	require.NoError(t, err)
	assert.Equal(t, []pools.Pool{poolstest.Pool("batch", "x"), poolstest.Pool("general", "a", "b", "c")}, all)
	assert.Equal(t, pools.ID("general"), ownerOf(t, cache, pools.Node{Name: "renamed", ProviderID: "test://a"}))
	assert.Empty(t, ownerOf(t, cache, pools.Node{Name: "a", ProviderID: "test://A"}))
	assert.Empty(t, ownerOf(t, cache, pools.Node{Name: "a"}))
}

func TestRunReadsOnTheIntervalAndOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := poolstest.TwoPools()
		cache := runCache(t, backend)
		assert.Equal(t, 1, backend.Calls(poolstest.Pools))

		advance(10 * time.Second)
		assert.Equal(t, 2, backend.Calls(poolstest.Pools))

		backend.SetPools(poolstest.Pool("general", "a"))
		cache.RequestRefresh()
		synctest.Wait()
		assert.Equal(t, 1, poolNamed(t, cache, "general").TargetSize)
		_, err := cache.Pool("batch")
		require.ErrorIs(t, err, pools.ErrUnknownPool)
	})
}

func TestRunRetriesSoonerUntilTheFirstRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := poolstest.TwoPools()
		backend.On(poolstest.Pools, fail(errCloud))
		cache := runCache(t, backend)

		backend.On(poolstest.Pools, nil)
		advance(time.Second)
		assert.Equal(t, 3, poolNamed(t, cache, "general").TargetSize)
	})
}

func TestABrokenBackendLeavesTheLastGoodAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		hook poolstest.Hook
		want string
	}{
		"error": {fail(errCloud), errCloud.Error()},
		"panic": {func(context.Context) error { panic("a bug") }, "panic: a bug"},
		"hang": {func(context.Context) error {
			time.Sleep(90 * time.Second)
			return nil
		}, "no answer from the back end"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				backend := poolstest.TwoPools()
				cache := runCache(t, backend)
				firstRead := time.Now()

				backend.SetPools(poolstest.Pool("general", "a"))
				backend.On(poolstest.Pools, test.hook)
				advance(75 * time.Second)
				assert.Equal(t, 3, poolNamed(t, cache, "general").TargetSize)
				lastRead, err := cache.Health()
				require.ErrorContains(t, err, test.want)
				assert.Equal(t, firstRead, lastRead)

				backend.On(poolstest.Pools, nil)
				advance(time.Minute)
				assert.Equal(t, 1, poolNamed(t, cache, "general").TargetSize)
				_, err = cache.Health()
				require.NoError(t, err)
			})
		})
	}
}

func TestOneUnreadablePoolDoesNotHideTheOthers(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)

	backend.SetPools(poolstest.Pool("general", "a"))
	backend.On(poolstest.Pools, fail(&pools.PartialError{Failed: map[pools.ID]error{"batch": errCloud, "new": errCloud}}))
	require.EqualError(t, cache.Refresh(t.Context()), `pool "batch": the cloud is away; pool "new": the cloud is away`)

	all, err := cache.Pools()
	require.NoError(t, err)
	assert.Equal(t, []pools.Pool{poolstest.Pool("batch", "x"), poolstest.Pool("general", "a")}, all)
}

func TestAFirstReadWhereEveryPoolFailsIsNotAnEmptyList(t *testing.T) {
	backend := poolstest.NewBackend()
	backend.On(poolstest.Pools, fail(&pools.PartialError{Failed: map[pools.ID]error{"batch": errCloud}}))
	cache := pools.NewCache(backend, pools.CacheOptions{})
	require.Error(t, cache.Refresh(t.Context()))

	_, err := cache.Pools()
	require.ErrorIs(t, err, pools.ErrNotReady)
}

package poolstest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools"
)

// Pool returns a pool that may have 1 to 5 machines and runs the named ones.
func Pool(id pools.ID, machines ...string) pools.Pool {
	pool := pools.Pool{ID: id, MinSize: 1, MaxSize: 5, TargetSize: len(machines), MinimumLowerable: true}
	for _, name := range machines {
		pool.Instances = append(pool.Instances, pools.Instance{ID: Node(name).ProviderID, State: pools.InstanceRunning})
	}
	return pool
}

// Node returns the node of a machine of [Pool].
func Node(name string) pools.Node {
	return pools.Node{Name: name, ProviderID: "test://" + name}
}

// TwoPools returns a back end with a, b and c in "general", and x in "batch".
func TwoPools() *Backend {
	return NewBackend(Pool("general", "a", "b", "c"), Pool("batch", "x"))
}

// ReadCache returns a cache that has been read once and is not running, so that
// only the test changes it.
func ReadCache(t testing.TB, backend pools.Backend) *pools.Cache {
	t.Helper()
	cache := pools.NewCache(backend, pools.CacheOptions{})
	require.NoError(t, cache.Refresh(t.Context()))
	return cache
}

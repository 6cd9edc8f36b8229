package yandex_test

import (
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
	"github.com/ebb-autoscaler/ebb/pools/yandex"
)

func TestAPanicInOneGroupsReadLetsTheOthersGrow(t *testing.T) {
	f := newFixture(t, &standIn{})
	broken := f.AddPool(conformance.PoolSpec{Name: "broken", MaxSize: 2, Size: 1})
	// A bad label is logged while its group is read.
	f.edit(broken, func(g *nodeGroup) { g.spec.Labels[yandex.MaxSizeLabel] = "many" })
	f.config.Logger = funcr.New(func(_, _ string) { panic("a bug") }, funcr.Options{})
	cache := pools.NewCache(f.connect(t), pools.CacheOptions{})

	require.EqualError(t, pools.ErrorFor(broken, cache.Refresh(t.Context())), "panic: a bug")
	require.NoError(t, cache.IncreaseSize(t.Context(), f.id, 1))
}

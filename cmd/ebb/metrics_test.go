package main

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	"github.com/ebb-autoscaler/ebb/pools"
)

func TestReadinessWaitsForTheFirstReadOfTheBackEndAndLivenessForNothing(t *testing.T) {
	answers := func(cache *pools.Cache) (codes []int) {
		for _, path := range []string{"/healthz", "/readyz"} {
			answer := httptest.NewRecorder()
			probes(cache).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
			codes = append(codes, answer.Code)
		}
		return codes
	}
	both := []int{http.StatusOK, http.StatusOK}
	assert.Equal(t, both, answers(nil))

	backend := poolstest.NewBackend(poolstest.Pool("general", "n1"))
	cache := pools.NewCache(backend, pools.CacheOptions{})
	assert.Equal(t, []int{http.StatusOK, http.StatusServiceUnavailable}, answers(cache))

	require.NoError(t, cache.Refresh(t.Context()))
	assert.Equal(t, both, answers(cache))

	backend.On(poolstest.Pools, func(context.Context) error { return errors.New("the cloud is away") })
	require.Error(t, cache.Refresh(t.Context()))
	assert.Equal(t, both, answers(cache))
}

package azure_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/azuretest"
	"github.com/ebb-autoscaler/ebb/pools"
)

// panicOnPath panics on a request whose path contains it.
type panicOnPath string

func (p panicOnPath) Do(request *policy.Request) (*http.Response, error) {
	if strings.Contains(request.Raw().URL.Path, string(p)) {
		panic("a bug")
	}
	return request.Next()
}

func TestAPanicInOnePoolsReadLetsTheOthersGrow(t *testing.T) {
	f := newFixture(t, plain)
	f.Add(taggedSet(3))
	f.Add(azuretest.ScaleSet("broken", 2, nil))
	f.config.Client.PerCallPolicies = append(f.config.Client.PerCallPolicies, panicOnPath("/broken/"))
	cache := pools.NewCache(f.connect(), pools.CacheOptions{})

	require.EqualError(t, cache.Refresh(t.Context()), `pool "broken": panic: a bug`)
	require.NoError(t, cache.IncreaseSize(t.Context(), "general", 1))
}

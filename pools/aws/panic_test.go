package aws_test

import (
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/aws"
)

// buggyTransport panics on one action.
type buggyTransport struct {
	next   http.RoundTripper
	action string
}

func (b buggyTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if middleware.GetOperationName(r.Context()) == b.action {
		panic("a bug")
	}
	return b.next.RoundTrip(r)
}

func TestAPanicInAGroupsDetailsStopsNoGrowth(t *testing.T) {
	for _, action := range []string{"DescribeInstanceRefreshes", "DescribePolicies"} {
		t.Run(action, func(t *testing.T) {
			f := newFixture(t, selfManaged, aws.Options{})
			client := f.server.Client()
			client.Transport = buggyTransport{next: client.Transport, action: action}
			cache := pools.NewCache(f.connect(t, aws.Options{}), pools.CacheOptions{})

			require.NoError(t, cache.Refresh(t.Context()))
			require.NoError(t, cache.IncreaseSize(t.Context(), general, 1))
			pool, err := cache.Pool(general)
			require.NoError(t, err)
			assert.Equal(t, 5, pool.TargetSize)
			assert.Contains(t, pool.Deletion.Obstacle().Cause, "cannot tell")
		})
	}
}

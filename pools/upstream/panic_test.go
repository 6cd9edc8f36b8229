package upstream_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	w "github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
	"github.com/ebb-autoscaler/ebb/pools"
)

func TestAPanicInOneGroupsReadLetsTheOthersGrow(t *testing.T) {
	provider, backend := start(t)
	provider.listGroups("broken", "general")
	provider.reply("NodeGroupIncreaseSize")
	// Options that fail are logged while their group is read.
	provider.handle("NodeGroupGetOptions", func(request w.Message) (w.Message, error) {
		if bytes.HasPrefix(request, w.String(1, "broken")) {
			return nil, status.Error(codes.Internal, "throttled")
		}
		return nil, nil
	})
	ctx := logr.NewContext(t.Context(), funcr.New(func(_, line string) {
		if strings.Contains(line, "throttled") {
			panic("a bug")
		}
	}, funcr.Options{Verbosity: 1}))
	cache := pools.NewCache(backend, pools.CacheOptions{})

	require.EqualError(t, cache.Refresh(ctx), `pool "broken": panic: a bug`)
	require.NoError(t, cache.IncreaseSize(ctx, "general", 1))
}

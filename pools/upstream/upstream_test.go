package upstream_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	w "github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/upstream"
	"github.com/ebb-autoscaler/ebb/pools/wire"
)

func TestPoolsRefreshesTheUpstreamAndReadsEachGroup(t *testing.T) {
	provider, backend := start(t)
	provider.listGroups("general")
	provider.reply("NodeGroupNodes",
		w.Embed(1, w.String(1, "stateless")),
		w.Embed(1, w.String(1, "running"), w.Embed(2, w.Int(1, 1), w.Embed(2))),
		w.Embed(1, w.String(1, "failed"), w.Embed(2, w.Int(1, 2), w.Embed(2, w.String(1, "QUOTA"), w.String(2, "no cores"), w.Int(3, 1)))),
		w.Embed(1, w.String(1, "deleting"), w.Embed(2, w.Int(1, 3))),
	)

	all, err := backend.Pools(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []pools.Pool{{
		ID: "general", MinSize: 1, MaxSize: 9, TargetSize: 3, Debug: "about general",
		Instances: []pools.Instance{
			{ID: "stateless"},
			{ID: "running", State: pools.InstanceRunning},
			{ID: "failed", State: pools.InstanceCreating, Error: &pools.InstanceError{Code: "QUOTA", Message: "no cores", OutOfResources: true}},
			{ID: "deleting", State: pools.InstanceDeleting},
		},
	}}, all)
	assert.Equal(t, []call{
		{"Refresh", nil},
		{"NodeGroups", nil},
		{"NodeGroupTargetSize", w.String(1, "general")},
		{"NodeGroupNodes", w.String(1, "general")},
	}, provider.takeCalls()[:4])
}

func TestOneFailingGroupDoesNotHideTheOthers(t *testing.T) {
	provider, backend := start(t)
	provider.listGroups("broken", "general")
	provider.handle("NodeGroupNodes", func(request w.Message) (w.Message, error) {
		if bytes.Equal(request, w.String(1, "broken")) {
			return nil, status.Error(codes.Internal, "throttled")
		}
		return nil, nil
	})

	all, err := backend.Pools(t.Context())
	var partial *pools.PartialError
	require.ErrorAs(t, err, &partial)
	require.EqualError(t, err, `pool "broken": upstream NodeGroupNodes: Internal: throttled`)
	require.Len(t, all, 1)
	assert.Equal(t, pools.ID("general"), all[0].ID)
}

func TestAFailedRefreshFailsTheRead(t *testing.T) {
	provider, backend := start(t)
	provider.listGroups("general")
	provider.fail("Refresh", codes.Unknown, "throttled")

	all, err := backend.Pools(t.Context())
	require.ErrorContains(t, err, "throttled")
	assert.Empty(t, all)
}

func TestAllOrNothingOutlastsAFailureToReadOptions(t *testing.T) {
	provider, backend := start(t)
	provider.listGroups("tpu")
	scaling := func() pools.Scaling {
		all, err := backend.Pools(t.Context())
		require.NoError(t, err)
		return all[0].Scaling
	}

	provider.reply("NodeGroupGetOptions", w.Embed(1, w.Int(6, 1)))
	assert.Equal(t, pools.AllOrNothing, scaling())
	provider.fail("NodeGroupGetOptions", codes.Internal, "throttled")
	assert.Equal(t, pools.AllOrNothing, scaling())
	provider.reply("NodeGroupGetOptions")
	assert.Equal(t, pools.Autoscaled, scaling())
}

func TestWritesReachTheUpstream(t *testing.T) {
	provider, backend := start(t)
	node := poolstest.Node("a")
	node.Labels, node.Annotations = map[string]string{"disk": "ssd"}, map[string]string{"team": "web"}
	want := []call{
		{"NodeGroupIncreaseSize", w.Fields(w.Int(1, 2), w.String(2, "general"))},
		{"NodeGroupDecreaseTargetSize", w.Fields(w.Int(1, -1), w.String(2, "general"))},
		{"NodeGroupNodes", w.String(1, "general")},
		{"NodeGroupDeleteNodes", w.Fields(
			w.Embed(1, w.Node("a"), w.Embed(3, w.String(1, "disk"), w.String(2, "ssd")), w.Embed(4, w.String(1, "team"), w.String(2, "web"))),
			w.String(2, "general"),
		)},
	}
	for _, write := range want {
		provider.reply(write.rpc)
	}

	require.NoError(t, backend.IncreaseSize(t.Context(), "general", 2))
	require.NoError(t, backend.DecreaseTargetSize(t.Context(), "general", -1))
	require.NoError(t, backend.DeleteNodes(t.Context(), "general", []pools.Node{node}))
	assert.Equal(t, want, provider.takeCalls())
}

func TestErrorsKeepTheirMeaningAndTheirCode(t *testing.T) {
	provider, backend := start(t)
	for code, want := range map[codes.Code]error{
		codes.NotFound:           pools.ErrUnknownPool,
		codes.InvalidArgument:    pools.ErrInvalid,
		codes.FailedPrecondition: pools.ErrOutOfBounds,
		codes.PermissionDenied:   pools.ErrDenied,
		codes.Unimplemented:      pools.ErrUnsupported,
	} {
		provider.fail("NodeGroupIncreaseSize", code, "the cause")
		err := backend.IncreaseSize(t.Context(), "general", 1)
		require.ErrorIs(t, err, want)
		require.ErrorContains(t, err, "the cause")
		assert.Equal(t, code, status.Code(err))
	}
}

func TestLocate(t *testing.T) {
	provider, backend := start(t)
	for want, reply := range map[pools.ID]w.Message{"general": w.Embed(1, w.String(1, "general")), "": nil} {
		provider.reply("NodeGroupForNode", reply)
		id, err := backend.Locate(t.Context(), poolstest.Node("a"))
		require.NoError(t, err)
		assert.Equal(t, want, id)
		assert.Equal(t, []call{{"NodeGroupForNode", w.Embed(1, w.Node("a"))}}, provider.takeCalls())
	}
}

func TestGPUs(t *testing.T) {
	provider, backend := start(t)
	label, err := backend.GPULabel(t.Context())
	require.NoError(t, err, "an upstream without the RPC has no GPUs")
	assert.Empty(t, label)

	provider.reply("GPULabel", w.String(1, "accelerator"))
	provider.reply("GetAvailableGPUTypes", w.Embed(1, w.String(1, "t4"), w.Embed(2)), w.Embed(1, w.String(1, "a100")))
	label, err = backend.GPULabel(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "accelerator", label)
	types, err := backend.GPUTypes(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"a100", "t4"}, types)
}

func TestAnUpstreamMayStartLaterAndIsNeverCleanedUp(t *testing.T) {
	socket := w.SocketPath(t)
	backend, err := upstream.Dial(upstream.Config{Address: "unix://" + socket})
	require.NoError(t, err)
	_, err = backend.Pools(t.Context())
	assert.Equal(t, codes.Unavailable, status.Code(err))

	provider := newProvider()
	provider.listGroups()
	provider.serve(t, "unix", socket)
	require.Eventually(t, func() bool {
		_, err := backend.Pools(t.Context())
		return err == nil
	}, time.Minute, 10*time.Millisecond)

	require.NoError(t, backend.Close())
	assert.Equal(t, []call{{"Refresh", nil}, {"NodeGroups", nil}}, provider.takeCalls())
}

func TestMutualTLS(t *testing.T) {
	authority := w.NewAuthority(t)
	transport, err := wire.MutualTLS(authority.Issue(t, t.TempDir()), logr.Discard())
	require.NoError(t, err)
	provider := newProvider()
	provider.listGroups("general")
	address := provider.serve(t, "tcp", "127.0.0.1:0", grpc.Creds(transport))

	dir := t.TempDir()
	files := w.NewAuthority(t).Issue(t, dir)
	backend := dial(t, upstream.Config{Address: address, CertFile: files.Cert, KeyFile: files.Key, CAFile: files.CA})
	_, err = backend.Pools(t.Context())
	require.ErrorContains(t, err, "unknown authority")

	authority.Issue(t, dir)
	require.Eventually(t, func() bool {
		all, err := backend.Pools(t.Context())
		return err == nil && len(all) == 1
	}, time.Minute, 10*time.Millisecond, "the new files must be used without a restart")
}

func TestDialRefusesABadConfig(t *testing.T) {
	for want, cfg := range map[string]upstream.Config{
		"must be host:port":      {},
		"an absolute path":       {Address: "unix://relative.sock"},
		"needs all three":        {Address: "127.0.0.1:1", CAFile: "ca.crt"},
		"certificate absent.crt": {Address: "127.0.0.1:1", CertFile: "absent.crt", KeyFile: "absent.key", CAFile: "ca.crt"},
	} {
		_, err := upstream.Dial(cfg)
		require.ErrorContains(t, err, want)
	}
}

package main

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/endpoint"
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/yandex"
)

// yandexEcho refuses to show a cluster, and says who asked for which.
type yandexEcho struct {
	k8s.UnimplementedClusterServiceServer
}

func (yandexEcho) Get(ctx context.Context, request *k8s.GetClusterRequest) (*k8s.Cluster, error) {
	return nil, status.Errorf(codes.PermissionDenied, "%s asked for %s", metadata.ValueFromIncomingContext(ctx, "authorization"), request.GetClusterId())
}

type yandexDirectory struct {
	endpoint.UnimplementedApiEndpointServiceServer
	address string
}

func (d yandexDirectory) List(context.Context, *endpoint.ListApiEndpointsRequest) (*endpoint.ListApiEndpointsResponse, error) {
	reply := &endpoint.ListApiEndpointsResponse{}
	for _, id := range []string{"compute", "iam", "managed-kubernetes", "operation"} {
		reply.Endpoints = append(reply.Endpoints, &endpoint.ApiEndpoint{Id: id, Address: d.address})
	}
	return reply, nil
}

// parseYandexFlags points the flags at a server on loopback.
func parseYandexFlags(t *testing.T, args ...string) *yandexFlags {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	server := grpc.NewServer()
	endpoint.RegisterApiEndpointServiceServer(server, yandexDirectory{address: address})
	k8s.RegisterClusterServiceServer(server, yandexEcho{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	f, flags := &yandexFlags{}, pflag.NewFlagSet("test", pflag.ContinueOnError)
	f.add(flags)
	require.NoError(t, flags.Parse(append([]string{"--yandex-endpoint=" + address, "--yandex-plaintext", "--yandex-cluster-id=catcluster"}, args...)))
	return f
}

func TestYandexFlagsReachTheCloud(t *testing.T) {
	f := parseYandexFlags(t, "--yandex-token-file="+write(t, "token", "t1.static\n"), "--yandex-node-group=1:5:web", "--yandex-node-group=0:2:batch")
	assert.False(t, f.config.DeleteInstances, "deletion is opt-in")
	bounds, err := f.bounds()
	require.NoError(t, err)
	assert.Equal(t, map[string]yandex.Bounds{"web": {Min: 1, Max: 5}, "batch": {Max: 2}}, bounds)

	backend, err := f.open(t.Context(), nil, logr.Discard())
	require.NoError(t, err)
	defer backend.(io.Closer).Close()
	_, err = backend.Pools(t.Context())
	require.ErrorIs(t, err, pools.ErrDenied)
	assert.ErrorContains(t, err, "[Bearer t1.static] asked for catcluster")
}

func TestYandexFlagMistakes(t *testing.T) {
	token, key := "--yandex-token-file="+write(t, "token", "t1.static"), "--yandex-key-file="+write(t, "key.json", "{}")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{token, "--yandex-cluster-id="}, "needs --yandex-cluster-id"},
		{nil, "exactly one of"},
		{[]string{token, key}, "exactly one of"},
		{[]string{key}, "--yandex-key-file: key validation failed"},
		{[]string{"--yandex-token-file=" + filepath.Join(t.TempDir(), "missing")}, "no such file"},
		{[]string{"--yandex-token-file=" + write(t, "token", "\n")}, "must hold one IAM token"},
		{[]string{token, "--yandex-node-group=web"}, "is not MIN:MAX:NAME"},
		{[]string{token, "--yandex-node-group=web:1:5"}, `the minimum is "web", not a number`},
		{[]string{token, "--yandex-node-group=5:1:web"}, "above the maximum"},
		{[]string{token, "--yandex-node-group=1:5:web", "--yandex-node-group=1:6:web"}, `names "web" twice`},
		{[]string{token, "--yandex-endpoint=127.0.0.1"}, "is not host:port"},
	} {
		_, err := parseYandexFlags(t, c.args...).open(t.Context(), nil, logr.Discard())
		assert.ErrorContains(t, err, c.want, "%q", c.args)
	}
}

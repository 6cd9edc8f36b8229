package externalgrpc_test

import (
	"cmp"
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	w "github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	patience        = time.Minute
	poll            = 10 * time.Millisecond
)

// serve runs a server until stop is called or the test ends, and returns its address.
func serve(t testing.TB, cfg externalgrpc.Config) (address string, stop func()) {
	t.Helper()
	cfg.Address = cmp.Or(cfg.Address, anyLoopbackPort)
	server, err := externalgrpc.Listen(cfg)
	require.NoError(t, err)
	return server.Addr().String(), run(t, server)
}

func run(t testing.TB, server *externalgrpc.Server) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-served)
	})
	t.Cleanup(stop)
	return stop
}

// autoscaler is a client that sends and receives bare bytes.
type autoscaler struct {
	t    testing.TB
	conn *grpc.ClientConn
}

func start(t testing.TB, cfg externalgrpc.Config) autoscaler {
	t.Helper()
	address, _ := serve(t, cfg)
	return connect(t, address, insecure.NewCredentials())
}

func connect(t testing.TB, address string, transport credentials.TransportCredentials) autoscaler {
	t.Helper()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	return autoscaler{t: t, conn: conn}
}

func (a autoscaler) try(rpc string, fields ...w.Message) (w.Message, error) {
	request := w.Fields(fields...)
	var reply w.Message
	err := a.conn.Invoke(a.t.Context(), w.Service+rpc, &request, &reply, grpc.ForceCodec(w.Codec{}))
	return reply, err
}

func (a autoscaler) call(rpc string, fields ...w.Message) w.Message {
	a.t.Helper()
	reply, err := a.try(rpc, fields...)
	require.NoError(a.t, err, rpc)
	return reply
}

// fails checks that a call ends with the code, and with the text in its message.
func (a autoscaler) fails(code codes.Code, text, rpc string, fields ...w.Message) {
	a.t.Helper()
	_, err := a.try(rpc, fields...)
	require.ErrorContains(a.t, err, text, rpc)
	assert.Equal(a.t, code.String(), status.Code(err).String(), rpc)
}

// group encodes the NodeGroup of a poolstest pool as field 1.
func group(id string, minimum int64) w.Message {
	return w.Embed(1, w.String(1, id), w.Int(2, minimum), w.Int(3, 5))
}

// resize encodes a request to increase or decrease a pool.
func resize(id string, delta int64) w.Message {
	return w.Fields(w.Int(1, delta), w.String(2, id))
}

// deletion encodes a request to delete one node.
func deletion(id, node string) w.Message {
	return w.Fields(w.Embed(1, w.Node(node)), w.String(2, id))
}

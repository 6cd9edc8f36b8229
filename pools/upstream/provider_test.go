package upstream_test

import (
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	w "github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
	"github.com/ebb-autoscaler/ebb/pools/upstream"
)

type handler func(request w.Message) (w.Message, error)

type call struct {
	rpc     string
	request w.Message
}

// provider is an upstream that knows no .proto file: it records the bytes that
// it is sent and answers with the bytes that a test gave it.
type provider struct {
	mu       sync.Mutex
	handlers map[string]handler
	calls    []call
}

func newProvider() *provider {
	return &provider{handlers: map[string]handler{}}
}

// start serves a provider on loopback and returns a back end for it.
func start(t *testing.T) (*provider, *upstream.Backend) {
	t.Helper()
	p := newProvider()
	return p, dial(t, upstream.Config{Address: p.serve(t, "tcp", "127.0.0.1:0")})
}

func dial(t *testing.T, cfg upstream.Config) *upstream.Backend {
	t.Helper()
	backend, err := upstream.Dial(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, backend.Close()) })
	return backend
}

func (p *provider) serve(t *testing.T, network, address string, opts ...grpc.ServerOption) string {
	t.Helper()
	return serve(t, grpc.NewServer(append(opts, grpc.ForceServerCodec(w.Codec{}), grpc.UnknownServiceHandler(p.answer))...), network, address)
}

// serve runs a server until the test ends, and returns its address.
func serve(t *testing.T, server *grpc.Server, network, address string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	require.NoError(t, err)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		server.Stop()
		assert.NoError(t, <-served)
	})
	return listener.Addr().String()
}

func (p *provider) answer(_ any, stream grpc.ServerStream) error {
	var request w.Message
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	method, _ := grpc.MethodFromServerStream(stream)
	rpc := strings.TrimPrefix(method, w.Service)

	p.mu.Lock()
	p.calls = append(p.calls, call{rpc, request})
	handle := p.handlers[rpc]
	p.mu.Unlock()
	if handle == nil {
		return status.Error(codes.Unimplemented, method)
	}
	reply, err := handle(request)
	if err != nil {
		return err
	}
	return stream.SendMsg(&reply)
}

func (p *provider) handle(rpc string, h handler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handlers[rpc] = h
}

func (p *provider) reply(rpc string, fields ...w.Message) {
	p.handle(rpc, func(w.Message) (w.Message, error) { return w.Fields(fields...), nil })
}

func (p *provider) fail(rpc string, code codes.Code, message string) {
	p.handle(rpc, func(w.Message) (w.Message, error) { return nil, status.Error(code, message) })
}

// takeCalls returns the calls since it was last called.
func (p *provider) takeCalls() []call {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls := p.calls
	p.calls = nil
	return calls
}

// listGroups answers a read with groups of 1 to 9 machines and a target of 3.
func (p *provider) listGroups(ids ...string) {
	var groups []w.Message
	for _, id := range ids {
		groups = append(groups, w.Embed(1, w.String(1, id), w.Int(2, 1), w.Int(3, 9), w.String(4, "about "+id)))
	}
	p.reply("Refresh")
	p.reply("NodeGroups", groups...)
	p.reply("NodeGroupTargetSize", w.Int(1, 3))
	p.reply("NodeGroupNodes")
}

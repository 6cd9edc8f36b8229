// Package otlptest receives spans on loopback, as a collector would.
package otlptest

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
)

// Receiver keeps every span that it is sent.
type Receiver struct {
	collector.UnimplementedTraceServiceServer

	// GRPCEndpoint and HTTPEndpoint are values for OTEL_EXPORTER_OTLP_ENDPOINT.
	GRPCEndpoint, HTTPEndpoint string

	mu    sync.Mutex
	spans Spans
}

// Start serves both protocols until the test ends.
func Start(t testing.TB) *Receiver {
	t.Helper()
	return StartWithTLS(t, nil)
}

// StartWithTLS is [Start] behind TLS, unless the configuration is nil.
func StartWithTLS(t testing.TB, config *tls.Config) *Receiver {
	t.Helper()
	scheme, transport := "http://", insecure.NewCredentials()
	if config != nil {
		scheme, transport = "https://", credentials.NewTLS(config)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r, grpcServer, mux := &Receiver{}, grpc.NewServer(grpc.Creds(transport)), http.NewServeMux()
	collector.RegisterTraceServiceServer(grpcServer, r)
	go func() { _ = grpcServer.Serve(listener) }()
	t.Cleanup(grpcServer.Stop)

	mux.HandleFunc("POST /v1/traces", r.serveHTTP)
	httpServer := httptest.NewUnstartedServer(mux)
	if httpServer.TLS = config; config == nil {
		httpServer.Start()
	} else {
		httpServer.StartTLS()
	}
	t.Cleanup(httpServer.Close)
	r.GRPCEndpoint, r.HTTPEndpoint = scheme+listener.Addr().String(), httpServer.URL
	return r
}

func (r *Receiver) serveHTTP(w http.ResponseWriter, request *http.Request) {
	var export collector.ExportTraceServiceRequest
	body, err := io.ReadAll(request.Body)
	if err == nil {
		err = proto.Unmarshal(body, &export)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.keep(&export)
}

// Export is the collector's RPC.
func (r *Receiver) Export(_ context.Context, export *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	r.keep(export)
	return &collector.ExportTraceServiceResponse{}, nil
}

func (r *Receiver) keep(export *collector.ExportTraceServiceRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, process := range export.GetResourceSpans() {
		resource := flatten(process.GetResource().GetAttributes())
		for _, scope := range process.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				r.spans = append(r.spans, decode(span, resource))
			}
		}
	}
}

// Spans returns those received so far.
func (r *Receiver) Spans() Spans {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.spans)
}

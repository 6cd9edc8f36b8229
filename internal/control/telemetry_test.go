package control

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/internal/telemetry"
	"github.com/ebb-autoscaler/ebb/internal/testing/otlptest"
	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/wire"
)

func TestTheMetricsTellOfBadSettingsAndAFailingBackEnd(t *testing.T) {
	file, backend := filepath.Join(t.TempDir(), "settings.yaml"), poolstest.TwoPools()
	require.NoError(t, os.WriteFile(file, []byte("dryRun: perhaps"), 0o600))
	cache := pools.NewCache(backend, pools.CacheOptions{})
	c, err := New(Config{Client: fake.NewClientset(), Namespace: "ebb", SettingsFile: file, Pools: cache, Logger: logr.Discard()})
	require.NoError(t, err)
	scrape := func() []string {
		page := httptest.NewRecorder()
		c.Metrics().ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
		return strings.Split(page.Body.String(), "\n")
	}
	assert.Subset(t, scrape(), []string{"ebb_settings_rejected 1", "ebb_dry_run 1", "ebb_leader 0", "ebb_backend_failing 0"})

	backend.On(poolstest.Pools, func(context.Context) error { return errors.New("throttled") })
	require.Error(t, cache.Refresh(t.Context()))
	assert.Subset(t, scrape(), []string{"ebb_backend_failing 1", "ebb_backend_last_read_timestamp_seconds 0"})
}

// BenchmarkObservedCalls makes a loop's 5,000 NodeGroupForNode calls in turn, over
// TCP on loopback. The client and the collector run in this process too.
func BenchmarkObservedCalls(b *testing.B) {
	silent, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, silent.Close()) })
	b.Run("unobserved", func(b *testing.B) { measureCalls(b, false, "", 1) })
	b.Run("metrics and list", func(b *testing.B) { measureCalls(b, true, "", 1) })
	b.Run("a hundredth of spans", func(b *testing.B) { measureCalls(b, true, otlptest.Start(b).HTTPEndpoint, 0.01) })
	b.Run("every span", func(b *testing.B) { measureCalls(b, true, otlptest.Start(b).HTTPEndpoint, 1) })
	b.Run("silent collector", func(b *testing.B) { measureCalls(b, true, "http://"+silent.Addr().String(), 1) })
}

func measureCalls(b *testing.B, observed bool, collector string, pollingShare float64) {
	for _, name := range []string{"TRACES_ENDPOINT", "PROTOCOL", "TRACES_PROTOCOL"} {
		b.Setenv("OTEL_EXPORTER_OTLP_"+name, "")
	}
	b.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector)
	tracing, stop := telemetry.StartTracing(b.Context(), telemetry.TracingConfig{PollingShare: pollingShare, Logger: logr.Discard()})
	b.Cleanup(stop)
	names := make([]string, 5000)
	for i := range names {
		names[i] = fmt.Sprint("node-", i)
	}
	cache := poolstest.ReadCache(b, poolstest.NewBackend(poolstest.Pool("general", names...)))
	c, err := New(Config{Client: fake.NewClientset(), Namespace: "ebb", Pools: cache, TracerProvider: tracing, Logger: logr.Discard()})
	require.NoError(b, err)
	config := externalgrpc.Config{Address: "127.0.0.1:0", Pools: cache, Policy: c.Policy()}
	if observed {
		config.Observers = c.Observers()
	}
	server, err := externalgrpc.Listen(config)
	require.NoError(b, err)
	go func() { _ = server.Serve(b.Context()) }()
	conn, err := grpc.NewClient(server.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, conn.Close()) })

	autoscaler := protos.NewCloudProviderClient(conn)
	var took []time.Duration
	for b.Loop() {
		for _, name := range names {
			started := time.Now()
			_, err := autoscaler.NodeGroupForNode(b.Context(), &protos.NodeGroupForNodeRequest{Node: wire.EncodeNode(poolstest.Node(name))})
			took = append(took, time.Since(started))
			require.NoError(b, err)
		}
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "µs-median")
	b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "µs-p99")
}

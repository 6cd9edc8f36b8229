package telemetry

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/testing/otlptest"
	"github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
	"github.com/ebb-autoscaler/ebb/internal/version"
	"github.com/ebb-autoscaler/ebb/pools"
)

const (
	endpointVariable = "OTEL_EXPORTER_OTLP_ENDPOINT"
	protocolVariable = "OTEL_EXPORTER_OTLP_PROTOCOL"
)

type environment map[string]string

// set replaces every OTEL_ variable, so that no test sends spans to a developer's own collector.
func (e environment) set(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for name, value := range e {
		t.Setenv(name, value)
	}
}

// start returns a provider, and a function that waits until its spans have been exported.
func (e environment) start(t *testing.T, pollingShare float64) (_ trace.TracerProvider, flush func()) {
	t.Helper()
	e.set(t)
	provider, stop := StartTracing(t.Context(), TracingConfig{Instance: "pod_1", PollingShare: pollingShare, Logger: logr.Discard()})
	t.Cleanup(stop)
	return provider, func() { require.NoError(t, provider.(*sdktrace.TracerProvider).ForceFlush(t.Context())) }
}

func emit(ctx context.Context, provider trace.TracerProvider, name string, attributes ...attribute.KeyValue) {
	_, span := provider.Tracer("test").Start(ctx, name, trace.WithAttributes(attributes...))
	if name == "failed" {
		span.SetStatus(codes.Error, "no answer")
	}
	span.End()
}

func TestSpansArriveOverEitherProtocol(t *testing.T) {
	receiver := otlptest.Start(t)
	for name, variables := range map[string]environment{
		"default": {endpointVariable: receiver.HTTPEndpoint},
		"grpc":    {endpointVariable: receiver.GRPCEndpoint, protocolVariable: "grpc"},
		"traces only": {
			"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": receiver.HTTPEndpoint + "/v1/traces", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf", protocolVariable: "grpc",
		},
	} {
		variables["OTEL_RESOURCE_ATTRIBUTES"] = "k8s.cluster.name=prod"
		provider, flush := variables.start(t, 1)
		emit(t.Context(), provider, name)
		flush()

		spans := receiver.Spans().Named(name)
		require.Len(t, spans, 1, name)
		assert.Subset(t, spans[0].Resource, map[string]string{
			"service.name": "ebb", "service.version": version.Get().Version, "service.instance.id": "pod_1", "k8s.cluster.name": "prod",
		})
	}
}

func TestSpansArriveOverMutualTLS(t *testing.T) {
	authority := wiretest.NewAuthority(t)
	collector, ebb := authority.Issue(t, t.TempDir()), authority.Issue(t, t.TempDir())
	certificate, err := tls.LoadX509KeyPair(collector.Cert, collector.Key)
	require.NoError(t, err)
	receiver := otlptest.StartWithTLS(t, &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert})

	for protocol, endpoint := range map[string]string{"http/protobuf": receiver.HTTPEndpoint, "grpc": receiver.GRPCEndpoint} {
		provider, flush := environment{
			endpointVariable: endpoint, protocolVariable: protocol, "OTEL_EXPORTER_OTLP_CERTIFICATE": ebb.CA,
			"OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE": ebb.Cert, "OTEL_EXPORTER_OTLP_CLIENT_KEY": ebb.Key,
		}.start(t, 1)
		name := "sent over " + path.Base(protocol)
		emit(t.Context(), provider, name)
		flush()

		assert.Len(t, receiver.Spans().Named(name), 1, protocol)
	}
}

func TestAMistakeTurnsTracingOffAndSaysWhy(t *testing.T) {
	endpoint := otlptest.Start(t).HTTPEndpoint
	bare := strings.TrimPrefix(endpoint, "http://")
	for _, test := range []struct {
		variables environment
		complaint string
	}{
		{environment{}, ""},
		{environment{endpointVariable: endpoint, "OTEL_SDK_DISABLED": "true"}, ""},
		{environment{endpointVariable: endpoint, "OTEL_TRACES_EXPORTER": "none"}, ""},
		{environment{endpointVariable: endpoint, "OTEL_TRACES_EXPORTER": "zipkin"}, "must be otlp or none"},
		{environment{endpointVariable: bare}, endpointVariable + " must be a URL"},
		{environment{endpointVariable: "grpc://user:secret@" + bare}, endpointVariable + " must be a URL"},
		{environment{endpointVariable: endpoint, protocolVariable: "http/json"}, "must be grpc or http/protobuf"},
		{environment{endpointVariable: endpoint, "OTEL_EXPORTER_OTLP_HEADERS": "Authorization: Bearer secret=="}, "HEADERS must be a list"},
		{environment{endpointVariable: endpoint, "OTEL_EXPORTER_OTLP_HEADERS": "key=secret%"}, "HEADERS must be a list"},
		{environment{endpointVariable: endpoint, "OTEL_EXPORTER_OTLP_HEADERS": "a/secret=="}, "HEADERS must be a list"},
		{environment{endpointVariable: "http://user:secret%@" + bare, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": endpoint}, endpointVariable + " must be a URL"},
		{environment{endpointVariable: endpoint, queueSizeVariable: "-1"}, "must be a whole number from 1"},
	} {
		test.variables.set(t)
		var logged strings.Builder
		provider, stop := StartTracing(t.Context(), TracingConfig{Logger: funcr.New(func(_, line string) { logged.WriteString(line) }, funcr.Options{})})
		_, span := provider.Tracer("test").Start(t.Context(), "test")
		stop()

		assert.False(t, span.SpanContext().IsValid(), test.variables)
		assert.Contains(t, logged.String(), test.complaint)
		assert.Equal(t, test.complaint == "", logged.Len() == 0, logged.String())
		assert.NotContains(t, logged.String(), "secret")
	}
}

func TestThinningKeepsChangesErrorsAndANodeThatIsLetGo(t *testing.T) {
	receiver := otlptest.Start(t)
	provider, flush := environment{endpointVariable: receiver.HTTPEndpoint}.start(t, 0)
	polling := pools.PollingKey.Bool(true)

	emit(t.Context(), provider, "routine", polling)
	for name, reported := range map[string]int{"standing": 3, "let go": 2, "kept": 10} {
		emit(t.Context(), provider, name, polling, externalgrpc.PoolMinimumKey.Int(3), externalgrpc.ReportedMinimumKey.Int(reported))
	}
	emit(t.Context(), provider, "failed", polling)
	emit(t.Context(), provider, "change", pools.PollingKey.Bool(false))
	emit(t.Context(), provider, "plan")
	flush()

	var names []string
	for _, span := range receiver.Spans() {
		names = append(names, span.Name)
	}
	assert.ElementsMatch(t, []string{"let go", "failed", "change", "plan"}, names)
}

func TestAFloodOfPollingDoesNotCrowdOutAChange(t *testing.T) {
	receiver := otlptest.Start(t)
	provider, flush := environment{endpointVariable: receiver.HTTPEndpoint, queueSizeVariable: "8"}.start(t, 1)
	const changes = 8
	for range changes {
		for range 500 {
			emit(t.Context(), provider, "routine", pools.PollingKey.Bool(true))
		}
		emit(t.Context(), provider, "change")
	}
	flush()
	assert.Len(t, receiver.Spans().Named("change"), changes)
}

func TestASilentCollectorHoldsUpNeitherSpansNorTheStop(t *testing.T) {
	// Nobody accepts its connections.
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, silent.Close()) })
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		// With these, an export that was waited for would outlast the test.
		environment{
			endpointVariable: "http://" + silent.Addr().String(), protocolVariable: protocol,
			"OTEL_EXPORTER_OTLP_TIMEOUT": "3600000", "OTEL_BSP_EXPORT_TIMEOUT": "3600000",
		}.set(t)
		provider, stop := StartTracing(t.Context(), TracingConfig{PollingShare: 1, Logger: logr.Discard()})
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			for i := range 3 * pollingQueueSize {
				emit(t.Context(), provider, "call", pools.PollingKey.Bool(i%2 == 0))
			}
			stop()
		}()
		select {
		case <-stopped:
		case <-time.After(time.Minute):
			require.FailNow(t, "it waits for the collector", protocol)
		}
	}
}

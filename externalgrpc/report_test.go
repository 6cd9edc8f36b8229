package externalgrpc_test

import (
	"context"
	"errors"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	w "github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/upstream"
)

// recording keeps spans in memory.
type recording struct{ *tracetest.SpanRecorder }

// serving describes a server whose calls, and whose back end's, are recorded.
func (r recording) serving(t *testing.T, backend pools.Backend) externalgrpc.Config {
	t.Helper()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r))
	cache := pools.NewCache(backend, pools.CacheOptions{TracerProvider: provider})
	require.NoError(t, cache.Refresh(t.Context()))
	return externalgrpc.Config{Pools: cache, Observers: externalgrpc.Observers{TracerProvider: provider}}
}

// last returns the span of that name that ended last, or nil.
func (r recording) last(name string) sdktrace.ReadOnlySpan {
	for _, span := range slices.Backward(r.Ended()) {
		if path.Base(span.Name()) == name {
			return span
		}
	}
	return nil
}

func TestEveryCallIsReportedWithWhatWasAltered(t *testing.T) {
	reported := make(chan externalgrpc.Call, 10)
	ca := start(t, externalgrpc.Config{
		Pools: poolstest.ReadCache(t, poolstest.TwoPools()), Policy: policy{},
		Observers: externalgrpc.Observers{OnCall: func(_ context.Context, call externalgrpc.Call) { reported <- call }},
	})
	altered := func(kind externalgrpc.AlterationKind, pool pools.ID, minimums externalgrpc.Minimums) []externalgrpc.Alteration {
		return []externalgrpc.Alteration{{Kind: kind, Pool: pool, Minimums: minimums}}
	}
	hidden := altered(externalgrpc.HiddenPool, "batch", externalgrpc.Minimums{})
	raised := altered(externalgrpc.PoolMinimum, "general", externalgrpc.Minimums{Real: 1, Pool: 3, Reported: 3})
	lowered := altered(externalgrpc.NodeMinimum, "general", externalgrpc.Minimums{Real: 1, Pool: 3, Reported: 2})
	refused := altered(externalgrpc.RefusedDeletion, "general", externalgrpc.Minimums{})

	_, err := grpc_health_v1.NewHealthClient(ca.conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	require.NoError(t, err)
	require.Empty(t, reported, "a health check is not the autoscaler's")

	for _, step := range []struct {
		request w.Message
		want    externalgrpc.Call
		failed  bool
	}{
		{nil, externalgrpc.Call{Method: "NodeGroups", Alterations: slices.Concat(hidden, raised)}, false},
		{w.Embed(1, w.Node("a")), externalgrpc.Call{Method: "NodeGroupForNode", Pool: "general", Nodes: []string{"a"}, Alterations: lowered}, false},
		{w.Embed(1, w.Node("b")), externalgrpc.Call{Method: "NodeGroupForNode", Pool: "general", Nodes: []string{"b"}, Alterations: raised}, false},
		{w.Embed(1, w.Node("x")), externalgrpc.Call{Method: "NodeGroupForNode", Pool: "batch", Nodes: []string{"x"}, Alterations: hidden}, false},
		{w.Embed(1, w.Node("stray")), externalgrpc.Call{Method: "NodeGroupForNode", Nodes: []string{"stray"}}, false},
		{w.String(1, "general"), externalgrpc.Call{Method: "NodeGroupGetOptions", Pool: "general", Code: codes.Unimplemented}, false},
		{resize("batch", 1), externalgrpc.Call{Method: "NodeGroupIncreaseSize", Pool: "batch", Change: externalgrpc.Increased, Delta: 1, Code: codes.NotFound, Alterations: hidden}, true},
		{deletion("general", "a"), externalgrpc.Call{Method: "NodeGroupDeleteNodes", Pool: "general", Nodes: []string{"a"}, Change: externalgrpc.Deleted, Delta: -1}, false},
		{deletion("general", "b"), externalgrpc.Call{
			Method: "NodeGroupDeleteNodes", Pool: "general", Nodes: []string{"b"}, Change: externalgrpc.Deleted, Delta: -1, Code: codes.FailedPrecondition, Alterations: refused,
		}, true},
	} {
		_, err := ca.try(step.want.Method, step.request)
		got := <-reported
		assert.Equal(t, step.failed, got.Failed(), got.Method)
		assert.Equal(t, err == nil, got.Err == nil, got.Method)
		step.want.Start, step.want.Duration, step.want.Err = got.Start, got.Duration, got.Err
		assert.Equal(t, step.want, got)
	}
}

func TestAChangeLogsOneLineAndAReadOnlyAtDebugLevel(t *testing.T) {
	for verbosity, linesForARead := range []int{0, 1} {
		lines := make(chan string, 10)
		cfg := recording{tracetest.NewSpanRecorder()}.serving(t, poolstest.TwoPools())
		cfg.Logger = funcr.New(func(_, line string) { lines <- line }, funcr.Options{Verbosity: verbosity})
		ca := start(t, cfg)
		assert.Contains(t, <-lines, "Serving")

		ca.call("NodeGroupIncreaseSize", resize("general", 2))
		assert.Regexp(t, `"rpc"="NodeGroupIncreaseSize" "pool"="general" "delta"=2 "traceID"="[0-9a-f]{32}" "code"="OK" "duration"=`, <-lines)
		ca.call("NodeGroupDeleteNodes", deletion("general", "a"))
		assert.Contains(t, <-lines, `"nodes"=["a"]`)
		ca.fails(codes.NotFound, "nope", "NodeGroupDecreaseTargetSize", resize("nope", -1))
		assert.Contains(t, <-lines, `"code"="NotFound"`)
		assert.Empty(t, lines)

		ca.call("NodeGroups")
		assert.Len(t, lines, linesForARead)
	}
}

func TestASpanSaysHowTheAnswerWasAltered(t *testing.T) {
	spans := recording{tracetest.NewSpanRecorder()}
	cfg := spans.serving(t, poolstest.TwoPools())
	cfg.Policy = policy{}
	ca := start(t, cfg)

	ca.call("NodeGroupForNode", w.Embed(1, w.Node("a")))
	assert.Subset(t, spans.last("NodeGroupForNode").Attributes(), []attribute.KeyValue{
		attribute.String("ebb.altered", "NodeMinimum"), attribute.String("ebb.pool", "general"), attribute.StringSlice("ebb.nodes", []string{"a"}),
		attribute.Int("ebb.minimum.real", 1), attribute.Int("ebb.minimum.pool", 3), attribute.Int("ebb.minimum.reported", 2),
	})

	ca.call("NodeGroups")
	events := spans.last("NodeGroups").Events()
	require.Len(t, events, 2)
	assert.Equal(t, []attribute.KeyValue{attribute.String("ebb.altered", "HiddenPool"), attribute.String("ebb.pool", "batch")}, events[0].Attributes)
	assert.Contains(t, events[1].Attributes, attribute.Int("ebb.minimum.reported", 3))

	ca.fails(codes.FailedPrecondition, "must stay", "NodeGroupDeleteNodes", w.Embed(1, w.Node("a")), deletion("general", "b"))
	refusal := spans.last("NodeGroupDeleteNodes")
	assert.Contains(t, refusal.Attributes(), attribute.String("ebb.altered", "RefusedDeletion"))
	assert.Equal(t, sdktrace.Status{Code: otelcodes.Error, Description: "refused: two nodes must stay"}, refusal.Status())
	assert.Nil(t, spans.last("backend DeleteNodes"))
}

func TestTheExpandersSpanNamesItsChoice(t *testing.T) {
	spans := recording{tracetest.NewSpanRecorder()}
	ca := startExpander(t, externalgrpc.ExpanderConfig{Observers: spans.serving(t, poolstest.TwoPools()).Observers})
	pod := podRequesting("web", "2")

	ca.bestOptions(from135.option("roomy", 1, pod), from135.option("tight", 1, pod), from135.template("roomy", "16"), from135.template("tight", "3"))

	span := spans.last("BestOptions")
	require.NotNil(t, span)
	assert.Contains(t, span.Attributes(), attribute.StringSlice("ebb.chosen", []string{"tight"}))
}

func TestOneTraceRunsThroughAnUpstreamProvider(t *testing.T) {
	inner, outer := recording{tracetest.NewSpanRecorder()}, recording{tracetest.NewSpanRecorder()}
	address, _ := serve(t, inner.serving(t, poolstest.TwoPools()))
	wrapped, err := upstream.Dial(upstream.Config{Address: address})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, wrapped.Close()) })

	start(t, outer.serving(t, wrapped)).call("NodeGroupDeleteNodes", deletion("general", "a"))

	chain := []sdktrace.ReadOnlySpan{
		outer.last("NodeGroupDeleteNodes"), outer.last("backend DeleteNodes"), inner.last("NodeGroupDeleteNodes"), inner.last("backend DeleteNodes"),
	}
	for i, span := range chain[1:] {
		assert.Equal(t, chain[0].SpanContext().TraceID(), span.SpanContext().TraceID())
		assert.Equal(t, chain[i].SpanContext().SpanID(), span.Parent().SpanID())
	}
	assert.Equal(t, trace.SpanKindServer, chain[0].SpanKind())
}

func TestAWriteThatOutlivesItsCallEndsInTheSameTrace(t *testing.T) {
	spans, backend := recording{tracetest.NewSpanRecorder()}, poolstest.TwoPools()
	ca := start(t, spans.serving(t, backend))
	ctx, giveUp := context.WithCancel(t.Context())
	finish := make(chan struct{})
	backend.On(poolstest.IncreaseSize, func(context.Context) error {
		giveUp()
		select {
		case <-finish:
		case <-time.After(patience):
		}
		return errors.New("no quota\xff")
	})

	require.Error(t, ca.conn.Invoke(ctx, w.Service+"NodeGroupIncreaseSize", new(resize("general", 1)), new(w.Message), grpc.ForceCodec(w.Codec{})))
	require.Eventually(t, func() bool { return spans.last("NodeGroupIncreaseSize") != nil }, patience, poll)
	require.Nil(t, spans.last("backend IncreaseSize"))
	close(finish)

	require.Eventually(t, func() bool { return spans.last("backend IncreaseSize") != nil }, patience, poll)
	write := spans.last("backend IncreaseSize")
	assert.Equal(t, spans.last("NodeGroupIncreaseSize").SpanContext(), write.Parent())
	assert.Equal(t, "no quota", write.Status().Description)
}

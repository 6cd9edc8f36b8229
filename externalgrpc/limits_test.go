package externalgrpc_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	w "github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
	"github.com/ebb-autoscaler/ebb/pools"
)

// wordy refuses a deletion at great length.
type wordy struct{ policy }

func (wordy) CheckDelete(pools.Pool, []pools.Node) error {
	return errors.New(strings.Repeat("x", 1<<20))
}

func TestOversizedArgumentsAreNotRepeated(t *testing.T) {
	const enough = 4096
	huge := strings.Repeat("x", 1<<20)
	nodes := func(count int) w.Message {
		return w.Fields(append(slices.Repeat([]w.Message{w.Embed(1, w.Node("stray"))}, count), w.String(2, "general"))...)
	}
	lines, reported, spans := make(chan string, 10), make(chan externalgrpc.Call, 1), recording{tracetest.NewSpanRecorder()}
	cfg := spans.serving(t, poolstest.TwoPools())
	cfg.Policy, cfg.Logger = wordy{}, funcr.New(func(_, line string) { lines <- line }, funcr.Options{Verbosity: 1})
	cfg.Observers.OnCall = func(_ context.Context, call externalgrpc.Call) { reported <- call }
	ca := start(t, cfg)
	assert.Contains(t, <-lines, "Serving")

	for _, tc := range []struct {
		rpc     string
		request w.Message
		code    codes.Code
		want    string
	}{
		{"NodeGroupIncreaseSize", resize(huge, 1), codes.InvalidArgument, "has 1048576 bytes, and the limit is 1024"},
		{"NodeGroupNodes", w.String(1, huge), codes.InvalidArgument, "the limit is 1024"},
		{"NodeGroupForNode", w.Embed(1, w.Node(huge)), codes.InvalidArgument, "the limit is 1024"},
		{"PricingNodePrice", w.Embed(1, w.Node(huge)), codes.InvalidArgument, "the limit is 1024"},
		{"NodeGroupDeleteNodes", w.Fields(w.Embed(1, w.String(1, huge)), w.String(2, "general")), codes.InvalidArgument, "the limit is 1024"},
		{"NodeGroupDeleteNodes", nodes(5001), codes.InvalidArgument, "the limit is 5000"},
		{"NodeGroupDeleteNodes", nodes(5000), codes.InvalidArgument, "is not in pool"},
		{"NodeGroupDeleteNodes", deletion("general", "a"), codes.FailedPrecondition, "xxx..."},
	} {
		_, err := ca.try(tc.rpc, tc.request)
		require.ErrorContains(t, err, tc.want, tc.rpc)
		assert.Equal(t, tc.code, status.Code(err), tc.rpc)

		call, line, span := <-reported, <-lines, spans.last(tc.rpc)
		assert.Contains(t, line, tc.want)
		for place, text := range map[string]string{
			"answer": err.Error(), "log": line, "span": fmt.Sprint(span.Attributes(), span.Status()),
			"observer": fmt.Sprint(call.Pool, slices.Compact(call.Nodes), call.Err),
		} {
			assert.Less(t, len(text), enough, "the %s of %s", place, tc.rpc)
		}
	}
}

func TestTheExpanderRefusesWhatIsCostlyToDecode(t *testing.T) {
	ca, f := startExpander(t, externalgrpc.ExpanderConfig{}), from135
	for want, request := range map[string]w.Message{
		"the limit is 1024":          f.option(strings.Repeat("x", 1<<20), 1),
		"the limit of 3 MiB":         f.option("general", 1, w.Object(strings.Repeat("x", 4<<20))),
		"the limit of 100000 fields": f.option("general", 1, w.Embed(2, slices.Repeat([]w.Message{w.Embed(2)}, 1_000_000)...)),
		"a pod of group":             f.option("general", 1, podRequesting("web", "1e-999999999")),
		"the template of group":      w.Fields(f.option("general", 1), f.template("general", "1e-999999999")),
	} {
		_, err := ca.tryBestOptions(request)
		require.ErrorContains(t, err, want)
		assert.Equal(t, codes.InvalidArgument, status.Code(err), want)
	}
}

func TestTheExpanderChoosesWhateverTheAmounts(t *testing.T) {
	ca, f := startExpander(t, externalgrpc.ExpanderConfig{}), from135
	// The label is a commit's hash, and no quantity.
	labelled := w.Embed(1, w.Embed(11, w.String(1, "commit"), w.String(2, "12e3456")))
	endless, plain := podRequesting("endless", "1e400"), w.Fields(labelled, podRequesting("plain", "1"))
	assert.Equal(t, chosen("small", 1), ca.bestOptions(
		f.option("endless", 1, endless, plain), f.option("small", 1, endless, plain),
		f.template("endless", "1e400"), f.template("small", "2"),
	))
}

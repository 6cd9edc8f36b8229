package externalgrpc

import (
	"context"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/ebb-autoscaler/ebb/pools"
)

const tracerName = "github.com/ebb-autoscaler/ebb/externalgrpc"

// The attributes on the span of a call whose answer Ebb changed.
const (
	// alteredKey holds the [AlterationKind].
	alteredKey = attribute.Key("ebb.altered")
	// These hold the [Minimums].
	realMinimumKey     = attribute.Key("ebb.minimum.real")
	PoolMinimumKey     = attribute.Key("ebb.minimum.pool")
	ReportedMinimumKey = attribute.Key("ebb.minimum.reported")
)

// Observers are told of the autoscaler's calls. Every field is optional. The
// functions must not block, and may be called concurrently.
type Observers struct {
	TracerProvider trace.TracerProvider
	// Links returns the traces that led to a change, before the change is made.
	Links func(Call) []trace.Link
	// OnCall is called as each call is answered, with its span in the context.
	OnCall func(context.Context, Call)
}

// describeSpan puts a call on its span. An answer about many pools has an event
// for each alteration, since attributes have room for one.
func describeSpan(span trace.Span, call *Call) {
	attributes := append(make([]attribute.KeyValue, 0, 10),
		semconv.RPCSystemNameGRPC, semconv.RPCResponseStatusCode(call.Code.String()), pools.PollingKey.Bool(call.Change == ""))
	if call.Pool != "" {
		attributes = append(attributes, call.Pool.Attribute())
	}
	if len(call.Nodes) > 0 {
		attributes = append(attributes, pools.NodesKey.StringSlice(firstNames(call.Nodes)))
	}
	if call.Delta != 0 {
		attributes = append(attributes, pools.DeltaKey.Int(call.Delta))
	}
	if len(call.Chosen) > 0 {
		attributes = append(attributes, attribute.StringSlice("ebb.chosen", firstNames(call.Chosen)))
	}
	for i, altered := range call.Alterations {
		switch {
		case altered.Pool == call.Pool:
			attributes = append(attributes, altered.attributes()...)
			continue
		case i == 0:
			attributes = append(attributes, alteredKey.String(string(altered.Kind)))
		}
		span.AddEvent("altered", trace.WithAttributes(append(altered.attributes(), altered.Pool.Attribute())...))
	}
	span.SetAttributes(attributes...)
	if call.Failed() {
		span.SetStatus(otelcodes.Error, strings.ToValidUTF8(call.Err.Error(), ""))
	}
}

func (a Alteration) attributes() []attribute.KeyValue {
	kind := alteredKey.String(string(a.Kind))
	if a.Kind != PoolMinimum && a.Kind != NodeMinimum {
		return []attribute.KeyValue{kind}
	}
	return []attribute.KeyValue{kind, realMinimumKey.Int(a.Minimums.Real), PoolMinimumKey.Int(a.Minimums.Pool), ReportedMinimumKey.Int(a.Minimums.Reported)}
}

// logCall writes a call's one line. That of a read is at verbosity 1.
func logCall(log logr.Logger, call *Call, span trace.SpanContext) {
	if call.Change == "" && !log.V(1).Enabled() {
		return
	}
	log = log.WithValues(logFields(call, span)...)
	switch {
	case call.Change == "":
		log.V(1).Info("Answered a call", "err", call.Err)
	case call.Change == Expanded && call.Err != nil:
		// The autoscaler logs this only at verbosity 4.
		log.Error(call.Err, "Leaving the choice of a pool to the autoscaler")
	case call.Change == Expanded:
		log.Info("Chose the cheapest way to grow", "pools", firstNames(call.Chosen))
	case call.Err != nil:
		log.Error(call.Err, "Could not resize a pool for the autoscaler")
	default:
		log.Info("Resized a pool for the autoscaler")
	}
}

func logFields(call *Call, span trace.SpanContext) []any {
	var fields []any
	if call.Pool != "" {
		fields = append(fields, "pool", call.Pool)
	}
	if call.Delta != 0 {
		fields = append(fields, "delta", call.Delta)
	}
	if len(call.Nodes) > 0 {
		fields = append(fields, "nodes", firstNames(call.Nodes))
	}
	if len(call.Alterations) > 0 {
		fields = append(fields, "altered", call.Alterations)
	}
	if span.IsSampled() {
		fields = append(fields, "traceID", span.TraceID().String())
	}
	return append(fields, "code", call.Code.String(), "duration", call.Duration)
}

package pools

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	corev1 "k8s.io/api/core/v1"
)

const tracerName = "github.com/ebb-autoscaler/ebb/pools"

// The attributes that Ebb's spans share.
const (
	// PollingKey is true on the span of a read that is made over and over.
	PollingKey = attribute.Key("ebb.polling")
	PoolKey    = attribute.Key("ebb.pool")
	NodesKey   = attribute.Key("ebb.nodes")
	// DeltaKey is the change in a pool's target that was asked for.
	DeltaKey = attribute.Key("ebb.delta")
	// minimumKey is the minimum that a back end was asked to set.
	minimumKey = attribute.Key("ebb.minimum")
)

// Attribute names the pool in a span.
func (id ID) Attribute() attribute.KeyValue { return PoolKey.String(string(id)) }

func nodesAttribute(nodes ...Node) attribute.KeyValue {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return NodesKey.StringSlice(names)
}

// traced calls the back end in a span. That lasts as long as the call does,
// which can be longer than its caller waits.
func (c *Cache) traced(ctx context.Context, method string, call func(context.Context) error, attributes ...attribute.KeyValue) error {
	ctx, span := c.tracer.Start(ctx, "backend "+method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
	defer span.End()
	err := call(ctx)
	if err != nil && !errors.Is(err, ErrUnsupported) {
		// A cloud may say anything, and one invalid byte would fail a whole export.
		span.SetStatus(codes.Error, strings.ToValidUTF8(err.Error(), ""))
	}
	return err
}

// tracedRead returns a read that is made in a span.
func tracedRead[T any](c *Cache, method string, read func(context.Context) (T, error), attributes ...attribute.KeyValue) func(context.Context) (T, error) {
	return func(ctx context.Context) (value T, err error) {
		err = c.traced(ctx, method, func(ctx context.Context) error {
			value, err = read(ctx)
			return err
		}, append(attributes, PollingKey.Bool(true))...)
		return value, err
	}
}

// Pricer returns the back end's prices, which are not cached, and false if it has none.
func (c *Cache) Pricer() (Pricer, bool) {
	pricer, ok := c.backend.(Pricer)
	return tracedPricer{c, pricer}, ok
}

type tracedPricer struct {
	cache  *Cache
	pricer Pricer
}

func (p tracedPricer) NodePrice(ctx context.Context, node Node, start, end time.Time) (float64, error) {
	return tracedRead(p.cache, "NodePrice", func(ctx context.Context) (float64, error) {
		return p.pricer.NodePrice(ctx, node, start, end)
	}, nodesAttribute(node))(ctx)
}

func (p tracedPricer) PodPrice(ctx context.Context, pod *corev1.Pod, start, end time.Time) (float64, error) {
	return tracedRead(p.cache, "PodPrice", func(ctx context.Context) (float64, error) {
		return p.pricer.PodPrice(ctx, pod, start, end)
	})(ctx)
}

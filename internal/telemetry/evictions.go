package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ebb-autoscaler/ebb/internal/act/move"
)

type evictionResult string

const (
	evictionMade    evictionResult = "evicted"
	evictionRefused evictionResult = "refused"
	evictionTooLate evictionResult = "gone"
	evictionFailed  evictionResult = "failed"
)

func resultOf(err error) evictionResult {
	switch {
	case err == nil:
		return evictionMade
	case apierrors.IsTooManyRequests(err):
		return evictionRefused
	case apierrors.IsNotFound(err):
		return evictionTooLate
	}
	return evictionFailed
}

// Evicting counts each eviction, and gives it a span.
func (l *Leader) Evicting(evict move.EvictFunc) move.EvictFunc {
	return func(ctx context.Context, eviction *policyv1.Eviction) error {
		ctx, span := l.tracer.Start(ctx, "evict", trace.WithSpanKind(trace.SpanKindClient),
			trace.WithAttributes(semconv.K8SNamespaceName(eviction.Namespace), semconv.K8SPodName(eviction.Name)))
		defer span.End()
		err := evict(ctx, eviction)
		result := resultOf(err)
		span.SetAttributes(attribute.String("ebb.result", string(result)))
		if result == evictionRefused || result == evictionFailed {
			span.SetStatus(codes.Error, err.Error())
		}
		l.metrics.evictions.WithLabelValues(string(result)).Inc()
		return err
	}
}

package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"go.opentelemetry.io/otel/trace"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// drainIDs derives the IDs of a drain's own span, or of one of its steps, from
// the claim. Every process thus agrees on them, with nothing more stored.
func drainIDs(node *corev1.Node, claim *marks.Claim, step ebbv1.DrainStep) trace.SpanContext {
	drain := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", node.Name, node.UID, claim.ClaimedAt.UnixNano()))
	span := sha256.Sum256(append(drain[:], step...))
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(drain[:]), SpanID: trace.SpanID(span[:])})
}

// DrainLink points at the trace of a claimed node's drain.
func DrainLink(node *corev1.Node, claim *marks.Claim) trace.Link {
	return trace.Link{SpanContext: drainIDs(node, claim, "")}
}

type chosenIDs struct{}

// withIDs is for the context of one call to Start, and must not reach a child's.
func withIDs(ctx context.Context, ids trace.SpanContext) context.Context {
	return context.WithValue(ctx, chosenIDs{}, ids)
}

// idGenerator gives a span the IDs that [withIDs] chose, or else random ones.
type idGenerator struct{}

func (g idGenerator) NewIDs(ctx context.Context) (id trace.TraceID, _ trace.SpanID) {
	if ids, chosen := ctx.Value(chosenIDs{}).(trace.SpanContext); chosen {
		return ids.TraceID(), ids.SpanID()
	}
	_, _ = rand.Read(id[:]) // It never fails.
	return id, g.NewSpanID(ctx, id)
}

func (idGenerator) NewSpanID(ctx context.Context, _ trace.TraceID) (id trace.SpanID) {
	if ids, chosen := ctx.Value(chosenIDs{}).(trace.SpanContext); chosen {
		return ids.SpanID()
	}
	_, _ = rand.Read(id[:])
	return id
}

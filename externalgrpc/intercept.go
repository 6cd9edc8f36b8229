package externalgrpc

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-logr/logr"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/wire"
)

// intercept gives each of the autoscaler's calls a status code, and reports it.
func (s *Server) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	name := strings.TrimPrefix(info.FullMethod, "/")
	service, method, _ := strings.Cut(name, "/")
	if service != s.service {
		return handler(ctx, request) // It is a health check.
	}
	call := &Call{Method: method, Start: time.Now(), Change: changeOf(request)}
	if err := checkSize(request); err != nil {
		// Nothing of such a request is reported but what it was for.
		handler = func(context.Context, any) (any, error) { return nil, err }
	} else {
		call.describe(request)
	}
	log := s.log.WithValues("rpc", method)
	ctx, span := s.tracer.Start(wire.ReceiveTrace(ctx), name, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(semconv.RPCMethod(name)))
	defer span.End()
	ctx = context.WithValue(logr.NewContext(ctx, log), callKey{}, call)
	if s.observers.Links != nil && call.Change != "" && span.IsRecording() {
		observe(log, func() {
			for _, link := range s.observers.Links(*call) {
				span.AddLink(link)
			}
		})
	}

	reply, err := answer(ctx, request, handler)
	call.Duration, call.Code, call.Err = time.Since(call.Start), codeOf(err), clip(err)
	if span.IsRecording() {
		describeSpan(span, call)
	}
	logCall(log, call, span.SpanContext())
	if s.observers.OnCall != nil {
		observe(log, func() { s.observers.OnCall(ctx, *call) })
	}
	if err != nil {
		return nil, status.Error(call.Code, call.Err.Error())
	}
	return reply, nil
}

// answer runs a handler so that it ends in time, and survives its panic.
func answer(ctx context.Context, request any, handler grpc.UnaryHandler) (reply any, err error) {
	if deadline, ok := ctx.Deadline(); ok {
		// Giving up first lets the autoscaler log the cause instead of a bare timeout.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-min(time.Second, time.Until(deadline)/5)))
		defer cancel()
	}
	err = recovering(logr.FromContextOrDiscard(ctx), func() error {
		reply, err = handler(ctx, request)
		return err
	})
	return reply, err
}

// observe keeps an observer's panic from failing the call.
func observe(log logr.Logger, observer func()) {
	_ = recovering(log, func() error {
		observer()
		return nil
	})
}

// recovering turns a panic into an error.
func recovering(log logr.Logger, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			log.Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	return call()
}

// errRefused marks the refusal of a [Policy].
var errRefused = errors.New("refused")

// errorCodes is searched in order. The autoscaler acts on Unimplemented alone.
var errorCodes = []struct {
	err  error
	code codes.Code
}{
	{errRefused, codes.FailedPrecondition},
	{pools.ErrNotReady, codes.Unavailable},
	{pools.ErrUnknownPool, codes.NotFound},
	{pools.ErrInvalid, codes.InvalidArgument},
	{pools.ErrOutOfBounds, codes.FailedPrecondition},
	{pools.ErrDenied, codes.PermissionDenied},
	{pools.ErrUnsupported, codes.Unimplemented},
	{context.DeadlineExceeded, codes.DeadlineExceeded},
	{context.Canceled, codes.Canceled},
}

func codeOf(err error) codes.Code {
	for _, known := range errorCodes {
		if errors.Is(err, known.err) {
			return known.code
		}
	}
	// This covers nil, and keeps the code of a back end that speaks gRPC itself.
	if carried, ok := status.FromError(err); ok {
		return carried.Code()
	}
	return codes.Internal
}

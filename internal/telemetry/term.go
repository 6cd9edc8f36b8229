package telemetry

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

const tracerName = "github.com/ebb-autoscaler/ebb/internal/telemetry"

// unreadable stands for the step of a claim that cannot be read.
const unreadable marks.Step = "Unreadable"

// Term is the telemetry of one term of leadership. Its methods are for the
// loop's goroutine. A scrape reads only what they have published, so it never
// waits for a pass.
type Term struct {
	metrics *Metrics
	tracer  trace.Tracer

	// claims are those of the last view, by node.
	claims map[string]planner.Claimed
	rota   rota

	lastPass atomic.Pointer[time.Time]
	sight    atomic.Pointer[sight]
	census   atomic.Pointer[census]
}

// Features say what works. A nil one is not wanted.
type Features struct {
	Webhook, Steering *bool
}

// sight is what one pass saw.
type sight struct {
	Features
	claims      map[marks.Step]int
	oldestClaim time.Time
	pools       []planner.PoolSummary
}

// Lead begins a term. Its gauges are reported until ctx ends.
func (m *Metrics) Lead(ctx context.Context, provider trace.TracerProvider) *Term {
	t := &Term{metrics: m, tracer: provider.Tracer(tracerName)}
	t.lastPass.Store(new(time.Now()))
	m.term.Store(t)
	context.AfterFunc(ctx, func() { m.term.CompareAndSwap(t, nil) })
	return t
}

// See takes the view with which a pass begins.
func (t *Term) See(ctx context.Context, view *planner.View, features Features) {
	t.followDrains(ctx, view)
	seen := &sight{Features: features, claims: map[marks.Step]int{}, pools: view.PoolSummaries()}
	for _, claimed := range view.Claims() {
		if claimed.Claim == nil {
			seen.claims[unreadable]++
			continue
		}
		seen.claims[claimed.Claim.Step]++
		if seen.oldestClaim.IsZero() || claimed.Claim.ClaimedAt.Before(seen.oldestClaim) {
			seen.oldestClaim = claimed.Claim.ClaimedAt
		}
	}
	t.sight.Store(seen)
}

// Passed notes that a pass which saw the cluster has ended, well or not.
func (t *Term) Passed() { t.lastPass.Store(new(time.Now())) }

// Failed counts a pass that ended in an error.
func (t *Term) Failed() { t.metrics.passFailures.Inc() }

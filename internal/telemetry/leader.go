package telemetry

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

const tracerName = "github.com/ebb-autoscaler/ebb/internal/telemetry"

// unreadable stands for the step of a claim that cannot be read.
const unreadable ebbv1.DrainStep = "Unreadable"

// Leader is the telemetry of a process for as long as it holds the Lease. Its methods are for the
// loop's goroutine. A scrape reads only what they have published, so it never
// waits for a pass.
type Leader struct {
	metrics *Metrics
	tracer  trace.Tracer

	// claims are those of the last view, by node.
	claims map[string]*decide.Node
	// neededFor has the latest codes of each needed node.
	neededFor map[string][]ebbv1.Code

	lastPass   atomic.Pointer[time.Time]
	passCounts atomic.Pointer[passCounts]
	planCounts atomic.Pointer[planCounts]
	account    atomic.Pointer[state.Savings]
}

// Features say what works. A nil one is not wanted.
type Features struct {
	Webhook, Steering *bool
}

// passCounts is what one pass saw.
type passCounts struct {
	Features
	claims      map[ebbv1.DrainStep]int
	oldestClaim time.Time
	pools       []ebbv1.PoolSummary
}

// Lead returns a Leader, whose gauges are reported until ctx ends.
func (m *Metrics) Lead(ctx context.Context, provider trace.TracerProvider) *Leader {
	l := &Leader{metrics: m, tracer: provider.Tracer(tracerName)}
	l.lastPass.Store(new(time.Now()))
	m.leader.Store(l)
	context.AfterFunc(ctx, func() { m.leader.CompareAndSwap(l, nil) })
	return l
}

// See takes the view with which a pass begins.
func (l *Leader) See(ctx context.Context, view *decide.View, features Features) {
	l.followDrains(ctx, view)
	seen := &passCounts{Features: features, claims: map[ebbv1.DrainStep]int{}, pools: report.Pools(view)}
	for _, claimed := range view.Claimed {
		if claimed.Claim == nil {
			seen.claims[unreadable]++
			continue
		}
		seen.claims[claimed.Claim.Step]++
		if seen.oldestClaim.IsZero() || claimed.Claim.ClaimedAt.Before(seen.oldestClaim) {
			seen.oldestClaim = claimed.Claim.ClaimedAt
		}
	}
	l.passCounts.Store(seen)
}

// Account takes the latest account of savings, which nobody changes afterwards.
func (l *Leader) Account(account *state.Savings) { l.account.Store(account) }

// Passed notes that a pass which saw the cluster has ended, well or not.
func (l *Leader) Passed() { l.lastPass.Store(new(time.Now())) }

// Failed counts a pass that ended in an error.
func (l *Leader) Failed() { l.metrics.passFailures.Inc() }

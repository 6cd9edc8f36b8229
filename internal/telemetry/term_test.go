package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/otlptest"
)

const namespace = "ebb"

// scene shows a term a cluster that the test edits by hand. The end-to-end tests have a real drain.
type scene struct {
	*ct.Builder
	t       *testing.T
	now     time.Time
	state   state.State
	metrics *Metrics
	term    *Term
}

func newScene(t *testing.T, provider trace.TracerProvider) *scene {
	s := &scene{Builder: &ct.Builder{}, t: t, now: ct.Now}
	s.restart(provider)
	return s
}

func (s *scene) restart(provider trace.TracerProvider) {
	s.metrics = NewMetrics(func() Condition { return Condition{} })
	s.term = s.metrics.Lead(s.t.Context(), provider)
}

func (s *scene) view() *planner.View {
	input, err := planner.InputFrom(s.Cluster(), namespace, nil, s.now)
	require.NoError(s.t, err)
	input.State = &s.state
	return planner.Look(input)
}

// pass shows the term the cluster, and lets a minute go by.
func (s *scene) pass() {
	s.term.See(s.t.Context(), s.view(), Features{})
	s.now = s.now.Add(time.Minute)
}

func (s *scene) claim(node *corev1.Node) {
	marks.Claim{Namespace: namespace, By: marks.NodeOptimization, Pool: "general"}.Take(node, s.now)
	s.pass()
}

func (s *scene) claimOf(node *corev1.Node) *marks.Claim {
	claim, err := marks.ClaimOf(node)
	require.NoError(s.t, err)
	return claim
}

func (s *scene) enter(node *corev1.Node, step marks.Step) {
	s.claimOf(node).Enter(node, step, s.now)
	s.pass()
}

func (s *scene) evict(answer error) {
	evict := s.term.Evicting(func(context.Context, *policyv1.Eviction) error { return answer })
	require.Equal(s.t, answer, evict(s.term.InDrain(s.t.Context(), s.view().Claims()[0]), &policyv1.Eviction{ObjectMeta: ct.Meta("shop", "web-0")}))
}

func (s *scene) plan() {
	_, err := s.term.Plan(s.t.Context(), s.view())
	require.NoError(s.t, err)
}

func (s *scene) scrape() []string {
	page := httptest.NewRecorder()
	s.metrics.Handler().ServeHTTP(page, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, "/metrics", nil))
	return strings.Split(page.Body.String(), "\n")
}

func TestADrainIsOneTraceAcrossARestart(t *testing.T) {
	receiver := otlptest.Start(t)
	before, flushBefore := environment{endpointVariable: receiver.HTTPEndpoint}.start(t, 1)
	after, flushAfter := environment{endpointVariable: receiver.HTTPEndpoint}.start(t, 1)
	s := newScene(t, before)
	node := s.Node("n1")

	s.claim(node)
	s.evict(nil)
	s.enter(node, marks.Draining)
	s.restart(after)
	s.pass()
	s.evict(nil)
	s.enter(node, marks.Waiting)
	s.enter(node, marks.HandingOver)
	s.enter(node, marks.HandedOver)
	assert.Subset(t, s.scrape(), []string{`ebb_claimed_nodes{step="HandedOver"} 1`, `ebb_claimed_nodes{step="Draining"} 0`})
	s.Nodes = nil
	s.pass()
	s.pass()
	flushBefore()
	flushAfter()

	spans := receiver.Spans()
	require.Len(t, spans, 7)
	drain := spans.Named("drain")[0]
	assert.Equal(t, "drain(Draining(evict evict) Waiting HandingOver HandedOver)", spans.Tree(drain))
	assert.Equal(t, map[string]string{"k8s.node.name": "n1", "ebb.pool": "general", "ebb.by": "NodeOptimization", "ebb.outcome": "removed"}, drain.Attributes)
	var minutes []string
	for _, span := range append(spans.Children(drain), drain) {
		minutes = append(minutes, fmt.Sprint(span.Start.Sub(ct.Now).Minutes(), "-", span.End.Sub(ct.Now).Minutes()))
	}
	assert.Equal(t, []string{"0-3", "3-4", "4-5", "5-6", "0-6"}, minutes)
	assert.Subset(t, s.scrape(), []string{
		`ebb_drains_total{outcome="removed"} 1`, `ebb_drain_duration_seconds_sum{outcome="removed"} 360`,
		fmt.Sprint("ebb_freed_cpu_cores_total ", node.Status.Allocatable.Cpu().Value()), "ebb_oldest_claim_age_seconds 0",
	})
}

func TestANodeThatGoesInMidDrainIsNoSaving(t *testing.T) {
	s := newScene(t, noop.NewTracerProvider())
	s.claim(s.Node("n1"))
	s.Nodes = nil
	s.pass()

	assert.Subset(t, s.scrape(), []string{`ebb_drains_total{outcome="lost"} 1`, `ebb_drains_total{outcome="removed"} 0`, "ebb_freed_cpu_cores_total 0"})
}

func TestAMinimumCountsAsLoweredBeforeThePoolHasShrunk(t *testing.T) {
	s := newScene(t, noop.NewTracerProvider())
	s.state.EditPool("general", func(pool *state.Pool) {
		pool.Lowering = &state.Lowering{BackendOriginal: 2, Floor: 1, Reported: 2, Requested: 1, Applied: 1, Lowest: 1, Highest: 1}
	})
	input := s.view().Input
	input.Pools = []state.PoolFacts{{Name: "general", MinSize: 1, TargetSize: 2}}
	s.term.See(t.Context(), planner.Look(input), Features{})

	assert.Contains(t, s.scrape(), `ebb_pool_minimum_lowered_nodes{pool="general"} 1`)
}

func TestAnUndoneDrainSaysWhyAndTheNextIsAnotherTrace(t *testing.T) {
	receiver := otlptest.Start(t)
	provider, flush := environment{endpointVariable: receiver.HTTPEndpoint}.start(t, 1)
	s := newScene(t, provider)
	node := s.Node("n1")

	s.claim(node)
	s.evict(apierrors.NewTooManyRequests("the budget is spent", 0))
	s.evict(errors.New("no answer"))
	s.state.BackOffFrom("n1", state.BackOff{Cause: "No pod moved.", ClaimedAt: s.claimOf(node).ClaimedAt}, time.Minute, s.now)
	s.claimOf(node).Undo(node)
	s.pass()
	s.claim(node)
	s.claimOf(node).Undo(node)
	s.pass()
	flush()

	spans := receiver.Spans()
	drains := spans.Named("drain").With("ebb.outcome", "undone")
	require.Len(t, drains, 2)
	assert.Equal(t, []string{"drain(Draining(evict evict))", "No pod moved."}, []string{spans.Tree(drains[0]), drains[0].Error})
	assert.Equal(t, []string{"drain(Draining)", "Its claim was taken off."}, []string{spans.Tree(drains[1]), drains[1].Error})
	assert.Subset(t, s.scrape(), []string{
		`ebb_drains_total{outcome="undone"} 2`, `ebb_drains_total{outcome="removed"} 0`, "ebb_freed_cpu_cores_total 0",
		`ebb_evictions_total{result="refused"} 1`, `ebb_evictions_total{result="failed"} 1`, `ebb_evictions_total{result="evicted"} 0`,
	})
}

func TestASamplerKeepsOrDropsADrainWhole(t *testing.T) {
	receiver := otlptest.Start(t)
	provider, flush := environment{endpointVariable: receiver.HTTPEndpoint, "OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"}.start(t, 1)
	s := newScene(t, provider)
	const drains = 40
	for range drains {
		s.claim(s.Node("n1"))
		s.evict(nil)
		s.Nodes = nil
		s.pass()
	}
	flush()

	spans := receiver.Spans()
	kept := spans.Named("drain")
	assert.InDelta(t, drains/2, len(kept), drains/4)
	assert.Len(t, spans, 3*len(kept))
	for _, drain := range kept {
		assert.Equal(t, "drain(Draining(evict))", spans.Tree(drain))
	}
}

func TestNeededNodesTakeTurnsAtBeingExplained(t *testing.T) {
	s := newScene(t, noop.NewTracerProvider())
	s.HeldNode("held").Status.Allocatable = nil
	const full = explainedPerPlan + 8
	for i := range full {
		node := s.Node(fmt.Sprint("full-", i))
		s.App(node.Name, node.Status.Allocatable.Cpu().String(), node.Name)
	}
	noRoom := func(nodes int) string { return fmt.Sprint(`ebb_node_reasons{code="NoRoom",verdict="needed"} `, nodes) }

	s.plan()
	assert.Subset(t, s.scrape(), []string{
		fmt.Sprint(`ebb_nodes{verdict="needed"} `, full), `ebb_nodes{verdict="held"} 1`, `ebb_nodes{verdict="remove"} 0`,
		`ebb_node_reasons{code="NodeMarker",verdict="held"} 1`, noRoom(explainedPerPlan), `ebb_node_reasons{code="NotYetKnown",verdict="needed"} 8`,
	})
	for range 3 {
		s.plan()
		assert.Contains(t, s.scrape(), noRoom(full))
		assert.NotContains(t, strings.Join(s.scrape(), "\n"), "NotYetKnown")
	}
}

func TestAFormerLeaderReportsNothingOfTheCluster(t *testing.T) {
	s := newScene(t, noop.NewTracerProvider())
	s.Node("n1")
	ctx, resign := context.WithCancel(t.Context())
	s.term = s.metrics.Lead(ctx, noop.NewTracerProvider())
	s.plan()
	s.term.See(ctx, s.view(), Features{Webhook: new(true), Steering: new(false)})
	const leaders = `ebb_(nodes|node_reasons|last_pass|last_plan|claimed|oldest|pool_|webhook|steering)`
	assert.Subset(t, s.scrape(), []string{"ebb_leader 1", "ebb_webhook_working 1", "ebb_steering_working 0", "ebb_autoscaler_last_call_timestamp_seconds 0"})
	assert.Regexp(t, leaders, s.scrape())

	resign()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Contains(t, s.scrape(), "ebb_leader 0") }, time.Minute, time.Millisecond)
	s.plan() // A pass may end after its term.
	assert.NotRegexp(t, leaders, s.scrape())
}

// BenchmarkPlan compares a plan that feeds the metrics with the steps alone.
func BenchmarkPlan(b *testing.B) {
	input, err := planner.InputFrom(ct.Large(ct.Mixed, 5000, 1).Cluster(), namespace, nil, ct.Now)
	require.NoError(b, err)
	term := NewMetrics(nil).Lead(b.Context(), noop.NewTracerProvider())
	var alone, measured time.Duration
	for b.Loop() {
		started := time.Now()
		_, stepsErr := planner.Look(input).Steps()
		between := time.Now()
		_, planErr := term.Plan(b.Context(), planner.Look(input))
		alone, measured = alone+between.Sub(started), measured+time.Since(between)
		require.NoError(b, errors.Join(stepsErr, planErr))
	}
	b.ReportMetric(alone.Seconds()/float64(b.N), "s/steps")
	b.ReportMetric(measured.Seconds()/float64(b.N), "s/with-metrics")
}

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

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/otlptest"
)

const namespace = "ebb"

// fixture shows a leader a cluster that the test edits by hand. The end-to-end tests have a real drain.
type fixture struct {
	*ct.Builder
	t       *testing.T
	now     time.Time
	state   state.State
	metrics *Metrics
	leader  *Leader
}

func newFixture(t *testing.T, provider trace.TracerProvider) *fixture {
	s := &fixture{Builder: &ct.Builder{}, t: t, now: ct.Now}
	s.restart(provider)
	return s
}

func (s *fixture) restart(provider trace.TracerProvider) {
	s.metrics = NewMetrics(func() Condition { return Condition{} })
	s.leader = s.metrics.Lead(s.t.Context(), provider)
}

func (s *fixture) view() *decide.View {
	input, err := decide.InputFrom(s.Cluster(), namespace, nil, s.now)
	require.NoError(s.t, err)
	input.State = &s.state
	return decide.NewView(input)
}

// pass shows the leader the cluster, and lets a minute go by.
func (s *fixture) pass() {
	s.leader.See(s.t.Context(), s.view(), Features{})
	s.now = s.now.Add(time.Minute)
}

func (s *fixture) claim(node *corev1.Node) {
	marks.Claim{Namespace: namespace, By: ebbv1.NodeOptimization, Pool: "general"}.Take(node, s.now)
	s.pass()
}

func (s *fixture) claimOf(node *corev1.Node) *marks.Claim {
	claim, err := marks.ClaimOf(node)
	require.NoError(s.t, err)
	return claim
}

func (s *fixture) enter(node *corev1.Node, step ebbv1.DrainStep) {
	s.claimOf(node).Enter(node, step, s.now)
	s.pass()
}

func (s *fixture) evict(answer error) {
	evict := s.leader.Evicting(func(context.Context, *policyv1.Eviction) error { return answer })
	require.Equal(s.t, answer, evict(s.leader.InDrain(s.t.Context(), s.view().Claimed[0]), &policyv1.Eviction{ObjectMeta: ct.Meta("shop", "web-0")}))
}

// plan explains the needed nodes whose names have a prefix.
func (s *fixture) plan(explained string) {
	view := s.view()
	done := s.leader.Planning(s.t.Context(), view)
	plan, err := planner.Plan(view, planner.Options{Explain: func(n *decide.Node) bool { return strings.HasPrefix(n.Name, explained) }})
	done(plan, err)
	require.NoError(s.t, err)
}

func (s *fixture) scrape() []string {
	page := httptest.NewRecorder()
	s.metrics.Handler().ServeHTTP(page, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, "/metrics", nil))
	return strings.Split(page.Body.String(), "\n")
}

func TestADrainIsOneTraceAcrossARestart(t *testing.T) {
	receiver := otlptest.Start(t)
	before, flushBefore := environment{endpointVariable: receiver.HTTPEndpoint}.start(t, 1)
	after, flushAfter := environment{endpointVariable: receiver.HTTPEndpoint}.start(t, 1)
	s := newFixture(t, before)
	node := s.Node("n1")

	s.claim(node)
	s.evict(nil)
	s.enter(node, ebbv1.Draining)
	s.restart(after)
	s.pass()
	s.evict(nil)
	s.enter(node, ebbv1.Waiting)
	s.enter(node, ebbv1.HandingOver)
	s.enter(node, ebbv1.HandedOver)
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
	s := newFixture(t, noop.NewTracerProvider())
	s.claim(s.Node("n1"))
	s.Nodes = nil
	s.pass()

	assert.Subset(t, s.scrape(), []string{`ebb_drains_total{outcome="lost"} 1`, `ebb_drains_total{outcome="removed"} 0`, "ebb_freed_cpu_cores_total 0"})
}

func TestAMinimumCountsAsLoweredBeforeThePoolHasShrunk(t *testing.T) {
	s := newFixture(t, noop.NewTracerProvider())
	s.state.EditPool("general", func(pool *state.Pool) {
		pool.Lowering = &state.Lowering{BackendOriginal: 2, Floor: 1, Reported: 2, Requested: 1, Applied: 1, Lowest: 1, Highest: 1}
	})
	input := s.view().Input
	input.PoolFacts = []state.PoolFacts{{Name: "general", MinSize: 1, TargetSize: 2}}
	s.leader.See(t.Context(), decide.NewView(input), Features{})

	assert.Contains(t, s.scrape(), `ebb_pool_minimum_lowered_nodes{pool="general"} 1`)
}

func TestAnUndoneDrainSaysWhyAndTheNextIsAnotherTrace(t *testing.T) {
	receiver := otlptest.Start(t)
	provider, flush := environment{endpointVariable: receiver.HTTPEndpoint}.start(t, 1)
	s := newFixture(t, provider)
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
	s := newFixture(t, provider)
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

func TestANeededNodeKeepsItsReasonsUntilItsNextTurn(t *testing.T) {
	s := newFixture(t, noop.NewTracerProvider())
	s.HeldNode("held").Status.Allocatable = nil
	const full = 9
	for i := range full {
		node := s.Node(fmt.Sprint("full-", i))
		s.App(node.Name, node.Status.Allocatable.Cpu().String(), node.Name)
	}
	noRoom := func(nodes int) string { return fmt.Sprint(`ebb_node_reasons{code="NoRoom",verdict="needed"} `, nodes) }

	s.plan("full-0")
	assert.Subset(t, s.scrape(), []string{
		fmt.Sprint(`ebb_nodes{verdict="needed"} `, full), `ebb_nodes{verdict="held"} 1`, `ebb_nodes{verdict="remove"} 0`,
		`ebb_node_reasons{code="NodeMarker",verdict="held"} 1`, noRoom(1), `ebb_node_reasons{code="NotYetKnown",verdict="needed"} 8`,
	})
	for _, explained := range []string{"full", "nobody"} {
		s.plan(explained)
		assert.Contains(t, s.scrape(), noRoom(full))
		assert.NotContains(t, strings.Join(s.scrape(), "\n"), "NotYetKnown")
	}
}

func TestAFormerLeaderReportsNothingOfTheCluster(t *testing.T) {
	s := newFixture(t, noop.NewTracerProvider())
	s.Node("n1")
	ctx, resign := context.WithCancel(t.Context())
	s.leader = s.metrics.Lead(ctx, noop.NewTracerProvider())
	s.plan("")
	s.leader.See(ctx, s.view(), Features{Webhook: new(true), Steering: new(false)})
	const leaders = `ebb_(nodes|node_reasons|last_pass|last_plan|claimed|oldest|pool_|webhook|steering)`
	assert.Subset(t, s.scrape(), []string{"ebb_leader 1", "ebb_webhook_working 1", "ebb_steering_working 0", "ebb_autoscaler_last_call_timestamp_seconds 0"})
	assert.Regexp(t, leaders, s.scrape())

	resign()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Contains(t, s.scrape(), "ebb_leader 0") }, time.Minute, time.Millisecond)
	s.plan("") // A pass may end after its term.
	assert.NotRegexp(t, leaders, s.scrape())
}

package telemetry

import (
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/version"
)

var (
	// rpcBuckets run from an answer from memory to the autoscaler's deadline.
	rpcBuckets   = []float64{.0001, .00025, .001, .0025, .005, .025, .1, .5, 1, 2.5, 5}
	planBuckets  = []float64{.01, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}
	drainBuckets = []float64{10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200}
)

// Metrics are those of one process. No label takes the name of a node or a pod.
type Metrics struct {
	registry *prometheus.Registry
	// term is nil on a standby.
	leader atomic.Pointer[Leader]
	// lastCall is in Unix nanoseconds.
	lastCall atomic.Int64

	rpcs, altered, drains, evictions                  *prometheus.CounterVec
	rpcDuration, drainDuration                        *prometheus.HistogramVec
	planDuration                                      prometheus.Histogram
	passFailures, freedCores, freedMemory, freedPrice prometheus.Counter
}

// NewMetrics returns metrics that ask for the process's condition at each scrape.
func NewMetrics(condition func() Condition) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	with := promauto.With(m.registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histograms := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	m.rpcs = counters("ebb_rpcs_total", "Calls from the autoscaler, by gRPC status.", "method", "code")
	m.rpcDuration = histograms("ebb_rpc_duration_seconds", "Time taken to answer the autoscaler.", rpcBuckets, "method")
	m.altered = counters("ebb_altered_answers_total", "Answers about a pool that were not the back end's.", "kind")
	m.planDuration = with.NewHistogram(prometheus.HistogramOpts{Name: "ebb_plan_duration_seconds", Help: "Time taken to plan.", Buckets: planBuckets})
	m.passFailures = counter("ebb_pass_failures_total", "Passes of the loop that ended in an error.")
	m.drains = counters("ebb_drains_total", "Drains that ended.", "outcome")
	m.drainDuration = histograms("ebb_drain_duration_seconds", "Time from a claim to the node's removal or return.", drainBuckets, "outcome")
	m.evictions = counters("ebb_evictions_total", "Calls to the Eviction API.", "result")
	m.freedCores = counter("ebb_freed_cpu_cores_total", "Allocatable CPU of the nodes that were drained and removed.")
	m.freedMemory = counter("ebb_freed_memory_bytes_total", "Allocatable memory of the nodes that were drained and removed.")
	m.freedPrice = counter("ebb_freed_hourly_price_total", "Summed hourly price of the nodes that were drained and removed.")
	startAtZero(m.drains, removed, undone, lost)
	startAtZero(m.evictions, evictionMade, evictionRefused, evictionTooLate, evictionFailed)
	startAtZero(m.altered, externalgrpc.HiddenPool, externalgrpc.PoolMinimum, externalgrpc.NodeMinimum, externalgrpc.RefusedDeletion)

	build := version.Get()
	with.NewGauge(prometheus.GaugeOpts{
		Name: "ebb_build_info", Help: "The running build. Always 1.", ConstLabels: prometheus.Labels{"version": build.Version, "go_version": build.Go},
	}).Set(1)
	m.registry.MustRegister(gauges{m, condition}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// startAtZero lets increase() see a counter's first step.
func startAtZero[T ~string](counters *prometheus.CounterVec, values ...T) {
	for _, value := range values {
		counters.WithLabelValues(string(value))
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	// A pool whose name is no valid label must not take the other metrics with it.
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// CountCall takes one call from the autoscaler.
func (m *Metrics) CountCall(call externalgrpc.Call) {
	m.rpcs.WithLabelValues(call.Method, call.Code.String()).Inc()
	m.rpcDuration.WithLabelValues(call.Method).Observe(call.Duration.Seconds())
	for _, alteration := range call.Alterations {
		m.altered.WithLabelValues(string(alteration.Kind)).Inc()
	}
	if call.Change != externalgrpc.Expanded {
		m.lastCall.Store(call.Start.UnixNano())
	}
}

package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/savings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Condition is what any process knows of itself, leader or not.
type Condition struct {
	DryRun, Paused, SettingsRejected bool
	// Companion is true when no autoscaler is meant to call the provider.
	Companion bool
	// Backend is nil if there is none.
	Backend *BackendCondition
}

// BackendCondition is how the reads of the back end go.
type BackendCondition struct {
	Failing  bool
	LastRead time.Time
}

// gauges are worked out at each scrape, so that one which no longer applies is absent and not stale.
type gauges struct {
	metrics   *Metrics
	condition func() Condition
}

// Describe says nothing, which is how a collector tells that its metrics vary.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	s, now, leader := scrape(out), g.condition(), g.metrics.leader.Load()
	s.flag("ebb_leader", "Whether this process is the one that acts.", leader != nil)
	s.flag("ebb_dry_run", "Whether the settings in force are a dry run.", now.DryRun)
	s.flag("ebb_paused", "Whether an operator has paused or disconnected Ebb.", now.Paused)
	s.flag("ebb_settings_rejected", "Whether the settings as written are not in force.", now.SettingsRejected)
	if now.Backend != nil {
		s.flag("ebb_backend_failing", "Whether the last read of the back end failed, for any pool.", now.Backend.Failing)
		s.time("ebb_backend_last_read_timestamp_seconds", "When the back end last answered.", now.Backend.LastRead)
	}
	if !now.Companion {
		s.time("ebb_autoscaler_last_call_timestamp_seconds", "When the autoscaler last called the provider.", time.Unix(0, g.metrics.lastCall.Load()))
	}
	if leader == nil {
		return
	}
	s.time("ebb_last_pass_timestamp_seconds", "When the loop last finished a look at the cluster, or else began to lead.", *leader.lastPass.Load())
	if seen := leader.passCounts.Load(); seen != nil {
		seen.collect(s)
	}
	if counted := leader.planCounts.Load(); counted != nil {
		counted.collect(s)
	}
	if account := leader.account.Load(); account != nil {
		collectSavings(s, account)
	}
}

// collectSavings has only gauges, since a replacement costs more than it saves until its nodes have gone.
func collectSavings(s scrape, account *state.Savings) {
	saved := savings.Total(account, time.Now())
	s.gauge("ebb_saved_price", "All that Ebb has saved, net of the nodes that were bought back.", saved.Amount, nil)
	s.gauge("ebb_saved_node_seconds", "The same in the time that nodes would have run.", saved.NodeHours*time.Hour.Seconds(), nil)
	for pool, rate := range account.Rates {
		name := prometheus.Labels{"pool": pool}
		s.gauge("ebb_saving_hourly_price", "What is being saved an hour in the pool. It is negative in one that Ebb has grown.", rate.HourlyPrice, name)
		s.gauge("ebb_saving_nodes", "How many nodes fewer the pool has for Ebb's work.", rate.Nodes, name)
	}
}

func (seen *passCounts) collect(s scrape) {
	for _, step := range append(ebbv1.DrainSteps(), unreadable) {
		s.gauge("ebb_claimed_nodes", "Nodes on their way out.", float64(seen.claims[step]), prometheus.Labels{"step": string(step)})
	}
	var age time.Duration
	if !seen.oldestClaim.IsZero() {
		age = time.Since(seen.oldestClaim)
	}
	s.gauge("ebb_oldest_claim_age_seconds", "Age of the oldest claim on a node.", age.Seconds(), nil)
	for _, pool := range seen.pools {
		name := prometheus.Labels{"pool": pool.Name}
		s.gauge("ebb_pool_minimum_lowered_nodes", "How far the pool's minimum is below the original.", float64(max(pool.OriginalMinimum-pool.LowestMinimum, 0)), name)
		s.gauge("ebb_pool_paused", "Whether Ebb has paused its work in the pool.", oneIf(pool.Paused != nil), name)
	}
	if seen.Webhook != nil {
		s.flag("ebb_webhook_working", "Whether probes reach the pod webhook.", *seen.Webhook)
	}
	if seen.Steering != nil {
		s.flag("ebb_steering_working", "Whether plans can count on steering.", *seen.Steering)
	}
}

func (c *planCounts) collect(s scrape) {
	s.time("ebb_last_plan_timestamp_seconds", "When the last plan was made.", c.at)
	for _, v := range verdicts {
		s.gauge("ebb_nodes", "Nodes in the last plan.", float64(c.nodes[v]), prometheus.Labels{"verdict": string(v)})
	}
	for r, nodes := range c.reasons {
		s.gauge("ebb_node_reasons", "Nodes in the last plan that have this reason.", float64(nodes), prometheus.Labels{"verdict": string(r.verdict), "code": string(r.code)})
	}
}

type scrape chan<- prometheus.Metric

func (s scrape) gauge(name, help string, value float64, labels prometheus.Labels) {
	desc := prometheus.NewDesc(name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s <- metric
}

func (s scrape) flag(name, help string, value bool) { s.gauge(name, help, oneIf(value), nil) }

// time reports a moment that has not come as 0.
func (s scrape) time(name, help string, at time.Time) {
	s.gauge(name, help, float64(max(at.UnixMilli(), 0))/1000, nil)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

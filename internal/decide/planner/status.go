package planner

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// Status is the state of Ebb's work. Its JSON is a public format.
type Status struct {
	metav1.TypeMeta `json:",inline"`

	// Running is true when a sidecar has reported lately.
	Running   bool         `json:"running"`
	Leader    string       `json:"leader,omitempty"`
	LastHeard time.Time    `json:"lastHeard,omitzero"`
	DryRun    bool         `json:"dryRun"`
	Paused    *state.Pause `json:"paused,omitempty"`
	// Disconnected is set from `ebb disconnect` until `ebb resume`.
	Disconnected *state.Disconnection `json:"disconnected,omitempty"`
	Problems     []string             `json:"problems,omitempty"`
	// Sizing is set while sizing.automaticallyOptimize is on.
	Sizing *SizingStatus `json:"sizing,omitempty"`
	// Steering is set while that setting is on and a sidecar is running.
	Steering *state.PublishedSteering `json:"steering,omitempty"`
	Pools    []PoolSummary            `json:"pools"`
	Drains   []Drain                  `json:"drains"`
	// Warnings say what the input lacks.
	Warnings []string `json:"warnings,omitempty"`
}

// SizingStatus is the state of the work on pods' sizes.
type SizingStatus struct {
	// WebhookWorks is true when the sidecar's last probe reached the webhook.
	WebhookWorks bool `json:"webhookWorks"`
	// Restarting names the pod that is being replaced for its size.
	Restarting string `json:"restarting,omitempty"`
}

// Drain is a node on its way out.
type Drain struct {
	Node string `json:"node"`
	Pool string `json:"pool,omitempty"`
	// Step is empty when the claim cannot be read.
	Step   marks.Step       `json:"step,omitempty"`
	Awaits []verdict.Reason `json:"awaits"`
}

// Status joins the view to what the sidecar has published, which may be nil.
func (v *View) Status(published *state.Status) Status {
	status := Status{
		TypeMeta: metav1.TypeMeta{APIVersion: settings.APIVersion, Kind: "Status"},
		DryRun:   v.Settings.DryRun, Paused: v.State.Paused, Disconnected: v.State.Disconnected,
		Pools: v.PoolSummaries(), Drains: []Drain{},
	}
	if published != nil {
		status.Leader, status.LastHeard, status.Problems = published.Leader, published.Updated, published.Problems
		if status.Running = published.IsRunning(v.Now); status.Running {
			// The view's settings may be from --config, or ones that the sidecar could not load.
			status.DryRun = published.DryRun
		}
	}
	if v.Settings.Steering && status.Running && published.Steering != (state.PublishedSteering{}) {
		status.Steering = &published.Steering
	}
	if v.Settings.Sizing.AutomaticallyOptimize {
		status.Sizing = &SizingStatus{WebhookWorks: status.Running && published.Sizing.Webhook != nil}
		if restart := v.State.Restart; restart != nil {
			status.Sizing.Restarting = restart.Pod
		}
	}
	for _, n := range v.claimed {
		drain := Drain{Node: n.Name, Pool: n.poolName(), Awaits: v.awaited(n)}
		if n.claim != nil {
			drain.Step = n.claim.Step
		}
		status.Drains = append(status.Drains, drain)
	}
	return status
}

// PoolSummary is a pool with the settings and the stored state applied.
type PoolSummary struct {
	Name  string   `json:"name"`
	Nodes []string `json:"nodes"`
	// Minimum is what the autoscaler is told, and OriginalMinimum what it would be told without Ebb.
	Minimum         int `json:"minimum"`
	OriginalMinimum int `json:"originalMinimum"`
	// LowestMinimum is what it is told for a node that has been handed over.
	LowestMinimum int `json:"lowestMinimum"`
	// Maximum is zero when it is not known.
	Maximum     int          `json:"maximum,omitempty"`
	Enabled     bool         `json:"enabled"`
	Fixed       bool         `json:"fixed,omitempty"`
	Upgrading   bool         `json:"upgrading,omitempty"`
	Paused      *state.Pause `json:"paused,omitempty"`
	HourlyPrice float64      `json:"hourlyPrice,omitempty"`
}

// PoolSummaries describes every pool.
func (v *View) PoolSummaries() []PoolSummary {
	summaries := make([]PoolSummary, len(v.pools))
	for i, p := range v.pools {
		summaries[i] = PoolSummary{
			Name: p.Name, Nodes: p.Nodes, Minimum: p.minimum, OriginalMinimum: p.minimum, Maximum: p.MaxSize,
			LowestMinimum: p.stored.Lowering.HandedOverMinimum(p.sizes()),
			Enabled:       p.enabled, Fixed: p.fixed, Upgrading: p.upgradeSign != "", Paused: p.stored.Paused, HourlyPrice: p.configured.HourlyPrice,
		}
		if lowering := p.stored.Lowering; lowering != nil {
			summaries[i].OriginalMinimum = lowering.Original()
		}
	}
	return summaries
}

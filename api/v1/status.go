package v1

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status is the state of Ebb's work.
type Status struct {
	metav1.TypeMeta `json:",inline"`

	// Running is true when a sidecar has reported lately.
	Running   bool      `json:"running"`
	Leader    string    `json:"leader,omitempty"`
	LastHeard time.Time `json:"lastHeard,omitzero"`
	DryRun    bool      `json:"dryRun"`
	Paused    *Pause    `json:"paused,omitempty"`
	// Disconnected is set from `ebb disconnect` until `ebb resume`.
	Disconnected *Disconnection `json:"disconnected,omitempty"`
	// Postponed is set while a pause or a closed window stops all work.
	Postponed *Postponement `json:"postponed,omitempty"`
	Problems  []string      `json:"problems,omitempty"`
	// Sizing is set while sizing.automaticallyOptimize is on.
	Sizing *SizingStatus `json:"sizing,omitempty"`
	// Steering is set while that setting is on and a sidecar is running.
	Steering    *SteeringStatus    `json:"steering,omitempty"`
	Pools       []PoolSummary      `json:"pools"`
	Drains      []Drain            `json:"drains"`
	Replacement *ReplacementStatus `json:"replacement,omitempty"`
	// Warnings say what the input lacks.
	Warnings  []string   `json:"warnings,omitempty"`
	Overrides []Override `json:"overrides,omitempty"`
}

// SizingStatus is the state of the work on pods' sizes.
type SizingStatus struct {
	// WebhookWorks is true when the sidecar's last probe reached the webhook.
	WebhookWorks bool `json:"webhookWorks"`
	// OldAutoscaler is the release of an autoscaler beside which no running pod may be cut.
	OldAutoscaler string `json:"oldAutoscaler,omitempty"`
	// Restarting names the pod that is being replaced for its size.
	Restarting string `json:"restarting,omitempty"`
}

// Drain is a node on its way out.
type Drain struct {
	Node string `json:"node"`
	Pool string `json:"pool,omitempty"`
	// Step is empty when the claim cannot be read.
	Step   DrainStep `json:"step,omitempty"`
	Awaits []Reason  `json:"awaits"`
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
	Maximum   int    `json:"maximum,omitempty"`
	Enabled   bool   `json:"enabled"`
	Fixed     bool   `json:"fixed,omitempty"`
	Upgrading bool   `json:"upgrading,omitempty"`
	Paused    *Pause `json:"paused,omitempty"`
	// HourlyPrice is the mean of its nodes', and PriceSource the least sure of theirs.
	HourlyPrice float64     `json:"hourlyPrice,omitempty"`
	PriceSource PriceSource `json:"priceSource,omitempty"`
}

// DrainStep is how far a claimed node is on its way out.
type DrainStep string

// The steps, in order.
const (
	// AwaitingJobs: it is closed to new pods, and is drained once its Jobs have ended. Most nodes skip this.
	AwaitingJobs DrainStep = "AwaitingJobs"
	// Draining: its pods are being evicted.
	Draining DrainStep = "Draining"
	// Waiting: its pods are ending, its volumes detaching and load balancers letting go.
	Waiting DrainStep = "Waiting"
	// HandingOver: its pool's minimum is being lowered, if it has to be.
	HandingOver DrainStep = "HandingOver"
	// HandedOver: it may be deleted.
	HandedOver DrainStep = "HandedOver"
)

// DrainSteps returns the steps, in order.
func DrainSteps() []DrainStep {
	return []DrainStep{AwaitingJobs, Draining, Waiting, HandingOver, HandedOver}
}

// HasPods reports whether a node at this step may still run pods that have to move or end.
func (s DrainStep) HasPods() bool { return s == AwaitingJobs || s == Draining }

// Pause says since when work is stopped, and why.
type Pause struct {
	Since time.Time `json:"since"`
	Cause string    `json:"cause,omitempty"`
	// By is the user who asked for it, as the API server names them. It is empty for a pause of Ebb's own.
	By string `json:"by,omitempty"`
}

// Disconnection is what `ebb disconnect` asked for. Whoever can, the command or a sidecar, carries it out.
type Disconnection struct {
	Since time.Time `json:"since"`
	// RestoreMinimums names the pools whose original minimums the operator was
	// shown and has agreed to, though they may start machines.
	RestoreMinimums []string `json:"restoreMinimums,omitempty"`
}

// Restores reports whether a pool's original minimum is to be put back. The Disconnection may be nil.
func (d *Disconnection) Restores(pool string) bool {
	return d != nil && slices.Contains(d.RestoreMinimums, pool)
}

// SteeringStatus says whether the leader's plans count on steering.
type SteeringStatus struct {
	Works bool `json:"works"`
	// Obstacle says why not.
	Obstacle string `json:"obstacle,omitempty"`
}

// Override is a stored value that wins over the settings file.
type Override struct {
	Key   SettingKey `json:"key"`
	Value string     `json:"value"`
	// File is the value that would apply without it.
	File string `json:"file"`
}

// SettingKey is the path of a setting, such as "evictor.enabled".
type SettingKey string

// OverrideList is the answer of `ebb overrides`.
type OverrideList struct {
	metav1.TypeMeta `json:",inline"`

	Overrides []Override `json:"overrides"`
}

package v1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Plan is what Ebb would do to a cluster.
type Plan struct {
	metav1.TypeMeta `json:",inline"`

	Summary Summary `json:"summary"`
	// Steering says whether the plan counts on replacements being sent to their planned nodes.
	Steering Steering `json:"steering"`
	// Steps are in the order in which they would happen.
	Steps []Step `json:"steps"`
	// Postponed is set while a pause or a closed window stops all work. There are no Steps then.
	Postponed *Postponement `json:"postponed,omitempty"`
	// Nodes are sorted by name.
	Nodes []NodeVerdict `json:"nodes"`
	// PriceLists are those that the nodes' prices rest on.
	PriceLists []PriceList `json:"priceLists,omitempty"`
	// Warnings say what the input lacks.
	Warnings []string `json:"warnings,omitempty"`
}

// Upcoming returns the steps, whether or not they are postponed.
func (p *Plan) Upcoming() []Step {
	if p.Postponed != nil {
		return p.Postponed.Steps
	}
	return p.Steps
}

// Postponement is what Ebb will do once it may, if the cluster stays as it is.
type Postponement struct {
	// Reasons all have to end first.
	Reasons []Reason `json:"reasons"`
	// Until is when the next window opens. It is zero if someone has to resume Ebb.
	Until time.Time `json:"until,omitzero"`
	// Steps have their nodes among the skipped ones.
	Steps []Step `json:"steps"`
}

// Forecast is the cluster once the leaving nodes have gone and every step is done, postponed or not.
type Forecast struct {
	Nodes       int     `json:"nodes"`
	HourlyPrice float64 `json:"hourlyPrice"`
	// Freed is the difference from now. A machine that is still starting counts only with its price.
	Freed Savings `json:"freed"`
}

// Steering is what a plan takes for granted about where replacements go.
type Steering string

// The three cases.
const (
	// SteeringOff: the scheduler chooses, and the plan goes by its scores.
	SteeringOff Steering = "off"
	// SteeringProven: a running sidecar has shown that its webhook works.
	SteeringProven Steering = "proven"
	// SteeringAssumed: the setting is on, and no running sidecar says whether it works.
	SteeringAssumed Steering = "assumed"
)

// Summary counts a plan's verdicts and what they are worth.
type Summary struct {
	Nodes   int `json:"nodes"`
	Remove  int `json:"remove"`
	Held    int `json:"held"`
	Needed  int `json:"needed"`
	Skipped int `json:"skipped"`
	// Leaving counts those of the Skipped that are on their way out.
	Leaving int `json:"leaving"`
	Moves   int `json:"moves"`
	// Launch counts the machines that the steps launch.
	Launch int `json:"launch,omitempty"`
	// HourlyPrice is what the nodes cost now.
	HourlyPrice float64 `json:"hourlyPrice"`
	// Freed is what the removed nodes are worth, less the launched machines.
	Freed    Savings  `json:"freed"`
	Forecast Forecast `json:"forecast"`
	// Fixes are the holds that keep the most nodes, those that free the most first.
	Fixes []SingleFix `json:"fixes"`
	// Causes have every hold, grouped by the kind of change that lifts it.
	Causes []FixSet `json:"causes,omitempty"`
	// FixSets free nodes that have several holds.
	FixSets []FixSet `json:"fixSets,omitempty"`
	// WithSizes is set in a plan that assumes the recommended sizes.
	WithSizes *SizesGain `json:"withSizes,omitempty"`
}

// Step empties one node.
type Step struct {
	Node string `json:"node"`
	Pool string `json:"pool"`
	By   Method `json:"by"`
	// Launch are the machines that start first. They serve the following steps too.
	Launch []Machine `json:"launch,omitempty"`
	// Moves are in the order of their evictions.
	Moves []Move `json:"moves"`
	// Expendable pods are evicted last, and need no room.
	Expendable []string `json:"expendable,omitempty"`
	// LowersMinimumTo is set when the pool's minimum has to give way.
	LowersMinimumTo int `json:"lowersMinimumTo,omitempty"`
}

// Move is one eviction.
type Move struct {
	// Pod is "namespace/name".
	Pod string `json:"pod"`
	// From is set if the pod is not on the step's node, but on one that stays. Its room there goes to a later move.
	From string `json:"from,omitempty"`
	// To is a node on which the replacement fits. Unless it is steered, the scheduler may pick another.
	To string `json:"to,omitempty"`
	// ReplacementFirst is true when the replacement is Ready before the pod is evicted.
	ReplacementFirst bool `json:"replacementFirst,omitempty"`
	// Downtime says why a workload's only replica is down while it moves.
	Downtime string `json:"downtime,omitempty"`
	// BreaksPreference is true when a preferred anti-affinity is not met there, as it was not before.
	BreaksPreference bool `json:"breaksPreference,omitempty"`
}

// NodeVerdict is what happens to one node, with all of the reasons.
type NodeVerdict struct {
	Name    string  `json:"name"`
	Pool    string  `json:"pool,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Leaving is true of a skipped node that is on its way out.
	Leaving bool     `json:"leaving,omitempty"`
	Reasons []Reason `json:"reasons,omitempty"`
}

// Shown returns the verdict as people read it.
func (n NodeVerdict) Shown() Verdict {
	if n.Leaving {
		return Leaving
	}
	return n.Verdict
}

// Savings is what a set of nodes is worth.
type Savings struct {
	Cores     float64 `json:"cores"`
	MemoryGiB float64 `json:"memoryGiB"`
	GPUs      int64   `json:"gpus,omitempty"`
	// Percent is their share of the cluster's cost.
	Percent float64 `json:"percent"`
	// HourlyPrice sums the PricedNodes, which are all of them. The price of the EstimatedNodes is an estimate.
	HourlyPrice    float64 `json:"hourlyPrice,omitempty"`
	MonthlyPrice   float64 `json:"monthlyPrice,omitempty"`
	PricedNodes    int     `json:"pricedNodes,omitempty"`
	EstimatedNodes int     `json:"estimatedNodes,omitempty"`
}

// SizesGain compares a plan that assumes new sizes with the plan for the cluster as it is.
type SizesGain struct {
	ResizedPods int `json:"resizedPods"`
	// RemoveWithout is how many nodes can go as things are.
	RemoveWithout int `json:"removeWithout"`
	// More is negative where pods need more than they ask for.
	More int `json:"more"`
}

// Method is a way in which Ebb saves.
type Method string

// The methods.
const (
	// NodeOptimization removes every node whose pods fit elsewhere.
	NodeOptimization Method = "NodeOptimization"
	// Evictor removes only the nodes under a threshold, and changes nothing at the cloud.
	Evictor Method = "Evictor"
	// Replacement moves pods to cheaper machines.
	Replacement Method = "Replacement"
	// Withdrawal removes a machine that Ebb has launched in vain.
	Withdrawal Method = "Withdrawal"
	// Sizing restarts a pod whose new size cannot be given in place.
	Sizing Method = "Sizing"
)

// MayChangeCloud reports whether a minimum may be lowered, or a fixed pool's machine deleted, for the method's nodes.
func (m Method) MayChangeCloud() bool { return m != Evictor }

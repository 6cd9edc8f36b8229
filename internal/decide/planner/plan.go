// Package planner turns a cluster into a plan: the nodes that can go, how their
// pods move, and what keeps every other node.
//
// It calls no API and reads no clock, so the same [Input] gives the same plan
// in a command, in a dry run and in the sidecar.
package planner

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// Plan is what Ebb would do to a cluster. Its JSON is a public format.
type Plan struct {
	metav1.TypeMeta `json:",inline"`

	Summary Summary `json:"summary"`
	// Steering says whether the plan counts on replacements being sent to their planned nodes.
	Steering Steering `json:"steering"`
	// Steps are in the order in which they would happen.
	Steps []Step `json:"steps"`
	// Nodes are sorted by name.
	Nodes []NodeVerdict `json:"nodes"`
	// Warnings say what the input lacks.
	Warnings []string `json:"warnings,omitempty"`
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

func (in Input) steering() Steering {
	switch {
	case !in.Steered:
		return SteeringOff
	case in.SteeringAssumed:
		return SteeringAssumed
	}
	return SteeringProven
}

// Summary counts a plan's verdicts and what they are worth.
type Summary struct {
	Nodes   int `json:"nodes"`
	Remove  int `json:"remove"`
	Held    int `json:"held"`
	Needed  int `json:"needed"`
	Skipped int `json:"skipped"`
	Moves   int `json:"moves"`
	// Freed is what the removed nodes are worth.
	Freed Savings `json:"freed"`
	// Fixes are the holds that keep the most nodes, those that free the most first.
	Fixes []Fix `json:"fixes"`
	// Causes have every hold, grouped by the kind of change that lifts it.
	Causes []FixSet `json:"causes,omitempty"`
	// FixSets free nodes that have several holds.
	FixSets []FixSet `json:"fixSets,omitempty"`
	// WithSizes is set in a plan that assumes the recommended sizes.
	WithSizes *SizesGain `json:"withSizes,omitempty"`
}

// Step empties one node.
type Step struct {
	Node string      `json:"node"`
	Pool string      `json:"pool"`
	By   marks.Actor `json:"by"`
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
	Name    string           `json:"name"`
	Pool    string           `json:"pool,omitempty"`
	Verdict verdict.Verdict  `json:"verdict"`
	Reasons []verdict.Reason `json:"reasons,omitempty"`
}

// Plan plans the whole cluster and explains every node.
func (v *View) Plan() (*Plan, error) {
	s, err := v.simulate()
	if err != nil {
		return nil, err
	}
	found := s.search(searchOptions{explain: func(*node) bool { return true }})

	plan := &Plan{
		TypeMeta: metav1.TypeMeta{APIVersion: settings.APIVersion, Kind: "Plan"},
		Summary:  Summary{Nodes: len(v.nodes), Freed: v.savings(found.steps)},
		Steering: v.steering(),
		Steps:    found.steps,
		Nodes:    found.verdicts,
	}
	s.rankFixes(found, &plan.Summary)
	for _, step := range plan.Steps {
		plan.Summary.Moves += len(step.Moves)
	}
	counts := map[verdict.Verdict]int{}
	for _, n := range plan.Nodes {
		counts[n.Verdict]++
	}
	plan.Summary.Remove, plan.Summary.Held = counts[verdict.Remove], counts[verdict.Held]
	plan.Summary.Needed, plan.Summary.Skipped = counts[verdict.Needed], counts[verdict.Skipped]
	return plan, s.err
}

// Steps returns the steps of [View.Plan], without the work of explaining the rest.
func (v *View) Steps() ([]Step, error) {
	s, err := v.simulate()
	if err != nil {
		return nil, err
	}
	return s.search(searchOptions{}).steps, s.err
}

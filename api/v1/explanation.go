package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Explanation is one node in full.
type Explanation struct {
	metav1.TypeMeta `json:",inline"`
	NodeVerdict     `json:",inline"`

	// Step is the node's place in the plan, from 1, if it is removed or that is postponed.
	Step            int `json:"step,omitempty"`
	LowersMinimumTo int `json:"lowersMinimumTo,omitempty"`
	// Pods say what draining the node would do. For a node that stays, that is after the plan's steps.
	Pods []PodFate `json:"pods"`
	// Actions are those of the event log that were about the node, and Events the log's entries on one that is [Gone]. Both are newest first.
	Actions []Action `json:"actions,omitempty"`
	Events  []Event  `json:"events,omitempty"`
	// Warnings say what the input lacks.
	Warnings []string `json:"warnings,omitempty"`
}

// Fate is what a drain does to a pod.
type Fate string

// The fates of a pod.
const (
	FateMoves        Fate = "Moves"
	FateFitsNowhere  Fate = "FitsNowhere"
	FateExpendable   Fate = "Expendable"
	FateGoesWithNode Fate = "GoesWithNode"
	FateReplaced     Fate = "Replaced"
	FateTerminating  Fate = "Terminating"
	FateFinished     Fate = "Finished"
)

// PodFate is one pod of an [Explanation].
type PodFate struct {
	Move `json:",inline"`

	Fate Fate `json:"fate"`
	// Holds keep the pod where it is, whatever its fate would be.
	Holds    []Code    `json:"holds,omitempty"`
	Refusals []Refusal `json:"refusals,omitempty"`
}

// Refusal is one cause for which nodes refuse a pod.
type Refusal struct {
	// Cause follows the count of nodes, as in "lack 500m CPU".
	Cause string   `json:"cause"`
	Nodes []string `json:"nodes"`
}

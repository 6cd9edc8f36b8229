package v1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Constraints is the answer of `ebb constraints`.
type Constraints struct {
	metav1.TypeMeta `json:",inline"`

	// Findings has the gravest first.
	Findings []Finding `json:"findings"`
	Headroom HeldRoom  `json:"headroom"`
	// Warnings say what the input lacks.
	Warnings []string `json:"warnings,omitempty"`
}

// Finding is one set-up of one object.
type Finding struct {
	Code     FindingCode `json:"code"`
	Severity Severity    `json:"severity"`
	Object   Object      `json:"object"`
	Message  string      `json:"message"`
	Fix      Fix         `json:"fix"`
}

// HeldRoom is the room that placeholders hold.
type HeldRoom struct {
	// Pods counts the placeholders on a node, which all the amounts are about.
	Pods int `json:"pods"`
	// Pending counts those that have no node, and so hold nothing.
	Pending int               `json:"pending"`
	CPU     resource.Quantity `json:"cpu"`
	Memory  resource.Quantity `json:"memory"`
	// Nodes adds up each pod's share of its node, by the resource that it takes most of.
	Nodes float64 `json:"nodes"`
	// HourlyCost is the price of those shares.
	HourlyCost float64 `json:"hourlyCost"`
	// UnpricedPods counts the placeholders that HourlyCost leaves out, since their nodes are no machines.
	UnpricedPods int `json:"unpricedPods"`
}

// FindingCode names a kind of finding. The manual explains each.
type FindingCode string

// Findings about PodDisruptionBudgets.
const (
	BudgetNeverAllows  FindingCode = "BudgetNeverAllows"
	OverlappingBudgets FindingCode = "OverlappingBudgets"
)

// Findings about a workload's pods.
const (
	HardHostnameSpread    FindingCode = "HardHostnameSpread"
	RequiredAntiAffinity  FindingCode = "RequiredAntiAffinity"
	PreferredAntiAffinity FindingCode = "PreferredAntiAffinity"
	SingleReplica         FindingCode = "SingleReplica"
	NoReadinessProbe      FindingCode = "NoReadinessProbe"
	NoRequests            FindingCode = "NoRequests"
)

// Findings about the cluster and its pools.
const (
	DNSKeepsSecondNode FindingCode = "DNSKeepsSecondNode"
	TerminatedPods     FindingCode = "TerminatedPods"
	PoolBelowMinimum   FindingCode = "PoolBelowMinimum"
	PoolAboveMaximum   FindingCode = "PoolAboveMaximum"
)

// Findings about over-provisioning.
const (
	PlaceholderExpendable    FindingCode = "PlaceholderExpendable"
	PlaceholderTooLarge      FindingCode = "PlaceholderTooLarge"
	PlaceholderPoolAtMaximum FindingCode = "PlaceholderPoolAtMaximum"
)

// Severity says how much a finding matters.
type Severity string

const (
	// SeverityBlocking keeps nodes from ever being drained.
	SeverityBlocking Severity = "blocking"
	// SeverityWarning risks an outage or wastes nodes.
	SeverityWarning Severity = "warning"
	// SeverityInfo is often meant, and worth knowing.
	SeverityInfo Severity = "info"
)

package constraints

import "slices"

// Code names a kind of finding. docs/constraints.md explains each.
type Code string

// Findings about budgets.
const (
	BudgetNeverAllows  Code = "BudgetNeverAllows"
	OverlappingBudgets Code = "OverlappingBudgets"
)

// Findings about a workload's pods.
const (
	HardHostnameSpread    Code = "HardHostnameSpread"
	RequiredAntiAffinity  Code = "RequiredAntiAffinity"
	PreferredAntiAffinity Code = "PreferredAntiAffinity"
	SingleReplica         Code = "SingleReplica"
	NoReadinessProbe      Code = "NoReadinessProbe"
	NoRequests            Code = "NoRequests"
)

// Findings about the cluster and its pools.
const (
	DNSKeepsSecondNode Code = "DNSKeepsSecondNode"
	TerminatedPods     Code = "TerminatedPods"
	PoolBelowMinimum   Code = "PoolBelowMinimum"
	PoolAboveMaximum   Code = "PoolAboveMaximum"
)

// Findings about over-provisioning.
const (
	PlaceholderExpendable    Code = "PlaceholderExpendable"
	PlaceholderTooLarge      Code = "PlaceholderTooLarge"
	PlaceholderPoolAtMaximum Code = "PlaceholderPoolAtMaximum"
)

// Severity says how much a finding matters.
type Severity string

const (
	// Blocking keeps nodes from ever being drained.
	Blocking Severity = "blocking"
	// Warning risks an outage or wastes nodes.
	Warning Severity = "warning"
	// Info is often meant, and worth knowing.
	Info Severity = "info"
)

func (s Severity) rank() int { return slices.Index([]Severity{Blocking, Warning, Info}, s) }

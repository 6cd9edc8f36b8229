// Package constraints finds the set-ups of workloads and pools that make
// removing nodes risky or impossible. It calls no API.
package constraints

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Input is everything that a report depends on.
type Input struct {
	Cluster  *cluster.Cluster
	Settings *settings.Settings
	Pools    []Pool
	Now      time.Time
}

// Pool is a group of like nodes.
type Pool struct {
	Name    string
	Nodes   []string
	MinSize int
	// MaxSize is zero if it is unknown.
	MaxSize int
	// HourlyPrice is that of one node, or zero if it is unknown.
	HourlyPrice float64
}

// Report is the answer of `ebb constraints`.
type Report struct {
	metav1.TypeMeta `json:",inline"`

	// Findings has the gravest first.
	Findings []Finding `json:"findings"`
	Headroom Headroom  `json:"headroom"`
	// Warnings say what the input lacks.
	Warnings []string `json:"warnings,omitempty"`
}

// Finding is one set-up of one object. Its text is safe to print.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Object reads like "Deployment default/web" or "Pool general".
	Object  string `json:"object"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// survey is the input with the planner's own view of what can move.
type survey struct {
	Input
	holds *holds.Checker
}

// Find checks a cluster. The same input gives the same report.
func Find(input Input) Report {
	in := survey{Input: input, holds: holds.New(input.Cluster, input.Settings, input.Now)}
	workloads := workloadsOf(in.Cluster)
	findings := slices.Concat(
		budgetFindings(in),
		workloadFindings(in, workloads),
		placeholderFindings(in, workloads),
		dnsFindings(in.Cluster, workloads),
		terminatedFindings(in),
		poolFindings(in.Pools),
	)
	for i := range findings {
		f := &findings[i]
		f.Object, f.Message, f.Fix = text.Safe(f.Object), text.Safe(f.Message), text.Safe(f.Fix)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(a.Severity.rank(), b.Severity.rank()),
			cmp.Compare(a.Code, b.Code),
			cmp.Compare(a.Object, b.Object),
		)
	})
	return Report{
		TypeMeta: metav1.TypeMeta{APIVersion: settings.APIVersion, Kind: "Constraints"},
		Findings: append([]Finding{}, findings...), // JSON gets [] and never null.
		Headroom: headroomOf(in),
	}
}

// Package constraints finds the set-ups of workloads and pools that make
// removing nodes risky or impossible. It calls no API.
package constraints

import (
	"cmp"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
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
}

// Severities has the gravest first.
var Severities = []ebbv1.Severity{ebbv1.SeverityBlocking, ebbv1.SeverityWarning, ebbv1.SeverityInfo}

// survey is the input with the planner's own view of what can move.
type survey struct {
	Input
	holds *holds.Checker
}

// Find checks a cluster. The same input gives the same report, whose text is safe to print.
func Find(input Input) ebbv1.Constraints {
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
		for _, words := range []*string{&f.Object.Kind, &f.Object.Namespace, &f.Object.Name, &f.Message, &f.Fix.Advice} {
			*words = text.Safe(*words)
		}
	}
	slices.SortStableFunc(findings, func(a, b ebbv1.Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(Severities, a.Severity), slices.Index(Severities, b.Severity)),
			cmp.Compare(a.Code, b.Code),
			cmp.Compare(a.Object.String(), b.Object.String()),
		)
	})
	return ebbv1.Constraints{
		TypeMeta: ebbv1.TypeMeta("Constraints"),
		Findings: append([]ebbv1.Finding{}, findings...), // JSON gets [] and never null.
		Headroom: headroomOf(in),
	}
}

package render

import (
	"fmt"
	"strings"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Explanation writes one node in full.
func (p Printer) Explanation(e *ebbv1.Explanation) error { return show(p, e, (*page).explanation) }

func (p *page) explanation(e *ebbv1.Explanation) {
	p.linef("Node:     %s", e.Name)
	p.linef("Pool:     %s", orDash(e.Pool))
	p.WriteString("Verdict:  " + p.styled(verdictStyles[e.Shown()], DescribeOutcome(e)) + "\n")

	for _, reason := range e.Reasons {
		p.heading(fmt.Sprintf("%s (%s)", reason.Code, reason.Object))
		p.linef("  %s", reason.Message)
		p.linef("  Fix: %s", reason.Fix)
		if reason.Fix.Risk != "" {
			p.linef("  Risk: %s", reason.Fix.Risk)
		}
	}
	if len(e.Pods) > 0 {
		p.fates(e)
	}
	p.history(e)
}

func (p *page) fates(e *ebbv1.Explanation) {
	heading := PodsHeading(e.NodeVerdict)
	if e.Step > 0 {
		heading = "Its pods"
	}
	p.heading(heading)
	var rows [][]cell
	for _, pod := range e.Pods {
		holds := make([]string, len(pod.Holds))
		for i, code := range pod.Holds {
			holds[i] = string(code)
		}
		rows = append(rows, []cell{{text: pod.Pod}, {orDash(strings.Join(holds, ",")), yellow}, {DescribeFate(pod), fateStyle(pod.Fate)}})
		for _, refusal := range pod.Refusals {
			rows = append(rows, cells("", "", "  "+DescribeRefusal(refusal)))
		}
	}
	p.table([]string{"POD", "HOLDS", "FATE"}, rows)
}

// DescribeOutcome reads like "held" or "remove, as step 2".
func DescribeOutcome(e *ebbv1.Explanation) string {
	outcome := string(e.Shown())
	switch {
	case e.Verdict == ebbv1.Gone:
		outcome += ": " + DescribeGone(e)
	case e.Step > 0 && e.Verdict == ebbv1.Skipped:
		outcome += fmt.Sprintf(" for now, and then removed as step %d", e.Step)
	case e.Step > 0:
		outcome += fmt.Sprintf(", as step %d", e.Step)
	}
	if e.LowersMinimumTo > 0 {
		outcome += fmt.Sprintf(", which lowers the pool's minimum to %d", e.LowersMinimumTo)
	}
	return outcome
}

// PodsHeading says which drain the fates of a node's pods are about.
func PodsHeading(node ebbv1.NodeVerdict) string {
	if node.Verdict == ebbv1.Remove || ebbv1.HasCode(node.Reasons, ebbv1.InProgress) {
		return "Its pods"
	}
	return "Its pods, if it were drained after the plan's steps"
}

// DescribeRefusal reads like "n1 and n2 lack 500m CPU".
func DescribeRefusal(refusal ebbv1.Refusal) string {
	return text.Some(refusal.Nodes, 3) + " " + refusal.Cause
}

var fateWords = map[ebbv1.Fate]string{
	ebbv1.FateFitsNowhere:  "fits on no other node",
	ebbv1.FateExpendable:   "is evicted last, and needs no room",
	ebbv1.FateGoesWithNode: "goes with the node",
	ebbv1.FateReplaced:     "is evicted once its replacement is Ready",
	ebbv1.FateTerminating:  "is terminating",
	ebbv1.FateFinished:     "has finished",
}

func fateStyle(fate ebbv1.Fate) style {
	switch fate {
	case ebbv1.FateFitsNowhere:
		return red
	case ebbv1.FateMoves:
		return plain
	}
	return faint
}

// DescribeFate says what a drain does to a pod.
func DescribeFate(pod ebbv1.PodFate) string {
	if pod.Fate != ebbv1.FateMoves {
		return fateWords[pod.Fate]
	}
	words := "moves to " + pod.To
	if pod.From != "" {
		words += ", to make room on " + pod.From
	}
	if pod.ReplacementFirst {
		words += ", replacement first"
	}
	if pod.Downtime != "" {
		words += ", with downtime: " + pod.Downtime
	}
	if pod.BreaksPreference {
		words += ", still against its preferred anti-affinity"
	}
	return words
}

package render

import (
	"fmt"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

var severityStyles = map[ebbv1.Severity]style{ebbv1.SeverityBlocking: red, ebbv1.SeverityWarning: yellow, ebbv1.SeverityInfo: faint}

// Constraints writes the set-ups that make optimization risky or impossible.
func (p Printer) Constraints(report ebbv1.Constraints) error {
	return show(p, report, (*page).constraints)
}

func (p *page) constraints(report ebbv1.Constraints) {
	counts := map[ebbv1.Severity]int{}
	for _, finding := range report.Findings {
		counts[finding.Severity]++
		p.gap()
		p.WriteString(p.styled(severityStyles[finding.Severity], string(finding.Severity)) + "  ")
		p.WriteString(p.styled(bold, fmt.Sprintf("%s (%s)", finding.Code, finding.Object)) + "\n")
		p.linef("  %s", finding.Message)
		p.linef("  Fix: %s", finding.Fix)
	}
	p.gap()
	p.linef("%s: %d blocking, %s, %d for information.", text.Count(len(report.Findings), "finding"),
		counts[ebbv1.SeverityBlocking], text.Count(counts[ebbv1.SeverityWarning], "warning"), counts[ebbv1.SeverityInfo])
	if words := DescribeHeadroom(report.Headroom); words != "" {
		p.linef("%s", words)
	}
}

// DescribeHeadroom is a sentence on the room that placeholders hold, or empty if there are none.
func DescribeHeadroom(h ebbv1.HeldRoom) string {
	if h.Pods+h.Pending == 0 {
		return ""
	}
	words := fmt.Sprintf("Headroom: %s %s %s CPU and %s of memory, which is %.1f nodes",
		text.Count(h.Pods, "placeholder"), text.Plural(h.Pods, "holds", "hold"), h.CPU.String(), h.Memory.String(), h.Nodes)
	if h.UnpricedPods < h.Pods {
		words += fmt.Sprintf(" and costs %s an hour", text.Money(h.HourlyCost))
		if h.UnpricedPods > 0 {
			words += fmt.Sprintf(", not counting %d on virtual nodes", h.UnpricedPods)
		}
	}
	if h.Pending > 0 {
		words += fmt.Sprintf("; %d more %s Pending", h.Pending, text.Plural(h.Pending, "is", "are"))
	}
	return words + "."
}

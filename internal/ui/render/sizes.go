package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Sizes writes the recommended requests.
func (p Printer) Sizes(report *sizing.Report) error { return show(p, report, (*page).sizes) }

func (p *page) sizes(report *sizing.Report) {
	if len(report.Workloads) == 0 {
		p.linef("There are no workloads.")
		return
	}
	var rows [][]cell
	for _, w := range report.Workloads {
		for _, c := range w.Containers {
			rows = append(rows, slices.Concat(
				cells(w.Namespace, strings.ToLower(w.Kind)+"/"+w.Name, c.Name, strconv.Itoa(w.Pods)),
				[]cell{change(c.Current.CPU, c.Recommended.CPU), measured(c.Evidence.CPU)},
				[]cell{change(c.Current.Memory, c.Recommended.Memory), measured(c.Evidence.Memory)},
				cells(codesOf(c.Reasons)),
			))
		}
	}
	p.table([]string{"NAMESPACE", "WORKLOAD", "CONTAINER", "PODS", "CPU", "CPU USE", "MEMORY", "MEMORY USE", "NOTES"}, rows)
	p.sizeNotes(report.Workloads)
	p.gap()
	for _, sentence := range DescribeTotals(report.Summary) {
		p.linef("%s", sentence)
	}
}

// DescribeTotals compares what all pods request with what they should.
func DescribeTotals(sum sizing.Summary) []string {
	sentences := []string{fmt.Sprintf("Pods request %s. Recommended: %s.", totals(sum.Current), totals(sum.Recommended))}
	if totals(sum.Automatic) != totals(sum.Recommended) {
		sentences = append(sentences, fmt.Sprintf("Some of that is only advice. Ebb itself would set %s.", totals(sum.Automatic)))
	}
	return sentences
}

// sizeNotes leaves out the reasons that the table has already shown in full.
func (p *page) sizeNotes(workloads []sizing.WorkloadSize) {
	for _, w := range workloads {
		for _, c := range w.Containers {
			reasons := slices.DeleteFunc(slices.Clone(c.Reasons), func(r sizing.Reason) bool { return r.Code == sizing.NoHistory })
			if len(reasons) > 0 {
				p.heading(fmt.Sprintf("%s %s/%s, container %s", w.Kind, w.Namespace, w.Name, c.Name))
			}
			for _, reason := range reasons {
				if reason.Resource == "" {
					p.linef("  %s: %s", reason.Code, reason.Message)
				} else {
					p.linef("  %s (%s): %s", reason.Code, reason.Resource, reason.Message)
				}
			}
		}
	}
}

func change(from, to resource.Quantity) cell {
	words := func(q resource.Quantity) string {
		if q.IsZero() {
			return "-"
		}
		return q.String()
	}
	switch from.Cmp(to) {
	case 1:
		return cell{words(from) + " -> " + words(to), green}
	case -1:
		return cell{words(from) + " -> " + words(to), yellow}
	}
	return cell{text: words(from)}
}

func measured(m *sizing.Measure) cell { return cell{text: orDash(DescribeMeasure(m))} }

// DescribeMeasure reads like "p93 120m in 2.0d". It is empty for nil.
func DescribeMeasure(m *sizing.Measure) string {
	if m == nil {
		return ""
	}
	const day = 24 * time.Hour
	span := fmt.Sprintf("%.1fd", float64(m.History.Duration)/float64(day))
	if m.History.Duration < day {
		span = text.Duration(m.History.Round(time.Minute))
	}
	return fmt.Sprintf("%s %s in %s", m.Statistic, m.Used.String(), span)
}

func codesOf(reasons []sizing.Reason) string {
	var codes []string
	for _, reason := range reasons {
		if !slices.Contains(codes, string(reason.Code)) {
			codes = append(codes, string(reason.Code))
		}
	}
	return strings.Join(codes, ",")
}

func totals(r sizing.Requests) string {
	return fmt.Sprintf("%.2f CPU and %.2f GiB", r.CPU.AsApproximateFloat64(), r.Memory.AsApproximateFloat64()/(1<<30))
}

package console

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

// sizesMaxAge is long because each reading may ask Prometheus for a week of history.
const sizesMaxAge = 5 * time.Minute

type sizeList struct {
	listing[sizeRow]
	Figures  []figure
	Warnings []string
	// Advice is set when Ebb itself would not apply all of the recommendations.
	Advice      []string
	IsAutomatic bool
}

type sizeRow struct {
	Workload    *sizing.WorkloadSize
	Container   *sizing.ContainerSize
	CPU, Memory resize
	// Notes leave out the lack of history, which the row shows by itself.
	Notes []sizing.Reason
}

// resize is the advice on one request.
type resize struct {
	From, To resource.Quantity
	measure  *sizing.Measure
}

// IsCut reports whether the request should go down.
func (r resize) IsCut() bool { return r.To.Cmp(r.From) < 0 }

// IsRaise reports whether it should go up.
func (r resize) IsRaise() bool { return r.To.Cmp(r.From) > 0 }

// Use is the evidence.
func (r resize) Use() string { return cmp.Or(render.DescribeMeasure(r.measure), "no samples") }

func amount(q resource.Quantity) string {
	if q.IsZero() {
		return "none"
	}
	return q.String()
}

// sizesFrom takes a result that has a survey. It makes no sizes from one that is
// due to be replaced, since they would be kept long after it.
func (v *visit) sizesFrom(plan result[*survey]) result[*sizing.Report] {
	s := plan.value
	var r result[derived[*sizing.Report]]
	if plan.updating || plan.err != nil {
		r = v.sizes.held(s.edition)
		r.err = cmp.Or(plan.err, r.err)
		r.updating = r.updating && plan.updating
	} else {
		r = v.sizes.result(v.background, s.edition, func(ctx context.Context) (derived[*sizing.Report], error) {
			report, err := v.config.Recommend(ctx, s.input)
			return derived[*sizing.Report]{report, plan.asOf}, err
		})
	}
	return result[*sizing.Report]{value: r.value.value, asOf: r.value.readAt, err: r.err, updating: r.updating}
}

func (v *visit) sizeList() (sizeList, error) {
	plan := v.plan()
	s, err := shown(v, plan)
	if err != nil {
		return sizeList{}, err
	}
	report, err := shown(v, v.sizesFrom(plan))
	if err != nil {
		return sizeList{}, err
	}
	words := func(r sizeRow) []string {
		return []string{r.Workload.Kind, r.Workload.Namespace + "/" + r.Workload.Name, r.Container.Name}
	}
	inForce := s.input.Settings
	if v.controls != nil {
		inForce = v.controls.inForce
	}
	now, then := report.Summary.Current, report.Summary.Recommended
	return sizeList{
		listing: list(v, sizeRows(report), words,
			division[sizeRow]{"cuts", "Ask for too much", "cut", func(r sizeRow) bool { return r.CPU.IsCut() || r.Memory.IsCut() }},
			division[sizeRow]{"raises", "Ask for too little", "raise", func(r sizeRow) bool { return r.CPU.IsRaise() || r.Memory.IsRaise() }},
		),
		Figures: []figure{
			{Label: "CPU requested, cores", Now: tenths(cores(now.CPU.MilliValue())), After: tenths(cores(then.CPU.MilliValue()))},
			{Label: "Memory requested, GiB", Now: tenths(gibibytes(now.Memory.Value())), After: tenths(gibibytes(then.Memory.Value()))},
		},
		Warnings: report.Warnings, Advice: render.DescribeTotals(report.Summary)[1:], IsAutomatic: inForce.Sizing.AutomaticallyOptimize,
	}, nil
}

func tenths(x float64) string { return english.Sprintf("%.1f", x) }

// sizeRows has the largest changes first.
func sizeRows(report *sizing.Report) []sizeRow {
	var rows []sizeRow
	for i := range report.Workloads {
		w := &report.Workloads[i]
		for j := range w.Containers {
			c := &w.Containers[j]
			rows = append(rows, sizeRow{
				Workload: w, Container: c,
				CPU:    resize{c.Current.CPU, c.Recommended.CPU, c.Evidence.CPU},
				Memory: resize{c.Current.Memory, c.Recommended.Memory, c.Evidence.Memory},
				Notes:  where(c.Reasons, func(r sizing.Reason) bool { return r.Code != sizing.NoHistory }),
			})
		}
	}
	all := report.Summary.Current
	weight := func(r sizeRow) float64 {
		return float64(r.Workload.Pods) * (r.CPU.shareOf(all.CPU) + r.Memory.shareOf(all.Memory))
	}
	slices.SortStableFunc(rows, func(a, b sizeRow) int { return cmp.Compare(weight(b), weight(a)) })
	return rows
}

// shareOf returns the size of the change, up or down, against all requests.
func (r resize) shareOf(all resource.Quantity) float64 {
	if all.IsZero() {
		return 0
	}
	return math.Abs(r.To.AsApproximateFloat64()-r.From.AsApproximateFloat64()) / all.AsApproximateFloat64()
}

package console

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/savings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

// periods are the days that the page can show, with the default first.
var periods = []int{30, 7, 90, 365}

// chartHeight is in the chart's own units, in which a day is one wide.
const chartHeight = 100

type savingsPageBody struct {
	ebbv1.SavingsReport
	Periods []tab
	Chart   chart
	// Newest are the days, the latest first.
	Newest []ebbv1.DaySaving
}

// chart has a bar for each day, which stands on the line of zero or hangs from it.
type chart struct {
	Days             int
	Zero             float64
	Top, First, Last string
	Bars             []bar
}

type bar struct {
	X, Y, Height float64
	IsLoss       bool
	Title        string
}

func (v *visit) savings() (savingsPageBody, error) {
	if err := v.needCluster("account of savings", "ebb savings"); err != nil {
		return savingsPageBody{}, err
	}
	account, status, err := state.Store{Client: v.config.Client, Namespace: v.config.Namespace}.SavingsAndStatus(v.r.Context())
	if err != nil {
		return savingsPageBody{}, err
	}
	days, _ := strconv.Atoi(v.query.Get("days")) // Anything but a period gets the default.
	if !slices.Contains(periods, days) {
		days = periods[0]
	}
	now := time.Now().UTC()
	report := savings.Report(account, now.AddDate(0, 0, 1-days), savings.Until(account, status, now))
	body := savingsPageBody{SavingsReport: report, Chart: chartOf(report, days), Newest: slices.Clone(report.Days)}
	slices.Reverse(body.Newest)
	for _, period := range slices.Sorted(slices.Values(periods)) {
		link := v.at.link(url.Values{"days": {strconv.Itoa(period)}})
		body.Periods = append(body.Periods, tab{Label: count(period, "day"), Link: link, IsCurrent: period == days})
	}
	return body, nil
}

func chartOf(report ebbv1.SavingsReport, days int) chart {
	var top, bottom float64
	for _, day := range report.Days {
		top, bottom = max(top, day.Amount), min(bottom, day.Amount)
	}
	c := chart{Days: days, Zero: chartHeight, Top: text.Money(top), First: report.Since.Format(time.DateOnly), Last: report.Since.AddDate(0, 0, days-1).Format(time.DateOnly)}
	if top == bottom {
		return c
	}
	unit := chartHeight / (top - bottom)
	c.Zero = top * unit
	for _, day := range report.Days {
		date, _ := time.Parse(time.DateOnly, day.Day) // The report has written it.
		c.Bars = append(c.Bars, bar{
			X: date.Sub(report.Since).Hours()/24 + 0.1, Y: c.Zero - max(day.Amount, 0)*unit, Height: math.Abs(day.Amount) * unit, IsLoss: day.Amount < 0,
			Title: day.Day + ": " + text.Money(day.Amount) + " (" + render.DescribePools(day) + ")",
		})
	}
	return c
}

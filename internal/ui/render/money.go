package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// DescribeRate reads like "1.54 an hour, or 1,121 a month".
func DescribeRate(hourly float64) string {
	return fmt.Sprintf("%s an hour, or %s a month", text.Money(hourly), text.Money(hourly*ebbv1.HoursPerMonth))
}

// DescribePriceList says what a list's prices are.
func DescribePriceList(list ebbv1.PriceList) string {
	return fmt.Sprintf("List prices are in US dollars, as of %s. Source: %s.", list.Date, list.Source)
}

// Savings writes what has been saved.
func (p Printer) Savings(report ebbv1.SavingsReport) error { return show(p, report, (*page).savings) }

func (p *page) savings(r ebbv1.SavingsReport) {
	if len(r.Pools) == 0 {
		p.linef("Nothing has been saved since %s. The account begins with the first node that Ebb removes.", r.Since.Format("2006-01-02"))
		return
	}
	p.linef("Saved from %s to %s: %s, and %.1f node-hours.", r.Since.Format("2006-01-02"), text.Time(r.Until), text.Money(r.Amount), r.NodeHours)
	p.linef("By then it was saving %s.", DescribeRate(r.Rate.HourlyPrice))
	var rows [][]cell
	for _, pool := range r.Pools {
		rows = append(rows, cells(pool.Pool, text.Money(pool.Amount), fmt.Sprintf("%.1f", pool.NodeHours), fmt.Sprintf("%.4g", pool.Rate.Nodes), text.Money(pool.Rate.HourlyPrice)))
	}
	p.gap()
	p.table([]string{"POOL", "SAVED", "NODE-HOURS", "FEWER NODES", "AN HOUR"}, rows)
	rows = nil
	for _, day := range r.Days {
		rows = append(rows, cells(day.Day, text.Money(day.Amount), fmt.Sprintf("%.1f", day.NodeHours), DescribePools(day)))
	}
	p.gap()
	p.table([]string{"DAY", "SAVED", "NODE-HOURS", "BY POOL"}, rows)
	p.gap()
	p.linef("%s", r.Method)
}

// DescribePools reads like "general 12.50, spot -3.00".
func DescribePools(day ebbv1.DaySaving) string {
	var parts []string
	for _, pool := range slices.Sorted(maps.Keys(day.Pools)) {
		parts = append(parts, pool+" "+text.Money(day.Pools[pool].Amount))
	}
	return strings.Join(parts, ", ")
}

// Machines writes the cheapest machines. A table sums up the pods that cannot follow, and a wide one lists them.
func (p Printer) Machines(advice *ebbv1.MachineAdvice) error {
	return show(p, advice, (*page).machines)
}

func (p *page) machines(advice *ebbv1.MachineAdvice) {
	if len(advice.Pools) == 0 {
		p.linef("No node is in a pool.")
		return
	}
	total := advice.Total
	p.linef("Today the pools cost %s.", DescribeRate(total.Today.HourlyPrice))
	p.linef("Removal alone would save %s, and the cheapest machines %s.", describeSaving(total.RemovalAlone, total.Today), describeSaving(total.Answers[0].Priced, total.Today))
	var rows [][]cell
	for _, pool := range advice.Pools {
		row := func(name, choice string, fleet ebbv1.Priced) {
			price := text.Money(fleet.HourlyPrice)
			if fleet.IsEstimate {
				price += " (estimate)"
			}
			rows = append(rows, cells(name, choice, price, text.Money(fleet.MonthlyPrice), describeFleet(fleet)))
		}
		row(pool.Pool, "today", pool.Today)
		row("", "removal alone", pool.RemovalAlone)
		for _, answer := range pool.Answers {
			row("", answer.Name, answer.Priced)
		}
	}
	p.gap()
	p.table([]string{"POOL", "CHOICE", "AN HOUR", "A MONTH", "MACHINES"}, rows)
	for i, answer := range total.Answers {
		p.cannotFollow(advice.Pools, i, answer.Name)
	}
	for i, answer := range total.Answers {
		p.groups(advice.Pools, i, answer.Name)
	}
	p.gap()
	for _, list := range advice.PriceLists {
		p.linef("%s", DescribePriceList(list))
	}
	p.linef("With replacement.enabled, Ebb moves the pods to the new groups. More: -o wide for every pod that cannot follow.")
}

func describeSaving(fleet, today ebbv1.Priced) string {
	saved := today.MonthlyPrice - fleet.MonthlyPrice
	return fmt.Sprintf("%s a month (%.1f%%)", text.Money(saved), 100*saved/cmp.Or(today.MonthlyPrice, 1))
}

func describeFleet(fleet ebbv1.Priced) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(fleet.Machines)) {
		parts = append(parts, fmt.Sprintf("%d × %s", fleet.Machines[name], name))
	}
	return orDash(strings.Join(parts, ", "))
}

func (p *page) cannotFollow(pools []ebbv1.PoolMachines, answer int, name string) {
	var rows [][]cell
	for _, pool := range pools {
		byCause := map[string][]string{}
		for _, left := range pool.Answers[answer].CannotFollow {
			byCause[left.Cause] = append(byCause[left.Cause], left.Pod)
		}
		for _, cause := range slices.Sorted(maps.Keys(byCause)) {
			shown := 2
			if p.wide {
				shown = len(byCause[cause])
			}
			rows = append(rows, cells(pool.Pool, fmt.Sprint(len(byCause[cause])), cause, text.Some(byCause[cause], shown)))
		}
	}
	if len(rows) > 0 {
		p.heading("Pods that cannot follow, for " + name)
		p.table([]string{"POOL", "PODS", "EACH", "NAMES"}, rows)
	}
}

func (p *page) groups(pools []ebbv1.PoolMachines, answer int, name string) {
	var groups []ebbv1.NewGroup
	for _, pool := range pools {
		groups = append(groups, pool.Answers[answer].Create...)
	}
	if len(groups) > 0 {
		p.heading("To create, for " + name)
	}
	for _, group := range groups {
		p.linef("# %s: %s of %s in %s", group.Name, text.Count(group.Machines, "machine"), text.List(group.Types), cmp.Or(text.List(group.Zones), "any zone"))
		if group.Command != "" && group.Manifest != "" {
			p.linef("# %s", group.Command)
		} else if group.Command != "" {
			p.linef("%s", group.Command)
		}
		if group.Manifest != "" {
			p.linef("---")
		}
		for line := range strings.Lines(group.Manifest) {
			p.linef("%s", strings.TrimSuffix(line, "\n"))
		}
	}
}

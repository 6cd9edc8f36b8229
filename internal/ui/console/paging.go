package console

import (
	"maps"
	"strconv"
	"strings"
)

const pageSize = 100

// paged is the part of a list that the request's "page" asks for.
type paged[T any] struct {
	Rows []T
	// First and Last count from 1.
	First, Last, Total int
	// Previous and Next are links, or empty at the ends.
	Previous, Next string
}

// paginate makes rows of one page's items only. A page beyond the end is the last, since a list can shrink.
func paginate[Item, Row any](v *visit, items []Item, row func(Item) Row) paged[Row] {
	last := max(1, (len(items)+pageSize-1)/pageSize)
	current, _ := strconv.Atoi(v.query.Get("page"))
	current = min(max(current, 1), last)
	link := func(page int) string {
		if page < 1 || page > last {
			return ""
		}
		query := maps.Clone(v.query)
		query.Set("page", strconv.Itoa(page))
		return v.at.link(query)
	}
	from, to := (current-1)*pageSize, min(current*pageSize, len(items))
	p := paged[Row]{First: from + 1, Last: to, Total: len(items), Previous: link(current - 1), Next: link(current + 1)}
	for _, item := range items[from:to] {
		p.Rows = append(p.Rows, row(item))
	}
	return p
}

func asIs[T any](item T) T { return item }

// tab is a link to a part of a list.
type tab struct {
	Label, Link string
	// Class draws a mark before the label.
	Class     string
	Count     int
	IsCurrent bool
}

// choosing links to the first page of this list, with one choice changed and the others kept.
func (v *visit) choosing(parameter, value string) string {
	query := maps.Clone(v.query)
	query.Del("page")
	query.Set(parameter, value)
	return v.at.link(query)
}

// choices returns those of the query's parameters that are set, for a form to send again.
func (v *visit) choices(parameters ...string) map[string]string {
	chosen := map[string]string{}
	for _, name := range parameters {
		if value := v.query.Get(name); value != "" {
			chosen[name] = value
		}
	}
	return chosen
}

// division is a part of a list that has a tab.
type division[T any] struct {
	// value selects it in the query.
	value, label, class string
	has                 func(T) bool
}

// divide returns the items of the division that a query parameter selects, and the tabs of all.
func divide[T any](v *visit, parameter string, items []T, divisions ...division[T]) (selected []T, tabs []tab) {
	all := division[T]{label: "All", has: func(T) bool { return true }}
	for _, d := range append([]division[T]{all}, divisions...) {
		members := where(items, d.has)
		t := tab{Label: d.label, Link: v.choosing(parameter, d.value), Class: d.class, Count: len(members), IsCurrent: v.query.Get(parameter) == d.value}
		if tabs = append(tabs, t); t.IsCurrent {
			selected = members
		}
	}
	return selected, tabs
}

func where[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// firstWhere returns a copy with some items moved to the front, and otherwise in their order.
func firstWhere[T any](items []T, isFirst func(T) bool) []T {
	return append(where(items, isFirst), where(items, func(item T) bool { return !isFirst(item) })...)
}

// mentions reports whether what was typed is in any of the fields, in any case.
func mentions(typed string, fields ...string) bool {
	return strings.Contains(strings.ToLower(strings.Join(fields, " ")), strings.ToLower(strings.TrimSpace(typed)))
}

// listing is a page of a list that has tabs and a search field.
type listing[T any] struct {
	paged[T]
	Tabs []tab
	// Search is what was typed, and Choices are what a new search keeps.
	Search  string
	Choices map[string]string
	// IsEmpty is true when there is nothing, whatever the filters.
	IsEmpty bool
}

// list searches the items' words, divides what it finds and shows a page of that.
func list[T any](v *visit, items []T, words func(T) []string, divisions ...division[T]) listing[T] {
	l := listing[T]{Search: v.query.Get("search"), Choices: v.choices("show", "code", "detail"), IsEmpty: len(items) == 0}
	items = where(items, func(item T) bool { return mentions(l.Search, words(item)...) })
	items, l.Tabs = divide(v, "show", items, divisions...)
	l.paged = paginate(v, items, asIs)
	return l
}

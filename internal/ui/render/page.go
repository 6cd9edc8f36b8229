package render

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ebb-autoscaler/ebb/internal/text"
)

// page collects lines and tables. It is the only way to the terminal, and escapes all that it is given.
type page struct {
	strings.Builder
	color, wide bool
	plugin      *text.Plugin
}

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

func (p *page) shown(words string) string { return text.Safe(p.plugin.Reword(words)) }

func (p *page) styled(s style, words string) string {
	if words = p.shown(words); !p.color || s == plain || words == "" {
		return words
	}
	return "\x1b[" + string(s) + "m" + words + "\x1b[0m"
}

func (p *page) linef(format string, args ...any) {
	p.WriteString(p.shown(fmt.Sprintf(format, args...)) + "\n")
}

// heading starts a section, after a blank line unless it is the first.
func (p *page) heading(title string) {
	p.gap()
	p.WriteString(p.styled(bold, title) + "\n")
}

func (p *page) gap() {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
}

func (p *page) warnings(warnings []string) {
	if len(warnings) > 0 {
		p.heading("This may be off")
	}
	for _, warning := range warnings {
		p.linef("  %s", warning)
	}
}

type cell struct {
	text  string
	style style
}

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, t := range texts {
		row[i].text = t
	}
	return row
}

// table aligns the rows under a header. A tabwriter would count colour codes as width.
func (p *page) table(header []string, rows [][]cell) {
	const gutter = 3
	rows = append([][]cell{cells(header...)}, rows...)
	width := func(c cell) int { return utf8.RuneCountInString(p.shown(c.text)) }
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], width(c))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			line.WriteString(p.styled(c.style, c.text) + strings.Repeat(" ", widths[i]-width(c)+gutter))
		}
		p.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

func orDash(s string) string {
	if s == "" {
		return "-"
	}
	return s
}

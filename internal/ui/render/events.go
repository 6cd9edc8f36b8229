package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// shownDryRuns is how many entries of a dry run a table lists, unless it is wide.
const shownDryRuns = 20

// Line is an event or a whole action, as people read it.
type Line struct {
	Time time.Time
	// Kind is an event's, or an action's outcome.
	Kind            string
	IsWarning       bool
	Node, Pod, Pool string
	Message         string
}

// Timeline returns a line for each action and for each event that is part of none, newest first.
func Timeline(list ebbv1.EventList) []Line {
	var lines []Line
	for _, action := range list.Actions {
		lines = append(lines, lineOfAction(action))
	}
	for _, event := range journal.OtherEvents(list) {
		lines = append(lines, lineOfEvent(event))
	}
	// Actions have whole seconds.
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(b.Time.Unix(), a.Time.Unix()) })
	return lines
}

// Events writes the event log. A table gives each action one line, and a wide one has every event instead.
func (p Printer) Events(list ebbv1.EventList) error {
	p.Warnings = list.Warnings
	return show(p, list, (*page).events)
}

func (p *page) events(list ebbv1.EventList) {
	var lines []Line
	dryRuns := 0
	if p.wide {
		for _, event := range list.Events {
			lines = append(lines, lineOfEvent(event))
		}
	} else {
		for _, line := range Timeline(list) {
			if line.Kind == string(ebbv1.EventDryRun) {
				if dryRuns++; dryRuns > shownDryRuns {
					continue
				}
			}
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		p.linef("No events.")
		return
	}
	p.lines(lines)
	if left := dryRuns - shownDryRuns; left > 0 {
		p.linef("And %s of a dry run, which -o wide lists.", text.Count(left, "earlier event"))
	}
}

func (p *page) lines(lines []Line) {
	rows := make([][]cell, len(lines))
	for i, line := range lines {
		rows[i] = []cell{{text: text.Time(line.Time)}, {line.Kind, line.style()}, {text: line.Object()}, {text: line.Message}}
	}
	p.table([]string{"TIME", "EVENT", "OBJECT", "MESSAGE"}, rows)
}

// Event writes one entry of a stream.
func (p Printer) Event(entry ebbv1.Event) error {
	return stream(p, entry, func(page *page, entry ebbv1.Event) {
		line := lineOfEvent(entry)
		page.WriteString(text.Time(line.Time) + "   " + page.styled(line.style(), fmt.Sprintf("%-18s", line.Kind)))
		page.linef("   %s   %s", line.Object(), line.Message)
	})
}

// stream writes one value of many: a line of text or of JSON, or a YAML document.
func stream[T any](p Printer, value T, draw func(*page, T)) error {
	if p.Format.isTable() {
		return show(p, value, draw)
	}
	data, err := p.marshal(value)
	if err != nil {
		return err
	}
	document := "---\n" + string(data)
	if p.Format == JSON {
		var line bytes.Buffer
		if err := json.Compact(&line, data); err != nil {
			return err
		}
		document = line.String() + "\n"
	}
	_, err = io.WriteString(p.Out, document)
	return err
}

func lineOfEvent(e ebbv1.Event) Line {
	line := Line{Time: e.Time, Kind: string(e.Kind), IsWarning: e.Kind.IsWarning(), Node: e.Node, Pod: e.Pod, Pool: e.Pool, Message: e.Message}
	switch {
	case len(e.Earlier) > 0:
		line.Message += fmt.Sprintf(" (%d times since %s)", e.Count, text.Time(e.Earlier[0]))
	case e.Count > 1:
		line.Message += fmt.Sprintf(" (%d times)", e.Count)
	}
	return line
}

// Object reads like "node/a", and names the narrowest thing that the line is about.
func (l Line) Object() string {
	switch {
	case l.Pod != "":
		return "pod/" + l.Pod
	case l.Node != "":
		return "node/" + l.Node
	case l.Pool != "":
		return "pool/" + l.Pool
	}
	return "-"
}

func (l Line) style() style {
	if l.IsWarning {
		return yellow
	}
	return plain
}

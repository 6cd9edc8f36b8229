package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Events writes the event log.
func (p Printer) Events(entries []ebbv1.Event) error {
	list := ebbv1.EventList{TypeMeta: ebbv1.TypeMeta("EventList"), Events: append([]ebbv1.Event{}, entries...)}
	return show(p, list, func(page *page, list ebbv1.EventList) {
		rows := make([][]cell, len(list.Events))
		for i, entry := range list.Events {
			rows[i] = eventRow(entry)
		}
		page.table([]string{"TIME", "EVENT", "OBJECT", "MESSAGE"}, rows)
	})
}

// Event writes one entry of a stream.
func (p Printer) Event(entry ebbv1.Event) error {
	return stream(p, entry, func(page *page, entry ebbv1.Event) {
		row := eventRow(entry)
		page.WriteString(row[0].text + "   " + page.styled(row[1].style, fmt.Sprintf("%-18s", row[1].text)))
		page.linef("   %s   %s", row[2].text, row[3].text)
	})
}

// stream writes one value of many: a line of text or of JSON, or a YAML document.
func stream[T any](p Printer, value T, draw func(*page, T)) error {
	if p.Format == Table {
		return show(p, value, draw)
	}
	data, err := marshal(value, p.Format)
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

func eventRow(entry ebbv1.Event) []cell {
	named := func(kind, name string) string {
		if name == "" {
			return ""
		}
		return kind + "/" + name
	}
	row := cells(text.Time(entry.Time), string(entry.Kind),
		cmp.Or(named("pod", entry.Pod), named("node", entry.Node), named("pool", entry.Pool), "-"), entry.Message)
	if entry.Kind.IsWarning() {
		row[1].style = yellow
	}
	if entry.Count > 1 {
		row[3].text += fmt.Sprintf(" (%d times)", entry.Count)
	}
	return row
}

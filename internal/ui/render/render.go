// Package render writes Ebb's answers for people and for programs. Whatever
// comes from a cluster passes through it as plain text.
package render

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Format is the value of a command's -o flag.
type Format string

// The formats.
const (
	Table Format = "table"
	// Wide is a Table that leaves nothing out.
	Wide Format = "wide"
	JSON Format = "json"
	YAML Format = "yaml"
)

func (f Format) isTable() bool { return f == Table || f == Wide }

// Printer writes to one output in one format.
type Printer struct {
	Out    io.Writer
	Format Format
	Color  bool
	// Plugin is nil unless Ebb runs as `kubectl ebb`.
	Plugin *text.Plugin
	// Warnings say what the input lacks. They end a table, since a pipe or a paste loses stderr.
	Warnings []string
}

// show writes a value as data, or has draw lay it out for people.
func show[T any](p Printer, value T, draw func(*page, T)) error {
	if p.Format.isTable() {
		page := &page{color: p.Color, wide: p.Format == Wide, plugin: p.Plugin}
		draw(page, value)
		page.warnings(p.Warnings)
		_, err := io.WriteString(p.Out, page.String())
		return err
	}
	data, err := p.marshal(value)
	if err != nil {
		return err
	}
	_, err = p.Out.Write(data)
	return err
}

func (p Printer) marshal(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	document := []byte(p.Plugin.Reword(data.String()))
	if p.Format == YAML {
		if converted, ok := text.SafeYAML(document); ok {
			return converted, nil
		}
	}
	return text.SafeJSON(document), nil
}

// Package doctest keeps the manual true to the code. It compares the generated
// pages with what the code gives, and its own tests follow every link.
package doctest

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update-docs", false, "rewrite the generated pages of the manual")

const header = "<!-- Generated from the code by `make docs`. Do not edit. -->\n\n"

// Golden fails the test unless the page at path has the given text. Under -update-docs it writes the page instead.
func Golden(t testing.TB, path, text string) {
	t.Helper()
	want := header + strings.TrimSpace(text) + "\n"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
		return
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got), "%s is stale: run `make docs`", path)
}

// Table returns a Markdown table and the blank line that ends it, or nothing if there are no rows.
func Table(columns []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var table strings.Builder
	table.WriteString(row(columns) + strings.Repeat("|---", len(columns)) + "|\n")
	for _, cells := range rows {
		table.WriteString(row(cells))
	}
	return table.String() + "\n"
}

var cellEscaper = strings.NewReplacer("|", `\|`, "\n", " ")

func row(cells []string) string {
	var line strings.Builder
	for _, cell := range cells {
		line.WriteString("| " + cellEscaper.Replace(cell) + " ")
	}
	return line.String() + "|\n"
}

// Code marks text as literal. Empty text stays empty.
func Code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

package main

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDocsHoldTheTable(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the table was made on amd64, and other processors round differently")
	}
	page, err := os.ReadFile("../../../docs/reference/benchmarks.md")
	require.NoError(t, err)
	if want := table(); !strings.Contains(string(page), want) {
		t.Errorf("docs/reference/benchmarks.md should hold:\n%s", want)
	}
}

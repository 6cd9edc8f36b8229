package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/settings"
)

var patternResults = sync.OnceValue(onPatterns)

func TestTheDefaultPolicyIsAsSafeAsVPAAndSavesMore(t *testing.T) {
	byDefault := slices.Index(policies, settings.Default().Sizing.Policy)
	for _, r := range patternResults() {
		assert.LessOrEqual(t, r.ebb[byDefault].above(), r.vpa.above(), r.usage)
		assert.LessOrEqual(t, r.ebb[byDefault].overrunDays, r.vpa.overrunDays, r.usage)
	}
	all := meanOf(patternResults())
	assert.Greater(t, all.ebb[byDefault].saved(), all.vpa.saved())
}

func TestDocsHoldTheTable(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the table was made on amd64, and other processors round differently")
	}
	page, err := os.ReadFile("../../../docs/reference/benchmarks.md")
	require.NoError(t, err)
	want := header
	for _, r := range patternResults() {
		want += r.rows()
	}
	if !strings.Contains(string(page), want) {
		t.Errorf("docs/reference/benchmarks.md should hold:\n%s", want)
	}
}

func TestTheHalvesOfATraceShareNoMachine(t *testing.T) {
	folder := t.TempDir()
	// Each has 2 cores and 4Gi, and uses 1Gi.
	write := func(number, cpuPercent, days int) {
		var rows strings.Builder
		rows.WriteString("Timestamp;\tCores;\tMHz;\tMHz used;\tPercent;\tKB;\tKB used\r\n")
		for at := 0; at < days*day; at += traceStep {
			fmt.Fprintf(&rows, "%d;\t2;\t0;\t0;\t%d;\t4194304.0;\t1048576.0\r\n", 1_000_000+60*at-at%2, cpuPercent)
		}
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(number, ".csv")), []byte(rows.String()), 0o600))
	}
	write(1, 50, 30)
	write(2, 10, 30)
	write(4, 90, 20)

	heldOut, err := onBitbrains(folder, false)

	require.NoError(t, err)
	assert.Equal(t, "Bitbrains, 1 machines", heldOut.usage)
	balanced := heldOut.ebb[0]
	assert.InDelta(t, 21*day/traceStep, balanced.samples, 0)
	assert.Equal(t, request{230 * balanced.samples, 1127 * balanced.samples}, balanced.requested)
	_, err = onBitbrains(t.TempDir(), false)
	assert.ErrorContains(t, err, "has no file")
}

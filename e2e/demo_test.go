//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

type demoReport struct {
	NodesBefore   int                `json:"nodesBefore"`
	NodesAfter    int                `json:"nodesAfter"`
	PriceBefore   float64            `json:"hourlyPriceBefore"`
	PriceAfter    float64            `json:"hourlyPriceAfter"`
	Planned       int                `json:"planned"`
	Evictions     int                `json:"evictions"`
	Unschedulable int                `json:"unschedulable"`
	Added         int                `json:"added"`
	Autoscaler    rig.AutoscalerKind `json:"autoscaler"`
	Rollouts      *demoRollouts      `json:"rollouts,omitempty"`
	Sizing        *demoSecondAct     `json:"sizing,omitempty"`
}

type demoRollouts struct {
	Restarted     int `json:"restarted"`
	Unschedulable int `json:"unschedulable"`
	Added         int `json:"added"`
}

type demoSecondAct struct {
	demoReport
	Resized  int `json:"resized"`
	Restarts int `json:"restarts"`
}

func TestTheDemoFreesNodesAndStrandsNoPod(t *testing.T) {
	t.Parallel()
	report, output := runDemo(t, "--rollouts", "2", "--largest") // A restart of a held pod would move it.

	assert.Equal(t, 16, report.NodesBefore)
	assert.LessOrEqual(t, report.NodesAfter, 12)
	assert.GreaterOrEqual(t, report.Planned, 4)
	assert.Positive(t, report.Evictions)
	assert.Zero(t, report.Unschedulable)
	assert.Zero(t, report.Added)
	assert.Equal(t, binaries.AutoscalerKind, report.Autoscaler)
	assert.Contains(t, output, "Autoscaler: "+string(binaries.AutoscalerKind))
	held := regexp.MustCompile(`must not move, and runs on (\S+)`).FindAllStringSubmatch(output, -1)
	assert.Len(t, held, 4)
	for _, match := range held {
		assert.NotContains(t, output, match[1]+" "+string(rig.NodeDraining))
	}
	assert.Equal(t, 2, report.Rollouts.Restarted)
	assert.Zero(t, report.Rollouts.Added)
	assert.Regexp(t, `batch-\d `+string(rig.NodeRemoved), output, "the pool at its minimum should shrink")

	second := report.Sizing
	require.NotNil(t, second)
	assert.Equal(t, report.NodesAfter, second.NodesBefore)
	assert.LessOrEqual(t, second.NodesAfter, second.NodesBefore-2)
	assert.GreaterOrEqual(t, second.Resized, 76, "the pods of web, api, mail and worker")
	assert.GreaterOrEqual(t, second.Planned, 2)
	assert.Zero(t, second.Restarts)
	assert.Zero(t, second.Unschedulable)
	assert.Zero(t, second.Added)
}

func TestTheDemoRehearsesADump(t *testing.T) {
	t.Parallel()
	report, _ := runDemo(t, "--cluster", mixedDump)
	assert.Equal(t, demoReport{NodesBefore: 3, NodesAfter: 2, PriceBefore: 0.58, PriceAfter: 0.39, Planned: 1, Evictions: 3, Autoscaler: binaries.AutoscalerKind}, report)
}

func TestTheDemoLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	// SIGKILL stands for every end that runs no clean-up, such as a panic or a test's timeout.
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			demo := demoCommand(t, dir, "--cluster", mixedDump)
			require.NoError(t, demo.Start())
			require.EventuallyWithT(t, func(collect *assert.CollectT) {
				assert.Len(collect, processesUsing(t.Context(), collect, dir), 7, "the control plane, kwok, Ebb and the autoscaler")
			}, 3*time.Minute, 250*time.Millisecond)

			require.NoError(t, demo.Process.Signal(signal))
			require.Error(t, demo.Wait())

			require.EventuallyWithT(t, func(collect *assert.CollectT) {
				assert.Empty(collect, processesUsing(t.Context(), collect, dir))
			}, time.Minute, 250*time.Millisecond)
		})
	}
}

// demoCommand prepares a demo that keeps its files under dir.
func demoCommand(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := rig.BuildCommand(t.Context(), "./e2e/demo", t.Output())
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), binary, append(args, "--ebb", binaries.Ebb)...)
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	return cmd
}

func runDemo(t *testing.T, args ...string) (demoReport, string) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "report.json")
	output, err := demoCommand(t, dir, append(args, "--report", file)...).CombinedOutput()
	t.Logf("%s", output)
	require.NoError(t, err)

	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var report demoReport
	require.NoError(t, json.Unmarshal(text, &report))
	// A missing figure must not pass for a zero.
	again, err := json.Marshal(report)
	require.NoError(t, err)
	require.JSONEq(t, string(again), string(text))
	return report, string(output)
}

// processesUsing returns the command lines that name a demo's files under dir.
func processesUsing(ctx context.Context, t require.TestingT, dir string) []string {
	table, err := exec.CommandContext(ctx, "ps", "-A", "-ww", "-o", "args=").Output()
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Split(string(table), "\n"), func(line string) bool {
		return !strings.Contains(line, filepath.Join(dir, "ebb-demo-")) || strings.Contains(line, " plan ")
	})
}

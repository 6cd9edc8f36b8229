package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestADumpIsPricedWithNoSettings(t *testing.T) {
	b := &ct.Builder{}
	b.Misshapen(4)
	b.Pods, b.Deployments, b.ReplicaSets = b.Pods[:2], b.Deployments[:2], b.ReplicaSets[:2]
	saved := asDump(t, b.Objects, dump.JSON)

	plan := decode[ebbv1.Plan](t, output(t, saved, "plan", "-f", "-", "-o", "json"))

	require.Positive(t, plan.Summary.Remove)
	assert.InDelta(t, 0.252*float64(plan.Summary.Remove), plan.Summary.Freed.HourlyPrice, 1e-9)
	assert.Contains(t, output(t, saved, "plan", "-f", "-"), "US dollars")
}

func TestMachinesPrintsWhatToCreate(t *testing.T) {
	b := &ct.Builder{}
	b.Misshapen(3)
	b.NodePool("r6i.xlarge")
	settings := write(t, "settings.yaml", "nodeOptimization: {rolloutRoom: false}")

	table := output(t, asDump(t, b.Objects, dump.JSON), "machines", "-f", "-", "--config", settings, "--type", "c6i.xlarge")

	assert.Contains(t, table, "2 × c6i.xlarge")
	assert.Contains(t, table, "kind: NodePool")
}

func TestSinceIsAnAgeOrADay(t *testing.T) {
	for period, want := range map[string]string{"30d": "2026-01-31", "1y": "2025-03-02", "36h": "2026-03-01", "2026-02-14": "2026-02-14"} {
		since, err := parseSince(period, ct.Now)
		require.NoError(t, err, period)
		assert.Equal(t, want, since.Format(time.DateOnly), period)
	}
	for _, period := range []string{"30", "-1d", "2026-03-03", "01/02/2026", ""} {
		_, err := parseSince(period, ct.Now)
		assert.Error(t, err, period)
	}
}

package planner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestLabelsThatAllAppsShareChangeNoStep(t *testing.T) {
	t.Parallel()
	stepsOf := func(b *ct.Builder) []planner.Step {
		input, err := planner.InputFrom(b.Cluster(), cluster.DefaultNamespace, nil, time.Now())
		require.NoError(t, err)
		input.Steered = true
		steps, err := planner.Look(input).Steps()
		require.NoError(t, err)
		return steps
	}
	for seed := range uint64(3) {
		charted := ct.Large(ct.Mixed, 40, seed)
		ct.WithHelmLabels(charted)
		plain := stepsOf(ct.Large(ct.Mixed, 40, seed))
		require.NotEmpty(t, plain)
		require.Equal(t, plain, stepsOf(charted), "seed %d", seed)
	}
}

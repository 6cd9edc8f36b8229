package planner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestLabelsThatAllAppsShareChangeNoStep(t *testing.T) {
	t.Parallel()
	planned := func(b *ct.Builder) []ebbv1.Step {
		input, err := decide.InputFrom(b.Cluster(), cluster.DefaultNamespace, nil, time.Now())
		require.NoError(t, err)
		input.Steered = true
		steps, err := stepsOf(decide.NewView(input))
		require.NoError(t, err)
		return steps
	}
	for seed := range uint64(3) {
		charted := ct.Large(ct.Mixed, 40, seed)
		ct.WithHelmLabels(charted)
		plain := planned(ct.Large(ct.Mixed, 40, seed))
		require.NotEmpty(t, plain)
		require.Equal(t, plain, planned(charted), "seed %d", seed)
	}
}

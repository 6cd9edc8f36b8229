package bench

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/constraints"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// BenchmarkSelectors measures the ways of selecting pods whose cost could grow
// with the square of the cluster, at the sizes in EBB_BENCH_NODES.
// "growth" is how many times as long a plan takes as at the first size.
func BenchmarkSelectors(b *testing.B) {
	for _, shape := range []struct {
		name    string
		family  ct.Family
		rewrite func(*ct.Builder)
	}{
		{"one-label", ct.Mixed, func(*ct.Builder) {}},
		{"helm-labels", ct.Mixed, ct.WithHelmLabels},
		{"expression-budgets", ct.Uniform, ct.WithExpressionPDBs},
		{"anti-affinity", ct.Uniform, ct.WithAntiAffinity},
		{"namespace-selectors", ct.Uniform, ct.WithNamespaceSelectors},
		{"shared-spread", ct.Uniform, ct.WithSharedSpread(corev1.DoNotSchedule)},
		{"shared-soft-spread", ct.Uniform, ct.WithSharedSpread(corev1.ScheduleAnyway)},
	} {
		var first time.Duration
		for size := range strings.FieldsSeq(cmp.Or(os.Getenv("EBB_BENCH_NODES"), "100 1000")) {
			nodes, err := strconv.Atoi(size)
			require.NoError(b, err)
			b.Run(fmt.Sprint(shape.name, "/", nodes), func(b *testing.B) {
				built := ct.Large(shape.family, nodes, 1)
				shape.rewrite(built)
				measureSelectors(b, built.Cluster(), &first)
			})
		}
	}
}

func measureSelectors(b *testing.B, c *cluster.Cluster, first *time.Duration) {
	input, err := decide.InputFrom(c, cluster.DefaultNamespace, nil, time.Now())
	require.NoError(b, err)
	input.Steered = true
	b.Run("Plan", func(b *testing.B) {
		_, took := measurePlan(b, input)
		*first = cmp.Or(*first, took)
		b.ReportMetric(float64(took)/float64(*first), "growth")
	})
	b.Run("Constraints", func(b *testing.B) {
		for b.Loop() {
			constraints.Find(constraints.Input{Cluster: c, Settings: input.Settings, Now: input.Now})
		}
	})
}

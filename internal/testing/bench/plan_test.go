package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// BenchmarkCluster measures the dump that EBB_BENCH_DUMP names, or else
// generated clusters of the sizes in EBB_BENCH_NODES.
func BenchmarkCluster(b *testing.B) {
	if path := os.Getenv("EBB_BENCH_DUMP"); path != "" {
		objects, err := dump.Read([]string{path}, nil)
		require.NoError(b, err)
		measure(b, filepath.Base(path), cluster.New(objects))
		return
	}
	for size := range strings.FieldsSeq(cmp.Or(os.Getenv("EBB_BENCH_NODES"), "500 5000")) {
		nodes, err := strconv.Atoi(size)
		require.NoError(b, err)
		for _, family := range []ct.Family{ct.Typical, ct.Uniform, ct.Mixed} {
			measure(b, fmt.Sprint(family, " ", nodes), ct.Large(family, nodes, 1).Cluster())
		}
	}
}

func measure(b *testing.B, name string, c *cluster.Cluster) {
	input, err := decide.InputFrom(c, cluster.DefaultNamespace, nil, time.Now())
	require.NoError(b, err)
	for _, steered := range []bool{true, false} {
		input.Steered = steered
		r := &row{cluster: name, pods: len(c.Pods), steered: steered}
		table = append(table, r)
		b.Run(fmt.Sprintf("%s/steered=%t", name, steered), func(b *testing.B) {
			b.Run("Steps", func(b *testing.B) { r.steps = measureSteps(b, input) })
			b.Run("Plan", func(b *testing.B) { r.summary, r.plan = measurePlan(b, input) })
			b.Run("Check", func(b *testing.B) { r.check = measureCheck(b, input) })
			b.Run("Answer", func(b *testing.B) { r.answer = measureAnswer(b, input) })
		})
	}
}

// measureSteps times what the sidecar works out before a drain, with nothing kept from an earlier pass.
func measureSteps(b *testing.B, input decide.Input) time.Duration {
	for b.Loop() {
		_, err := planner.Plan(decide.NewView(input), planner.Options{})
		require.NoError(b, err)
	}
	return mean(b)
}

// measurePlan times `ebb plan` once it has read the cluster: the steps, every reason and the ranked fixes.
func measurePlan(b *testing.B, input decide.Input) (summary ebbv1.Summary, took time.Duration) {
	for b.Loop() {
		plan, err := explain.Plan(decide.NewView(input))
		require.NoError(b, err)
		summary = plan.Summary
	}
	return summary, mean(b)
}

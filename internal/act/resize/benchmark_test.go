package resize_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/act/resize"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// BenchmarkAPassOver10000SizedPods measures what sizing adds to each pass of the loop.
func BenchmarkAPassOver10000SizedPods(b *testing.B) {
	builder := &ct.Builder{}
	in := decide.Input{Settings: settings.Default(), State: &state.State{}, Now: ct.Now}
	in.Settings.Sizing.AutomaticallyOptimize = true
	for i := range 500 {
		name := fmt.Sprint("app-", i)
		for _, pod := range builder.App(name, "100m", slices.Repeat([]string{builder.Node(name).Name}, 20)...).Pods {
			settle(pod)
		}
		key := sizing.Key{Workload: sizing.Workload{Namespace: "default", Kind: "Deployment", Name: name}, Container: "main"}
		in.Sizes.Targets.Set(key, sizing.Target{CPU: sizing.Goal{Request: 97}})
	}
	in.Cluster = builder.Cluster()
	view, resizer := decide.NewView(in), resize.New(nil, nil)

	for b.Loop() {
		changed, err := resizer.Advance(b.Context(), view)
		require.NoError(b, err)
		require.False(b, changed)
	}
}

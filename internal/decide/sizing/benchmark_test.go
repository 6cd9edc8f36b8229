package sizing

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func BenchmarkTenThousandWorkloads(b *testing.B) {
	s, random := newFixture(), rand.New(rand.NewPCG(1, 2))
	used := Usage{Containers: map[Key]Observed{}}
	for i := range 10_000 {
		name, observed := fmt.Sprintf("service-%x", random.Uint32()), s.observed
		s.App(name, "1", "n1", "n1").With(ct.Sized("1/1Gi", "")).In(fmt.Sprint("team-", i%100))
		observed.CPU.P93, observed.Memory.Peak = random.Int64N(900), random.Int64N(900*mebibyte)
		used.Containers[Key{Workload{fmt.Sprint("team-", i%100), "Deployment", name}, "main"}] = observed
	}
	in := Input{Cluster: s.Cluster(), Settings: settings.Default(), Usage: used, Now: ct.Now}
	targets := Recommend(in).Targets
	b.Run("Recommend", func(b *testing.B) {
		for b.Loop() {
			Recommend(in)
		}
		encoded, err := targets.Encode()
		require.NoError(b, err)
		b.ReportMetric(float64(len(encoded))/1024, "targets-KiB")
	})
	b.Run("Fit", func(b *testing.B) {
		for b.Loop() {
			Fit(in.Cluster, in.Settings, targets, s.Pods[len(s.Pods)-1])
		}
	})
}

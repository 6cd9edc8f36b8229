package usage

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// sidecar runs a Collector as the leader's loop does.
type sidecar struct {
	*fixture
	t         *testing.T
	stored    *configMaps
	collector *Collector
	metrics   func() ([]cluster.PodUsage, error)
}

func newSidecar(t *testing.T) *sidecar {
	s := &sidecar{fixture: newFixture(), t: t, stored: newConfigMaps()}
	s.settings.Sizing.FullHistory.Duration = time.Hour
	s.metrics = func() ([]cluster.PodUsage, error) { return s.answer("200m/300Mi", "100m/100Mi"), nil }
	s.restart()
	return s
}

func (s *sidecar) restart() {
	s.collector = &Collector{
		Store:          &Store{ConfigMaps: s.stored},
		ReadMetrics:    func(context.Context) ([]cluster.PodUsage, error) { return s.metrics() },
		ReadSystemOOMs: func(context.Context) ([]corev1.Event, error) { return nil, nil },
	}
}

// sizeAfter returns the requests that the first pod should have once some time has passed.
func (s *sidecar) sizeAfter(length time.Duration) string {
	c := s.Cluster()
	for range length / (10 * time.Second) {
		s.now = s.now.Add(10 * time.Second)
		s.collector.Step(s.t.Context(), c, &s.settings.Sizing, s.now)
	}
	report := sizing.Recommend(sizing.Input{Cluster: c, Settings: s.settings, Usage: s.collector.Usage(s.now), Now: s.now})
	requests := sizing.Fit(c, s.settings, report.Targets, s.web.Pods[0]).Containers[0].Resources.Requests
	return requests.Cpu().String() + "/" + requests.Memory().String()
}

func TestTheHistorySurvivesARestartAndIsWrittenSeldom(t *testing.T) {
	s := newSidecar(t)
	require.Equal(t, "230m/330Mi", s.sizeAfter(150*time.Minute))
	assert.Equal(t, 3, s.stored.writes)
	s.restart()
	assert.Equal(t, "230m/330Mi", s.sizeAfter(10*time.Second))

	s.sizeAfter(30 * time.Minute)
	before := s.collector.Usage(s.now)
	require.NoError(t, s.collector.Flush(t.Context()))
	_, stored := load(t, s.stored)
	assert.Equal(t, before.Containers, stored.Observed(s.now))
}

func TestBadMetricsLowerNothingDespiteAFullHistory(t *testing.T) {
	for name, bad := range map[string]struct {
		uses []string
		age  time.Duration
		err  error
	}{
		"failing": {err: errAway},
		"empty":   {},
		"partial": {uses: []string{"", "1m/1Mi"}},
		"zero":    {uses: []string{"0/0", "0/0"}},
		"stale":   {uses: []string{"1m/1Mi", "1m/1Mi"}, age: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSidecar(t)
			good := s.metrics
			require.Equal(t, "230m/330Mi", s.sizeAfter(time.Hour))
			s.metrics = func() ([]cluster.PodUsage, error) {
				pods := s.answer(bad.uses...)
				if bad.age > 0 {
					pods[0].Timestamp.Time = s.now.Add(-bad.age)
				}
				return pods, bad.err
			}
			assert.Equal(t, "1/1000Mi", s.sizeAfter(time.Minute))
			assert.Equal(t, "1/1000Mi", s.sizeAfter(6*time.Hour))
			s.metrics = good
			assert.Equal(t, "230m/330Mi", s.sizeAfter(time.Minute), "the bad hours should have left no trace")
		})
	}
}

func TestAnOOMKillCountsOnceAcrossARestart(t *testing.T) {
	s := newSidecar(t)
	s.metrics = func() ([]cluster.PodUsage, error) { return nil, errAway }
	s.sizeAfter(10 * time.Second)
	ct.OOMKilled(s.web.Pods[0], ct.Now.Add(-time.Hour), s.now)
	assert.True(t, s.collector.Step(t.Context(), s.Cluster(), &s.settings.Sizing, s.now), "a kill should not wait for the next sample")
	require.Equal(t, "1/1250Mi", s.sizeAfter(0))

	ct.Sized("1/1250Mi", "/1250Mi")(&s.web.Pods[0].Spec)
	s.restart()
	assert.Equal(t, "1/1250Mi", s.sizeAfter(time.Hour))
	assert.Equal(t, 1, s.stored.writes)
}

func TestAHistoryThatCouldNotBeReadIsNotOverwritten(t *testing.T) {
	s := newSidecar(t)
	s.sizeAfter(61 * time.Minute)
	s.restart()
	s.stored.away = true
	assert.Equal(t, "1/1000Mi", s.sizeAfter(time.Minute), "the stored history may show a greater need")
	require.ErrorIs(t, s.collector.Problem(), errAway)

	s.stored.away = false
	require.NoError(t, s.collector.Flush(t.Context()))
	assert.Equal(t, "230m/330Mi", s.sizeAfter(storeRetry))
	require.NoError(t, s.collector.Problem())
}

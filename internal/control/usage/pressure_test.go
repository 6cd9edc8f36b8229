package usage

import (
	"context"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// cut changes the first pod's size as Ebb does.
func (f *fixture) cut(requests, limits string) {
	pod := f.web.Pods[0]
	record, _ := marks.SizedOf(pod)
	record.Remember(&pod.Spec.Containers[0])
	record.Save(pod)
	ct.Sized(requests, limits)(&pod.Spec)
}

func TestPressureCountsOnlyWhereACutIsItsCause(t *testing.T) {
	cutRequest := func(f *fixture) { f.cut("200m/1Gi", "") }
	cutLimit := func(f *fixture) { f.web.With(ct.Sized("1/1Gi", "1/1Gi")); f.cut("200m/1Gi", "200m/1Gi") }
	for name, tc := range map[string]struct {
		edit           func(*fixture)
		own, neighbour string
		lasts          time.Duration
		starved        bool
	}{
		"at its request on a saturated node": {cutRequest, "200m/1Mi", "3500m/1Mi", 3 * time.Minute, true},
		"for a moment":                       {cutRequest, "200m/1Mi", "3500m/1Mi", 2 * time.Minute, false},
		"with CPU to spare":                  {cutRequest, "900m/1Mi", "2000m/1Mi", time.Hour, false},
		"below its request":                  {cutRequest, "100m/1Mi", "3900m/1Mi", time.Hour, false},
		"never cut":                          {func(*fixture) {}, "1500m/1Mi", "2500m/1Mi", time.Hour, false},
		"at a limit that was cut":            {cutLimit, "190m/1Mi", "1m/1Mi", 3 * time.Minute, true},
		"at its owner's limit": {
			func(f *fixture) { f.web.With(ct.Sized("1/1Gi", "1/2Gi")); f.cut("200m/1Gi", "1/2Gi") }, "1/1Mi", "1m/1Mi", time.Hour, false,
		},
	} {
		f := newFixture()
		f.Node("n1")
		tc.edit(f)
		f.run(tc.lasts, tc.own, tc.neighbour)
		f.run(time.Minute, "1m/1Mi", "1m/1Mi")
		assert.Equal(t, tc.starved, !f.run(tc.lasts, tc.own, tc.neighbour).Starved.IsZero(), name)
	}
}

func TestANodeThatRanOutOfMemoryRaisesNothing(t *testing.T) {
	const raised, kept = "1250Mi", "1000Mi"
	pressure := func(status corev1.ConditionStatus, after time.Duration) func(*sidecar) {
		return func(s *sidecar) {
			s.Nodes[0].Status.Conditions = []corev1.NodeCondition{
				{Type: corev1.NodeMemoryPressure, Status: status, LastTransitionTime: metav1.NewTime(s.now.Add(after))},
			}
		}
	}
	event := func(node string, ago time.Duration) func(*sidecar) {
		return func(s *sidecar) {
			at := metav1.NewTime(s.now.Add(-ago))
			s.collector.ReadSystemOOMs = func(context.Context) ([]corev1.Event, error) {
				return []corev1.Event{{InvolvedObject: corev1.ObjectReference{Name: node}, FirstTimestamp: at, LastTimestamp: at}}, nil
			}
		}
	}
	// The node has 16Gi. The neighbour is of another workload.
	besides := func(use string) func(*sidecar) {
		return func(s *sidecar) {
			s.web.Pods[1].OwnerReferences = nil
			s.metrics = func() ([]cluster.PodUsage, error) { return s.answer("200m/300Mi", use), nil }
			s.sizeAfter(time.Minute)
		}
	}
	for name, tc := range map[string]struct {
		edit func(*sidecar)
		want string
	}{
		"no sign of it":               {func(*sidecar) {}, raised},
		"no limit to hit":             {func(s *sidecar) { s.web.With(ct.Sized("1/1000Mi", "")) }, kept},
		"under pressure":              {pressure(corev1.ConditionTrue, -time.Minute), kept},
		"pressure that ended since":   {pressure(corev1.ConditionFalse, 5*time.Minute), kept},
		"pressure that ended before":  {pressure(corev1.ConditionFalse, -time.Second), raised},
		"pressure that began later":   {pressure(corev1.ConditionTrue, time.Hour), raised},
		"the kubelet says so":         {event("n1", time.Second), kept},
		"another kubelet does":        {event("n2", time.Second), raised},
		"it said so long ago":         {event("n1", time.Hour), raised},
		"the others left too little":  {besides("1m/15500Mi"), kept},
		"the others left just enough": {besides("1m/15300Mi"), raised},
		"the Events cannot be read": {func(s *sidecar) {
			s.collector.ReadSystemOOMs = func(context.Context) ([]corev1.Event, error) { return nil, errAway }
		}, raised},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSidecar(t)
			s.Node("n1")
			s.sizeAfter(time.Hour)
			tc.edit(s)
			ct.OOMKilled(s.web.Pods[0], s.now.Add(-time.Hour), s.now)
			assert.Regexp(t, "/"+tc.want+"$", s.sizeAfter(10*time.Second))

			s.Nodes[0].Status.Conditions = nil
			s.restart()
			assert.Regexp(t, "/"+tc.want+"$", s.sizeAfter(10*time.Second), "the verdict should outlast the evidence and the process")
		})
	}
}

func TestPrometheusShowsPressureToo(t *testing.T) {
	server := httptest.NewServer(steady(new(atomic.Int64)))
	defer server.Close()
	s := newSidecar(t)
	s.settings.Sizing.Prometheus.URL, s.settings.Sizing.AllowCPULimitCuts = server.URL, true
	s.web.With(ct.Sized("1/1000Mi", "1/1000Mi"))
	s.cut("210m/1000Mi", "210m/1000Mi")

	assert.Equal(t, "250m/1000Mi", s.sizeAfter(6*time.Minute), "it has been read twice")
	assert.Equal(t, "1/1000Mi", s.sizeAfter(5*time.Minute))
}

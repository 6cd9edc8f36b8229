package sizing

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// readyAfter gives the pods a probe that passed that long after their start.
func readyAfter(took time.Duration) func(*fixture) {
	return func(f *fixture) {
		f.web.With(func(spec *corev1.PodSpec) { spec.Containers[0].ReadinessProbe = &corev1.Probe{} })
		for _, pod := range f.web.Pods {
			ct.Started(pod, ct.Now.Add(-day))
			cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime = metav1.NewTime(ct.Now.Add(took - day))
		}
	}
}

func (f *fixture) fitNow(t *testing.T, pod *corev1.Pod) Fitted {
	t.Helper()
	in := f.input(t)
	return FitAt(in.Cluster, in.Settings, Recommend(in).Targets, pod, ct.Now)
}

func requestsIn(fitted Fitted) string {
	return spell(requestsOf(&corev1.Container{Resources: fitted.Containers[0].Resources}))
}

func TestANewPodGetsTheCPUToStart(t *testing.T) {
	for name, tc := range map[string]struct {
		edit func(*fixture)
		want string
	}{
		"nothing is known of its start":   {func(*fixture) {}, "1/330Mi"},
		"a light start was seen":          {func(f *fixture) { f.observed.CPU.StartPeak = 50 }, "230m/330Mi"},
		"a heavy start was seen":          {func(f *fixture) { f.observed.CPU.StartPeak = 600 }, "690m/330Mi"},
		"a start above the template":      {func(f *fixture) { f.observed.CPU.StartPeak = 3000 }, "1/330Mi"},
		"it is Ready at once":             {readyAfter(2 * time.Second), "230m/330Mi"},
		"it is Ready in half the time":    {readyAfter(15 * time.Second), "500m/330Mi"},
		"the readings missed a slow one":  {func(f *fixture) { readyAfter(time.Minute)(f); f.observed.CPU.StartPeak = 50 }, "1/330Mi"},
		"it is busy after it is Ready":    {func(f *fixture) { readyAfter(time.Second)(f); f.observed.CPU.StartPeak = 600 }, "690m/330Mi"},
		"it needs more than the template": {func(f *fixture) { f.observed.CPU.P93 = 2000 }, "2300m/330Mi"},
		"an override's maximum":           {func(f *fixture) { f.settings = "overrides: [{max: {cpu: 400m}}]" }, "400m/330Mi"},
		"there is no start-up period":     {func(f *fixture) { f.settings = "startupPeriod: 0s" }, "230m/330Mi"},
		"a limit would come down": {func(f *fixture) {
			readyAfter(time.Second)(f)
			f.web.With(ct.Sized("1/1Gi", "1/1Gi"))
			f.settings = "allowCPULimitCuts: true"
		}, "1/1Gi"},
	} {
		f := newFixture()
		tc.edit(f)
		created := &corev1.Pod{ObjectMeta: f.web.Pods[0].ObjectMeta, Spec: f.web.Pods[0].Spec}
		assert.Equal(t, tc.want, requestsIn(f.fitNow(t, created)), name)
	}
}

func TestARunningPodKeepsItsCPUUntilItHasStarted(t *testing.T) {
	for name, tc := range map[string]struct {
		has       string
		age       time.Duration
		unready   bool
		restarts  int32
		want      string
		takesBack bool
	}{
		"Ready within the period":   {has: "1/330Mi", age: 4 * time.Minute, want: "1/330Mi"},
		"Ready after it":            {has: "1/330Mi", age: 5 * time.Minute, want: "230m/330Mi"},
		"unready after it":          {has: "1/330Mi", age: time.Hour, unready: true, want: "1/330Mi"},
		"on its first start":        {has: "230m/330Mi", age: time.Minute, unready: true, want: "230m/330Mi"},
		"starting after a crash":    {has: "230m/330Mi", age: time.Minute, unready: true, restarts: 1, want: "1/330Mi", takesBack: true},
		"Ready again after a crash": {has: "230m/330Mi", age: time.Minute, restarts: 1, want: "230m/330Mi"},
		"unready long after one":    {has: "230m/330Mi", age: time.Hour, unready: true, restarts: 1, want: "230m/330Mi"},
	} {
		f := newFixture()
		f.resized(tc.has, "")
		pod := f.web.Pods[0]
		ct.Started(pod, ct.Now.Add(-tc.age))
		if pod.Status.ContainerStatuses[0].RestartCount = tc.restarts; tc.unready {
			ct.Unready(pod)
		}
		fitted := f.fitNow(t, pod)
		assert.Equal(t, tc.want, requestsIn(fitted), name)
		assert.Equal(t, tc.takesBack, fitted.TakesBack(), name)
	}
}

func TestACutIsTakenBackAfterPressure(t *testing.T) {
	starved := func(ago time.Duration, then func(*fixture)) func(*fixture) {
		return func(f *fixture) { f.observed.Starved = ct.Now.Add(-ago); then(f) }
	}
	cut := func(f *fixture) { f.resized("230m/330Mi", "") }
	runCases(t, map[string]sizingCase{
		"a pod that was cut":  {starved(time.Hour, cut), want("1/330Mi", CPUPressure)},
		"one that was not":    {starved(time.Hour, func(*fixture) {}), want("1/330Mi", CPUPressure)},
		"with failing usage":  {starved(time.Hour, func(f *fixture) { cut(f); f.problem = "refused" }), want("1/330Mi", FailingMetrics, CPUPressure)},
		"a whole window ago":  {starved(CPUWindow+time.Hour, func(*fixture) {}), want("230m/330Mi")},
		"within the settings": {starved(time.Hour, func(f *fixture) { cut(f); f.settings = "overrides: [{max: {cpu: 400m}}]" }), want("400m/330Mi", CPUPressure)},
		"with its limit": {starved(time.Hour, func(f *fixture) {
			f.settings = "allowCPULimitCuts: true"
			f.web.With(ct.Sized("1/330Mi", "1/330Mi"))
			f.resized("500m/330Mi", "500m/330Mi")
		}), want("1/330Mi", CPUPressure).under("1/330Mi")},
	})
}

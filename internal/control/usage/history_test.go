package usage

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

const (
	day      = 24 * time.Hour
	mebibyte = 1 << 20
)

var webMain = sizing.Key{Workload: sizing.Workload{Namespace: "default", Kind: "Deployment", Name: "web"}, Container: "main"}

// fixture is a Deployment of two pods, and a clock.
type fixture struct {
	ct.Builder
	web      ct.App
	settings *settings.Settings
	history  *History
	now      time.Time
}

func newFixture() *fixture {
	s := &fixture{settings: settings.Default(), history: NewHistory(), now: ct.Now}
	s.settings.Sizing.AllowReservedMemoryCuts = true
	s.web = s.App("web", "1", "n1", "n1").With(ct.Sized("1/1000Mi", "/1000Mi"))
	return s
}

// answer gives each pod a use in the form of [ct.Amounts], and leaves out those with "".
func (f *fixture) answer(uses ...string) []cluster.PodUsage {
	var pods []*metricsv1beta1.PodMetrics
	for i, use := range uses {
		if use != "" {
			pods = append(pods, &metricsv1beta1.PodMetrics{
				ObjectMeta: f.web.Pods[i].ObjectMeta, Timestamp: metav1.NewTime(f.now), Window: metav1.Duration{Duration: 30 * time.Second},
				Containers: []metricsv1beta1.ContainerMetrics{{Name: "main", Usage: ct.Amounts(use)}},
			})
		}
	}
	return cluster.UsageIn(pods...)
}

func (f *fixture) run(length time.Duration, uses ...string) sizing.Observed {
	c := f.Cluster()
	for range length / time.Minute {
		f.now = f.now.Add(time.Minute)
		f.history.Sample(c, &f.settings.Sizing, f.answer(uses...), f.now)
	}
	f.history.NotePods(c, nil, f.now)
	return f.history.Observed(f.now)[webMain]
}

func TestPercentilesAreCloseToTheExactOnes(t *testing.T) {
	for millicores := int64(1); millicores <= 300_000; millicores++ {
		if off := float64(bucketValues[bucketOf(millicores)]-millicores) / float64(millicores); off > 0.0125 || off < -0.0125 {
			t.Fatalf("%dm is off by %f", millicores, off)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for scale := 10.0; scale < 20_000; scale *= 3 {
		var s series
		exact := make([]int64, sizing.CPUWindow/time.Minute)
		for i := range exact {
			exact[i] = 1 + int64(scale*random.ExpFloat64())
			s.addCPU(ct.Now.Add(time.Duration(i+1)*time.Minute), time.Minute, exact[i])
		}
		slices.Sort(exact)
		use := s.cpuUse(ct.Now.Add(sizing.CPUWindow), make(distribution, len(bucketValues)))
		for percent, got := range map[int]int64{60: use.P60, 93: use.P93, 95: use.P95, 99: use.P99} {
			assert.InEpsilon(t, exact[(len(exact)*percent+99)/100-1], got, 0.0125, "p%d at scale %.0f", percent, scale)
		}
	}
}

func TestACountCanOutgrowItsByte(t *testing.T) {
	f := newFixture()
	f.run(10*time.Hour, "100m/1Mi", "100m/1Mi")
	use := f.run(40*time.Minute, "900m/1Mi", "900m/1Mi").CPU
	assert.Equal(t, []int64{100, 900}, []int64{use.P93, use.P95})
}

func TestTheBusiestReplicaCounts(t *testing.T) {
	f := newFixture()
	f.run(time.Hour, "500m/100Mi", "10m/300Mi")
	observed := f.run(time.Hour, "10m/100Mi", "500m/100Mi")
	assert.EqualValues(t, 500, observed.CPU.P60)
	assert.EqualValues(t, 300*mebibyte, observed.Memory.Peak)
	assert.Equal(t, 2*time.Hour, observed.CPU.Covered, "replicas do not make a history longer")
}

func TestAStartIsKeptApartFromTheCPUThatFollows(t *testing.T) {
	f := newFixture()
	ct.Started(f.web.Pods[0], f.now)
	f.run(5*time.Minute, "2/900Mi", "100m/100Mi")
	observed := f.run(time.Minute, "200m/100Mi", "100m/100Mi")
	assert.EqualValues(t, 200, observed.CPU.P99)
	assert.EqualValues(t, 2000, observed.CPU.StartPeak)
	assert.EqualValues(t, 900*mebibyte, observed.Memory.Peak)

	f.now = f.now.Add(30 * day)
	assert.EqualValues(t, 2000, f.run(time.Minute, "200m/100Mi", "100m/100Mi").CPU.StartPeak, "there has been no start since")
	ct.Started(f.web.Pods[1], f.now)
	assert.EqualValues(t, 700, f.run(time.Minute, "200m/100Mi", "700m/100Mi").CPU.StartPeak)
}

func TestSamplesLeaveTheirWindows(t *testing.T) {
	f := newFixture()
	f.run(day, "2/900Mi", "2/900Mi")
	assert.EqualValues(t, 2000, f.run(2*day+17*time.Hour, "100m/100Mi", "100m/100Mi").CPU.P93, "10% of the window is busy")
	assert.EqualValues(t, 100, f.run(3*time.Hour, "100m/100Mi", "100m/100Mi").CPU.P93, "6% is")
	observed := f.run(5*day+3*time.Hour, "100m/100Mi", "100m/100Mi")
	assert.EqualValues(t, 900*mebibyte, observed.Memory.Peak, "the peak ended under 8 days ago")
	assert.InDelta(t, sizing.CPUWindow, observed.CPU.Covered, float64(2*time.Minute))
	assert.EqualValues(t, 100*mebibyte, f.run(13*time.Hour, "100m/100Mi", "100m/100Mi").Memory.Peak)
	assert.Len(t, f.history.records[webMain].CPU.Slots, 7)
}

func TestDoubtfulReadingsBuildNoHistory(t *testing.T) {
	unready := func(f *fixture) {
		for _, pod := range f.web.Pods {
			ct.Unready(pod)
		}
	}
	for name, tc := range map[string]struct {
		edit    func(*fixture)
		uses    []string
		partial bool
	}{
		"a replica is missing": {func(*fixture) {}, []string{"1m/500Mi", ""}, true},
		"a replica reads zero": {func(*fixture) {}, []string{"1m/500Mi", "0/0"}, true},
		"a replica has no CPU": {func(*fixture) {}, []string{"1m/500Mi", "/1Mi"}, true},
		"no replica is ready":  {unready, []string{"1m/500Mi", "1m/1Mi"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			tc.edit(f)
			observed := f.run(time.Hour, tc.uses...)
			assert.Zero(t, observed.CPU.Covered+observed.Memory.Covered)
			assert.Equal(t, tc.partial, observed.CPU.Partial && observed.Memory.Partial)
			assert.EqualValues(t, 500*mebibyte, observed.Memory.Peak)
		})
	}
}

func TestAReplicaThatIsNewOrDownIsNotMissing(t *testing.T) {
	for name, edit := range map[string]func(*corev1.Pod){
		"new": func(pod *corev1.Pod) { ct.Started(pod, ct.Now) }, "down": ct.Unready,
	} {
		f := newFixture()
		edit(f.web.Pods[1])
		assert.Equal(t, time.Minute, f.run(time.Minute, "100m/100Mi", "").CPU.Covered, name)
	}
}

func TestWorkloadsThatAreGoneAreForgotten(t *testing.T) {
	f := newFixture()
	f.Pod("debug", "1", "n1")
	f.run(time.Minute, "1/1Gi", "1/1Gi")
	for after, want := range []int{2, 1, 0} {
		f.history.NotePods(new(ct.Builder).Cluster(), nil, f.now.Add(time.Duration(after)*5*day))
		assert.Len(t, f.history.records, want)
	}
}

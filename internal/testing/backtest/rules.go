package main

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/ebb-autoscaler/ebb/internal/control/usage"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

const mebibyte = 1 << 20

var floor = settings.Default().Sizing.Floor

// size is what a rule gives a pod during its start-up period, and after it.
type size struct{ starting, started request }

func (r request) list() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(r.cpu), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(r.memory*mebibyte), resource.BinarySI),
	}
}

// ebb is Ebb's own code, from a reading of the metrics API to the size of a pod.
type ebb struct {
	cluster  *cluster.Cluster
	pod      *corev1.Pod
	settings *settings.Settings
	history  *usage.History
	now      time.Time
}

func newEbb(s series) *ebb {
	var b ct.Builder
	app := b.App("app", "1", "node").With(func(spec *corev1.PodSpec) { spec.Containers[0].Resources.Requests = s.template.list() })
	e := &ebb{cluster: b.Cluster(), pod: app.Pods[0], settings: settings.Default(), history: usage.NewHistory(), now: ct.Now}
	e.settings.Sizing.SampleInterval.Duration = time.Duration(s.step) * time.Minute
	return e
}

func (e *ebb) observe(used sample) {
	if used.starts {
		ct.Started(e.pod, e.now)
	}
	interval := e.settings.Sizing.SampleInterval
	if e.now = e.now.Add(interval.Duration); used.missing {
		return
	}
	e.history.Sample(e.cluster, &e.settings.Sizing, cluster.UsageIn(&metricsv1beta1.PodMetrics{
		ObjectMeta: e.pod.ObjectMeta, Timestamp: metav1.NewTime(e.now), Window: interval,
		Containers: []metricsv1beta1.ContainerMetrics{{Name: e.pod.Spec.Containers[0].Name, Usage: used.list()}},
	}), e.now)
}

func (e *ebb) size(policy settings.Policy) size {
	e.history.NotePods(e.cluster, nil, e.now)
	e.settings.Sizing.Policy = policy
	report := sizing.Recommend(sizing.Input{Cluster: e.cluster, Settings: e.settings, Usage: sizing.Usage{Containers: e.history.Observed(e.now)}, Now: e.now})
	created := &corev1.Pod{ObjectMeta: e.pod.ObjectMeta, Spec: e.pod.Spec}
	return size{
		starting: requestIn(sizing.FitAt(e.cluster, e.settings, report.Targets, created, e.now)),
		started:  requestIn(sizing.Fit(e.cluster, e.settings, report.Targets, created)),
	}
}

func requestIn(fitted sizing.Fitted) request {
	requests := fitted.Containers[0].Resources.Requests
	return request{cpu: float64(requests.Cpu().MilliValue()), memory: float64(requests.Memory().Value()) / mebibyte}
}

// vpa models the Vertical Pod Autoscaler's default rule: the 90th percentile
// plus 15%, of CPU samples and of daily memory peaks, with a half-life of a day.
// It has Ebb's floors in place of its own minimums, so that only the rules differ.
type vpa struct {
	// cpu holds the weight of each millicore.
	cpu   []float64
	peaks []float64
}

func (v *vpa) observe(used sample, at int) {
	if at%day == 0 {
		v.peaks = append(v.peaks, 0)
	}
	if used.missing {
		return
	}
	if missing := int(used.cpu) + 1 - len(v.cpu); missing > 0 {
		v.cpu = append(v.cpu, make([]float64, missing)...)
	}
	// Doubling the weight of the new is the same as halving that of the old.
	v.cpu[int(used.cpu)] += math.Exp2(float64(at) / day)
	v.peaks[at/day] = max(v.peaks[at/day], used.memory)
}

func (v *vpa) size() size {
	const margin = 1.15
	days, weights := make([]int, len(v.peaks)), make([]float64, len(v.peaks))
	for i := range days {
		days[i] = i
	}
	slices.SortFunc(days, func(a, b int) int { return cmp.Compare(v.peaks[a], v.peaks[b]) })
	for i, d := range days {
		weights[i] = math.Exp2(float64(d))
	}
	always := request{
		cpu:    max(float64(floor.CPU), float64(p90(v.cpu)+1)*margin),
		memory: max(float64(floor.Memory)/mebibyte, v.peaks[days[p90(weights)]]*margin),
	}
	return size{starting: always, started: always}
}

// p90 returns the index at which the weights reach 90% of their sum.
func p90(weights []float64) int {
	var total, below float64
	for _, weight := range weights {
		total += weight
	}
	return slices.IndexFunc(weights, func(weight float64) bool {
		below += weight
		return below >= 0.9*total
	})
}

package sizing

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

var (
	webMain = Key{Workload{"default", "Deployment", "web"}, "main"}
	webRef  = autoscalingv2.CrossVersionObjectReference{Kind: "Deployment", Name: "web"}
)

// fixture is a Deployment of two pods that ask for 1 CPU and 1000Mi, and need 230m and 330Mi.
type fixture struct {
	ct.Builder
	web      ct.App
	observed Observed
	problem  string
	settings string
}

func newFixture() *fixture {
	s := &fixture{observed: Observed{
		CPU:    CPUUse{Coverage: Coverage{Covered: CPUWindow, Latest: ct.Now}, P60: 100, P93: 200, P95: 300, P99: 400},
		Memory: MemoryUse{Coverage: Coverage{Covered: MemoryWindow, Latest: ct.Now}, Peak: 300 * mebibyte},
	}}
	s.Node("n1")
	s.web = s.App("web", "1", "n1", "n1").With(ct.Sized("1/1000Mi", ""))
	return s
}

func (f *fixture) input(t *testing.T) Input {
	t.Helper()
	parsed, err := settings.Parse("settings", []byte("sizing: {"+f.settings+"}"))
	require.NoError(t, err)
	return Input{Cluster: f.Cluster(), Settings: parsed, Now: ct.Now, Usage: Usage{Problem: f.problem, Containers: map[Key]Observed{webMain: f.observed}}}
}

// resized changes the running pods and not their template, as Ebb does.
func (f *fixture) resized(requests, limits string) {
	for _, pod := range f.web.Pods {
		remember(pod)
		ct.Sized(requests, limits)(&pod.Spec)
	}
}

// remember records a pod's size, as Ebb does before it changes it.
func remember(pod *corev1.Pod) *corev1.Pod {
	record, _ := marks.SizedOf(pod)
	record.Remember(&pod.Spec.Containers[0])
	record.Save(pod)
	return pod
}

func (f *fixture) kill(ago time.Duration) {
	ct.OOMKilled(f.web.Pods[1], ct.Now.Add(-ago-time.Minute), ct.Now.Add(-ago))
}

func (f *fixture) limitRange(item corev1.LimitRangeItem) {
	f.LimitRanges = append(f.LimitRanges, &corev1.LimitRange{ObjectMeta: ct.Meta("default", "range"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}})
}

// outcome is what a case expects, with amounts in the form of [ct.Amounts].
type outcome struct {
	recommended string
	// automatic defaults to recommended.
	automatic string
	limits    string
	codes     []Code
}

type sizingCase struct {
	edit func(*fixture)
	want outcome
}

func runCases(t *testing.T, cases map[string]sizingCase) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			tc.edit(f)
			in := f.input(t)
			pod := f.web.Pods[0].DeepCopy()

			report := Recommend(in)
			fitted := Fit(in.Cluster, in.Settings, report.Targets, f.web.Pods[0])

			i := slices.IndexFunc(report.Workloads, func(w WorkloadSize) bool { return w.Workload == webMain.Workload })
			size := report.Workloads[i].Containers[0]
			got := outcome{recommended: spell(size.Recommended), automatic: spell(size.Automatic)}
			if limits := fitted.Containers[0].Resources.Limits; len(limits) > 0 {
				got.limits = spell(Requests{*limits.Cpu(), *limits.Memory()})
			}
			if got.automatic == got.recommended {
				got.automatic = ""
			}
			for _, reason := range size.Reasons {
				got.codes = append(got.codes, reason.Code)
			}
			got.codes = slices.Compact(got.codes)
			assert.Equal(t, tc.want, got)
			assert.Equal(t, pod, f.web.Pods[0], "the cluster's own pod must not change")
			assert.Equal(t, classOf(&pod.Spec), classOf(&fitted.Apply(pod).Spec))
			assert.False(t, Fit(in.Cluster, in.Settings, report.Targets, fitted.Apply(remember(pod))).Changed(), "a pod that has its size should keep it")
		})
	}
}

func spell(r Requests) string { return r.CPU.String() + "/" + r.Memory.String() }

func want(recommended string, codes ...Code) outcome {
	return outcome{recommended: recommended, codes: codes}
}

func (o outcome) setting(automatic string) outcome { o.automatic = automatic; return o }

func (o outcome) under(limits string) outcome { o.limits = limits; return o }

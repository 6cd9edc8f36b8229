package sizing

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestWhatIsLeftAlone(t *testing.T) {
	hpa := func(namespace string, metrics ...autoscalingv2.MetricSpec) func(*fixture) {
		return func(f *fixture) {
			spec := autoscalingv2.HorizontalPodAutoscalerSpec{ScaleTargetRef: webRef, Metrics: metrics}
			f.HPAs = append(f.HPAs, &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: ct.Meta(namespace, "web"), Spec: spec})
		}
	}
	vpa := func(mode string) func(*fixture) {
		return func(f *fixture) {
			spec := cluster.VPASpec{TargetRef: webRef, UpdatePolicy: cluster.VPAUpdatePolicy{UpdateMode: mode}}
			f.VPAs = append(f.VPAs, &cluster.VPA{ObjectMeta: ct.Meta("default", "web"), Spec: spec})
		}
	}
	utilization, absolute := autoscalingv2.MetricTarget{AverageUtilization: new(int32(60))}, autoscalingv2.MetricTarget{AverageValue: new(resource.MustParse("1"))}
	ofPod := func(name corev1.ResourceName, target autoscalingv2.MetricTarget) autoscalingv2.MetricSpec {
		return autoscalingv2.MetricSpec{Resource: &autoscalingv2.ResourceMetricSource{Name: name, Target: target}}
	}
	ofContainer := func(container string) autoscalingv2.MetricSpec {
		return autoscalingv2.MetricSpec{ContainerResource: &autoscalingv2.ContainerResourceMetricSource{Name: "cpu", Container: container, Target: utilization}}
	}
	const untouched, sized = "1/1000Mi", "230m/330Mi"
	runCases(t, map[string]sizingCase{
		"HPA with no metrics": {hpa("default"), want("1/330Mi", UnderHPA)},
		"HPA after a cut":     {func(f *fixture) { hpa("default")(f); f.resized("25m/330Mi", "") }, want("1/330Mi", UnderHPA)},
		"HPA after a raise":   {func(f *fixture) { hpa("default")(f); f.resized("2/330Mi", "") }, want("1/330Mi", UnderHPA)},
		"HPA after a Guaranteed pod's cut": {func(f *fixture) {
			hpa("default")(f)
			f.web.With(ct.Sized("1/330Mi", "1/330Mi"))
			f.resized("500m/330Mi", "500m/330Mi")
		}, want("1/330Mi", UnderHPA).under("1/330Mi")},
		"HPA on memory":            {hpa("default", ofPod("memory", utilization)), want("230m/1000Mi", UnderHPA)},
		"HPA on an amount":         {hpa("default", ofPod("cpu", absolute)), want(sized)},
		"HPA on this container":    {hpa("default", ofContainer("main")), want("1/330Mi", UnderHPA)},
		"HPA on another container": {hpa("default", ofContainer("proxy")), want(sized)},
		"HPA in another namespace": {hpa("other"), want(sized)},
		"VPA":                      {vpa(""), want(untouched, UnderVPA)},
		"VPA that is off":          {vpa("Off"), want(sized)},
		"placeholder":              {func(f *fixture) { f.web.With(ct.Priority(-1)) }, want(untouched, Placeholder)},
		"expendable work":          {func(f *fixture) { f.web.With(ct.Priority(-11)) }, want(sized)},
		"opted out in settings":    {func(f *fixture) { f.settings = "overrides: [{name: web, enabled: false}]" }, want(untouched, OptedOut)},
		"marked workload":          {func(f *fixture) { f.web.Deployment.Annotations[DisabledMarker] = "true" }, want(untouched, OptedOut)},
		"marked pod":               {func(f *fixture) { f.web.Pods[0].Labels[DisabledMarker] = "true" }, want(untouched, OptedOut)},
		"marked namespace": {func(f *fixture) {
			f.Namespaces = []*corev1.Namespace{{ObjectMeta: ct.Meta("", "default")}}
			f.Namespaces[0].Labels[DisabledMarker] = "true"
		}, want(untouched, OptedOut)},
		"pod-level resources": {
			func(f *fixture) { f.web.Pods[0].Spec.Resources = &corev1.ResourceRequirements{Limits: ct.Amounts("2")} }, want(untouched, PodLevelResources),
		},
		"HPAs cannot be listed": {func(f *fixture) { f.Unread = []string{"horizontalpodautoscalers"} }, want(sized, CannotCheck).setting(untouched)},
	})
}

func TestSensitivePodsGetOnlyAdviceUnlessOptedIn(t *testing.T) {
	for why, edit := range map[string]func(*fixture, *corev1.Pod){
		"It is in kube-system":     func(_ *fixture, pod *corev1.Pod) { pod.Namespace = metav1.NamespaceSystem },
		"It has a system priority": func(_ *fixture, pod *corev1.Pod) { pod.Spec.Priority = new(int32(2_000_000_000)) },
		"It belongs to VirtualMachineInstance default/vm": func(_ *fixture, pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachineInstance", Name: "vm", Controller: new(true)}}
		},
		"It belongs to Grafana default/main": func(f *fixture, _ *corev1.Pod) {
			f.web.Deployment.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Grafana", Name: "main", Controller: new(true)}}
		},
	} {
		t.Run(why, func(t *testing.T) {
			f := newFixture()
			pod := f.web.Pods[0].DeepCopy()
			edit(f, pod)
			var targets Targets
			targets.Set(Key{WorkloadOf(f.Cluster(), pod), "main"}, Target{CPU: Goal{Request: 200}})
			fit := func(overrides string) Fitted {
				f.settings = "overrides: [" + overrides + "]"
				return Fit(f.Cluster(), f.input(t).Settings, targets, pod)
			}

			fitted := fit("{enabled: true}")
			assert.False(t, fitted.Changed())
			assert.Equal(t, "200m", fitted.Containers[0].advice.CPU.String())
			require.Len(t, fitted.Reasons, 1)
			assert.Contains(t, fitted.Reasons[0].Message, why)
			assert.False(t, fit("{namespace: other, allowSensitive: true}").Changed())
			assert.True(t, fit("{namespace: "+pod.Namespace+", allowSensitive: true}").Changed())
		})
	}
}

func TestTheQoSClassAndLimitsHold(t *testing.T) {
	sized := func(requests, limits string) func(*fixture) {
		return func(f *fixture) { f.web.With(ct.Sized(requests, limits)) }
	}
	allowing := func(setting, requests, limits string) func(*fixture) {
		return func(f *fixture) { sized(requests, limits)(f); f.settings = setting + ": true" }
	}
	runCases(t, map[string]sizingCase{
		"BestEffort":                   {sized("", ""), want("0/0", BestEffort)},
		"Guaranteed, with limit cuts":  {allowing("allowCPULimitCuts", "1/1Gi", "1/1Gi"), want("230m/330Mi", Guaranteed).setting("500m/1Gi").under("500m/1Gi")},
		"Guaranteed, with memory cuts": {allowing("allowReservedMemoryCuts", "1/1Gi", "1/1Gi"), want("230m/330Mi", Guaranteed).setting("1/1Gi").under("1/1Gi")},
		"Guaranteed":                   {sized("1/1Gi", "1/1Gi"), want("230m/330Mi", Guaranteed).setting("1/1Gi").under("1/1Gi")},
		"limits only":                  {sized("", "1/1Gi"), want("230m/330Mi", Guaranteed).setting("1/1Gi").under("1/1Gi")},
		"Guaranteed gets back what it lost": {
			func(f *fixture) { sized("450m/1Gi", "450m/1Gi")(f); f.resized("100m/1Gi", "100m/1Gi") }, want("230m/330Mi", Guaranteed).setting("450m/1Gi").under("450m/1Gi"),
		},
		"Guaranteed and too small":   {sized("100m/100Mi", "100m/100Mi"), want("100m/100Mi", AtLimit).under("100m/100Mi")},
		"limits stay":                {sized("1/1Gi", "2/2Gi"), want("230m/330Mi").under("2/2Gi")},
		"reserved memory":            {sized("1/1Gi", "2/1Gi"), want("230m/330Mi", ReservedMemory).setting("230m/1Gi").under("2/1Gi")},
		"reserved memory, with cuts": {allowing("allowReservedMemoryCuts", "1/1Gi", "2/1Gi"), want("230m/330Mi").under("2/1Gi")},
		"reserved memory that Ebb has raised": {
			func(f *fixture) { sized("1/1Gi", "/1Gi")(f); f.resized("1/2Gi", "/2Gi") }, want("230m/330Mi", ReservedMemory).setting("230m/1Gi").under("0/2Gi"),
		},
		"memory that only Ebb has set to the limit": {
			func(f *fixture) { sized("1/500Mi", "/1Gi")(f); f.resized("1/2Gi", "/2Gi") }, want("230m/330Mi").under("0/2Gi"),
		},
		"up to the limit":    {sized("1/100Mi", "/200Mi"), want("230m/200Mi", AtLimit).under("0/200Mi")},
		"Burstable stays so": {sized("50m/100Mi", "100m/200Mi"), want("99m/200Mi", AtLimit, Burstable).under("100m/200Mi")},
		"Burstable by an init container": {func(f *fixture) {
			allowing("allowReservedMemoryCuts", "1/1Gi", "1/1Gi")(f)
			f.web.With(func(spec *corev1.PodSpec) { spec.InitContainers = []corev1.Container{{Name: "setup"}} })
		}, want("230m/330Mi").under("1/1Gi")},
	})
}

func TestLimitRangesQuotasAndNodesHold(t *testing.T) {
	within := func(requests, limits string, item corev1.LimitRangeItem) func(*fixture) {
		return func(f *fixture) { f.web.With(ct.Sized(requests, limits)); f.limitRange(item) }
	}
	quota := func(name corev1.ResourceName, hard string) func(*fixture) {
		return func(f *fixture) {
			f.web.With(ct.Sized("1/100Mi", ""))
			q := &corev1.ResourceQuota{ObjectMeta: ct.Meta("default", "team")}
			q.Spec.Hard, q.Status.Used = corev1.ResourceList{name: resource.MustParse(hard)}, corev1.ResourceList{name: resource.MustParse("200Mi")}
			f.ResourceQuotas = append(f.ResourceQuotas, q)
		}
	}
	runCases(t, map[string]sizingCase{
		"minimum":     {within("1/1Gi", "", corev1.LimitRangeItem{Type: "Container", Min: ct.Amounts("300m")}), want("300m/330Mi", LimitRange)},
		"ratio":       {within("1/1Gi", "2", corev1.LimitRangeItem{Type: "Container", MaxLimitRequestRatio: ct.Amounts("4")}), want("500m/330Mi", LimitRange).under("2/0")},
		"pod minimum": {within("1/1Gi", "", corev1.LimitRangeItem{Type: "Pod", Min: ct.Amounts("/500Mi")}), want("230m/1Gi", LimitRange)},
		"maximum after an OOM kill": {func(f *fixture) {
			within("1/800Mi", "/800Mi", corev1.LimitRangeItem{Type: "Container", Max: ct.Amounts("/900Mi")})(f)
			f.kill(time.Hour)
		}, want("230m/900Mi", LimitRange, OOMKilled).under("0/900Mi")},
		"older than its maximum":              {within("1/1Gi", "/2Gi", corev1.LimitRangeItem{Type: "Container", Max: ct.Amounts("/900Mi")}), want("230m/1Gi", LimitRange).under("0/2Gi")},
		"a maximum turns no raise into a cut": {within("1/300Mi", "", corev1.LimitRangeItem{Type: "Container", Max: ct.Amounts("/200Mi")}), want("230m/300Mi", LimitRange)},
		"quota for both":                      {quota("requests.memory", "660Mi"), want("230m/330Mi")},
		"quota for only one":                  {quota("requests.memory", "659Mi"), want("230m/100Mi", ResourceQuota)},
		"quota by its old name":               {quota("memory", "659Mi"), want("230m/100Mi", ResourceQuota)},
		"quota for a replica to come": {
			func(f *fixture) { quota("memory", "900Mi")(f); f.web.ReplicaSet.Spec.Replicas = new(int32(3)) }, want("230m/100Mi", ResourceQuota),
		},
		"a full quota stops no cut": {func(f *fixture) { quota("memory", "1Mi")(f); f.web.With(ct.Sized("1/1Gi", "")) }, want("230m/330Mi")},
		"as large as a node":        {func(f *fixture) { f.observed.CPU.P93 = 3400 }, want("3910m/330Mi")},
		"larger than a node":        {func(f *fixture) { f.observed.CPU.P93 = 3400; f.DaemonPod("200m", "n1") }, want("1/330Mi", NodeSize)},
	})
}

func TestALimitIsRaisedAloneWhereTheRequestCannotBe(t *testing.T) {
	killed := func(requests, limits string, then func(*fixture)) func(*fixture) {
		return func(f *fixture) { f.web.With(ct.Sized(requests, limits)); f.kill(time.Hour); then(f) }
	}
	smallNode := func(f *fixture) { f.Nodes[0].Status.Allocatable = ct.Amounts("4/900Mi") }
	fullQuota := func(names ...corev1.ResourceName) func(*fixture) {
		return func(f *fixture) {
			q := &corev1.ResourceQuota{ObjectMeta: ct.Meta("default", "team"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{}}}
			for _, name := range names {
				q.Spec.Hard[name] = resource.MustParse("1Mi")
			}
			f.ResourceQuotas = append(f.ResourceQuotas, q)
		}
	}
	runCases(t, map[string]sizingCase{
		"no node":           {killed("1/400Mi", "/800Mi", smallNode), want("230m/400Mi", NodeSize, OOMKilled).under("0/1000Mi")},
		"quota on requests": {killed("1/400Mi", "/800Mi", fullQuota("requests.memory")), want("230m/400Mi", ResourceQuota, OOMKilled).under("0/1000Mi")},
		"quota on both": {
			killed("1/400Mi", "/800Mi", fullQuota("requests.memory", "limits.memory")), want("230m/400Mi", ResourceQuota, OOMKilled).under("0/800Mi"),
		},
		"a ratio": {killed("1/400Mi", "/800Mi", func(f *fixture) {
			smallNode(f)
			f.limitRange(corev1.LimitRangeItem{Type: "Container", MaxLimitRequestRatio: ct.Amounts("/2")})
		}), want("230m/400Mi", NodeSize, OOMKilled).under("0/800Mi")},
		"Guaranteed": {
			killed("200m/800Mi", "200m/800Mi", smallNode), want("200m/800Mi", AtLimit, NodeSize, OOMKilled).under("200m/800Mi"),
		},
	})
}

func TestFitSizesANewPodAndItsNativeSidecar(t *testing.T) {
	f := newFixture()
	pod := f.web.Pods[0].DeepCopy()
	pod.Name, pod.Spec.NodeName, pod.Status = "", "", corev1.PodStatus{}
	one := corev1.ResourceRequirements{Requests: ct.Amounts("1")}
	pod.Spec.InitContainers = []corev1.Container{
		{Name: "setup", Resources: one}, {Name: "proxy", Resources: one, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
	}
	var targets Targets
	for name, request := range map[string]int64{"setup": 100, "proxy": 200, "main": 950} {
		targets.Set(Key{webMain.Workload, name}, Target{CPU: Goal{Request: request}})
	}

	fitted := Fit(f.Cluster(), f.input(t).Settings, targets, pod)

	spec := fitted.Apply(pod).Spec
	for want, container := range map[string]corev1.Container{"1": spec.InitContainers[0], "200m": spec.InitContainers[1], "950m": spec.Containers[0]} {
		assert.Equal(t, want, container.Resources.Requests.Cpu().String(), container.Name)
	}
	proxy, main := fitted.Containers[0], fitted.Containers[1]
	assert.True(t, proxy.Sidecar && proxy.Due)
	assert.True(t, main.Changed && !main.Due && !main.Sidecar, "5% is not worth a resize")
	assert.False(t, Fit(f.Cluster(), f.input(t).Settings, Targets{}, pod).Changed())
}

func TestARaiseAfterAnOOMKillIsDueHoweverSmall(t *testing.T) {
	f := newFixture()
	f.observed, f.settings = Observed{}, "maxOOMGrowth: 1.01"
	f.web.With(ct.Sized("1/1000Mi", "/1000Mi"))
	f.kill(time.Minute)
	in := f.input(t)
	fitted := Fit(in.Cluster, in.Settings, Recommend(in).Targets, f.web.Pods[1])
	assert.Equal(t, "1010Mi", fitted.Containers[0].Resources.Requests.Memory().String())
	assert.True(t, fitted.Due() && fitted.AfterOOM())
}

func TestDocsExplainEveryCode(t *testing.T) {
	source, err := os.ReadFile("reasons.go")
	require.NoError(t, err)
	page, err := os.ReadFile("../../../docs/reference/size-reasons.md")
	require.NoError(t, err)
	codes := regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, codes)
	for _, code := range codes {
		assert.Regexp(t, "(?m)^\\| `"+code[1]+"` \\|", string(page))
	}
}

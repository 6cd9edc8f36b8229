package sizing

import (
	"bytes"
	"compress/gzip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

const day = 24 * time.Hour

func TestPoliciesAndBounds(t *testing.T) {
	idle := func(f *fixture) { f.observed.CPU.P93, f.observed.Memory.Peak = 1, 5*mebibyte }
	runCases(t, map[string]sizingCase{
		"balanced":                {func(*fixture) {}, want("230m/330Mi")},
		"stability":               {func(f *fixture) { f.settings = "policy: stability" }, want("360m/390Mi")},
		"savings in a namespace":  {func(f *fixture) { f.settings = "overrides: [{namespace: default, policy: savings}]" }, want("105m/315Mi")},
		"rounding is upward":      {func(f *fixture) { f.observed.CPU.P93, f.observed.Memory.Peak = 11, 100*mebibyte+1 }, want("13m/111Mi")},
		"a raise":                 {func(f *fixture) { f.web.With(ct.Sized("100m/100Mi", "")) }, want("230m/330Mi")},
		"a missing request":       {func(f *fixture) { f.web.With(ct.Sized("1", "")) }, want("230m/330Mi")},
		"floors":                  {idle, want("10m/64Mi", AtFloor)},
		"floors raise nothing":    {func(f *fixture) { idle(f); f.web.With(ct.Sized("5m/16Mi", "")) }, want("5m/16Mi", AtFloor)},
		"minimum and maximum":     {func(f *fixture) { f.settings = "overrides: [{min: {cpu: 500m}, max: {memory: 200Mi}}]" }, want("500m/200Mi", AtMinimum, AtMaximum)},
		"contradicting overrides": {func(f *fixture) { f.settings = "overrides: [{min: {cpu: 200m}}, {max: {cpu: 100m}}]" }, want("200m/330Mi", AtMaximum)},
	})
}

func TestDoubtfulUsageLowersLittleOrNothing(t *testing.T) {
	thin := func(f *fixture) { f.observed.CPU.Covered, f.observed.Memory.Covered = 12*time.Hour, 12*time.Hour }
	runCases(t, map[string]sizingCase{
		"no history":             {func(f *fixture) { f.observed, f.settings = Observed{}, "overrides: [{max: {cpu: 1m}}]" }, want("1/1000Mi", NoHistory)},
		"no history of memory":   {func(f *fixture) { f.observed.Memory = MemoryUse{} }, want("230m/1000Mi", NoHistory)},
		"thin":                   {thin, want("750m/930Mi", ThinHistory)},
		"thin does not compound": {func(f *fixture) { thin(f); f.resized("750m/930Mi", "") }, want("750m/930Mi", ThinHistory)},
		"thin undoes no cut":     {func(f *fixture) { thin(f); f.resized("300m/400Mi", "") }, want("300m/400Mi", ThinHistory)},
		"thin still raises":      {func(f *fixture) { thin(f); f.web.With(ct.Sized("100m/100Mi", "")) }, want("230m/330Mi")},
		"thin but called full":   {func(f *fixture) { thin(f); f.settings = "fullHistory: 12h" }, want("230m/330Mi")},
		"thin and in no template": {func(f *fixture) {
			thin(f)
			f.resized("750m/930Mi", "")
			f.web.ReplicaSet.Spec.Template.Spec.Containers = nil
		}, want("750m/930Mi", ThinHistory)},
		"thin undoes no raise": {func(f *fixture) { thin(f); f.resized("2/2Gi", "") }, want("2/2Gi", ThinHistory)},
		"full undoes a raise":  {func(f *fixture) { f.resized("2/2Gi", "") }, want("230m/330Mi")},
		"stale":                {func(f *fixture) { f.observed.CPU.Latest = ct.Now.Add(-4 * time.Hour) }, want("1/330Mi", StaleMetrics)},
		"partial":              {func(f *fixture) { f.observed.Memory.Partial = true }, want("230m/1000Mi", PartialMetrics)},
		"failing":              {func(f *fixture) { f.problem = "refused" }, want("1/1000Mi", FailingMetrics)},
		"failing still raises": {func(f *fixture) { f.problem = "refused"; f.resized("100m/500Mi", "") }, want("230m/500Mi", FailingMetrics)},
	})
}

func TestOOMKills(t *testing.T) {
	killed := func(requests, limits string, then func(*fixture)) func(*fixture) {
		return func(f *fixture) { f.web.With(ct.Sized(requests, limits)); f.kill(time.Hour); then(f) }
	}
	counted := func(f *fixture) {
		f.observed.Kill = Kill{At: ct.Now.Add(-time.Hour), Level: 800 * mebibyte}
		f.resized("1/1000Mi", "/1000Mi")
	}
	nothing := func(*fixture) {}
	runCases(t, map[string]sizingCase{
		"the limit rises with the request": {killed("1/500Mi", "/800Mi", nothing), want("230m/1000Mi", OOMKilled).under("0/1000Mi")},
		"with no limit":                    {killed("1/800Mi", "", nothing), want("230m/800Mi", NodeOOM)},
		"by 100Mi at least":                {killed("1/300Mi", "/300Mi", nothing), want("230m/400Mi", OOMKilled).under("0/400Mi")},
		"with no history":                  {killed("1/800Mi", "1/800Mi", func(f *fixture) { f.observed = Observed{} }), want("1/1000Mi", NoHistory, OOMKilled).under("1/1000Mi")},
		"counted once":                     {killed("1/800Mi", "/800Mi", counted), want("230m/1000Mi", OOMKilled).under("0/1000Mi")},
		"another replica of the same cause": {killed("1/800Mi", "/800Mi", func(f *fixture) {
			counted(f)
			ct.OOMKilled(f.web.Pods[0], ct.Now.Add(-day), ct.Now.Add(-59*time.Minute))
		}), want("230m/1000Mi", OOMKilled).under("0/1000Mi")},
		"again before the kubelet has raised it": {killed("1/800Mi", "/800Mi", func(f *fixture) {
			counted(f)
			f.kill(time.Minute)
			f.web.Pods[1].Status.ContainerStatuses[0].Resources = &f.web.ReplicaSet.Spec.Template.Spec.Containers[0].Resources
		}), want("230m/1000Mi", OOMKilled).under("0/1000Mi")},
		"again after the raise": {killed("1/800Mi", "/800Mi", func(f *fixture) { counted(f); f.kill(time.Minute) }), want("230m/1250Mi", OOMKilled).under("0/1250Mi")},
		"up to twice the template": {
			killed("1/800Mi", "/800Mi", func(f *fixture) { f.resized("1/1500Mi", "/1500Mi") }), want("230m/1600Mi", OOMCap, OOMKilled).under("0/1600Mi"),
		},
		"up to the maximum": {
			killed("1/800Mi", "/800Mi", func(f *fixture) { f.settings = "overrides: [{max: {memory: 900Mi}}]" }), want("230m/900Mi", OOMKilled, OOMCap).under("0/900Mi"),
		},
		"long ago": {killed("1/700Mi", "/800Mi", func(f *fixture) { f.kill(9 * day) }), want("230m/330Mi").under("0/800Mi")},
		"long ago and still needed": {func(f *fixture) {
			f.web.With(ct.Sized("1/800Mi", "/800Mi"))
			f.observed.Kill, f.observed.Memory.Peak = Kill{At: ct.Now.Add(-30 * day), Level: 800 * mebibyte}, 850*mebibyte
		}, want("230m/935Mi", OOMKilled).under("0/1000Mi")},
	})
}

func TestCapsGoByEachPodsOwnSize(t *testing.T) {
	for name, tc := range map[string]struct {
		edit                   func(*fixture)
		requests, limits, want string
	}{
		"a thin history's cut": {
			func(f *fixture) { f.observed.CPU.Covered, f.observed.Memory.Covered = 12*time.Hour, 12*time.Hour }, "4/8000Mi", "", "3/7440Mi",
		},
		"a Guaranteed pod's bursts": {func(f *fixture) { f.observed.CPU.P99, f.settings = 2400, "allowCPULimitCuts: true" }, "4/1Gi", "4/1Gi", "3/1Gi"},
		"the raise after a kill": {
			func(f *fixture) { f.observed.Kill = Kill{At: ct.Now, Level: 4000 * mebibyte} }, "1/4000Mi", "/4000Mi", "230m/5000Mi",
		},
		"the raise after a larger pod's kill": {
			func(f *fixture) { f.observed.Kill = Kill{At: ct.Now, Level: 4000 * mebibyte} }, "1/400Mi", "/400Mi", "230m/800Mi",
		},
	} {
		f := newFixture()
		tc.edit(f)
		in, pod := f.input(t), f.web.Pods[0].DeepCopy()
		ct.Sized(tc.requests, tc.limits)(&pod.Spec)
		sized := Fit(in.Cluster, in.Settings, Recommend(in).Targets, pod).Apply(pod)
		assert.Equal(t, tc.want, spell(requestsOf(&sized.Spec.Containers[0])), name)
	}
}

func TestPodsAreGroupedByTheirTopOwner(t *testing.T) {
	f := newFixture()
	f.ReplicaSets = nil
	f.App("idle", "1").Deployment.Spec.Template.Spec = f.web.Pods[0].Spec
	job := &batchv1.Job{ObjectMeta: ct.Meta("default", "report-1")}
	job.OwnerReferences = ct.OwnedBy("batch/v1", "CronJob", "report")
	f.Jobs = append(f.Jobs, job)
	f.Pod("report-1-abcde", "1", "n1").OwnerReferences = ct.OwnedBy("batch/v1", "Job", "report-1")
	f.Pod("debug", "1", "n1")
	f.Pod("done", "1", "n1").Status.Phase = "Succeeded"

	report := Recommend(f.input(t))

	pods := map[string]int{}
	for _, workload := range report.Workloads {
		pods[workload.String()] = workload.Pods
	}
	assert.Equal(t, map[string]int{"default/Deployment/web": 2, "default/Deployment/idle": 0, "default/CronJob/report": 1, "default/Pod/debug": 1}, pods)
	assert.Equal(t, "4/2000Mi", spell(report.Summary.Current))
	assert.Equal(t, "2460m/660Mi", spell(report.Summary.Recommended))
}

func TestTargetsReadBackUnlessTheyAreNewer(t *testing.T) {
	targets := Recommend(newFixture().input(t)).Targets
	data, err := targets.Encode()
	require.NoError(t, err)
	decoded, err := DecodeTargets(data)
	require.NoError(t, err)
	assert.Equal(t, targets, decoded)

	_, err = DecodeTargets(data[:len(data)/2])
	require.ErrorContains(t, err, "reading the sizes")

	var newer bytes.Buffer
	compressor := gzip.NewWriter(&newer)
	_, err = compressor.Write([]byte(`{"version": 2, "workloads": []}`))
	require.NoError(t, err)
	require.NoError(t, compressor.Close())
	_, err = DecodeTargets(newer.Bytes())
	require.ErrorContains(t, err, "format 2")
}

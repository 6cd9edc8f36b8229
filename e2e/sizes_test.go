//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/control/usage"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestSizesAgainstTheAPIServer(t *testing.T) {
	c := adoptRig(t, rig.StartAPIServer)
	config := rest.CopyConfig(c.Config)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	t.Run("every size is admitted, in the same QoS class", func(t *testing.T) { checkRandomFits(t, client) })
	t.Run("a large history is stored, and guarded when it is read", func(t *testing.T) { checkStoredHistory(t, c, client) })
}

func randomPod(random *rand.Rand, namespace string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "p", OwnerReferences: ct.OwnedBy("apps/v1", "StatefulSet", "app")}}
	style := random.IntN(4)
	container := func(name string) corev1.Container {
		cpu, memory := 100+random.IntN(400), 100+random.IntN(400)
		requests := fmt.Sprintf("%dm/%dMi", cpu, memory)
		limits := []string{requests, fmt.Sprintf("%dm/%dMi", cpu, 2*memory), fmt.Sprintf("%dm/%dMi", 2*cpu, memory), fmt.Sprintf("/%dMi", memory)}[style]
		return corev1.Container{Name: name, Image: "app", Resources: corev1.ResourceRequirements{Requests: ct.Amounts(requests), Limits: ct.Amounts(limits)}}
	}
	pod.Spec.Containers = []corev1.Container{container("main")}
	if kind := random.IntN(3); kind > 0 {
		style = random.IntN(style + 1)
		pod.Spec.InitContainers = []corev1.Container{container("helper")}
		if kind == 2 {
			pod.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
	}
	return pod
}

// checkRandomFits has the API server itself judge what Fit makes of random pods and targets.
func checkRandomFits(t *testing.T, client kubernetes.Interface) {
	ctx, random, changed := t.Context(), rand.New(rand.NewPCG(1, 2)), 0
	for i, limits := range [][]corev1.LimitRangeItem{
		nil,
		{{Type: "Container", Min: ct.Amounts("100m/100Mi"), Max: ct.Amounts("1/1000Mi")}},
		{{Type: "Container", MaxLimitRequestRatio: ct.Amounts("2.01/3")}},
		{{Type: "Pod", Min: ct.Amounts("150m/150Mi"), Max: ct.Amounts("/1200Mi"), MaxLimitRequestRatio: ct.Amounts("/2.5")}},
	} {
		namespace, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("range-", i)}}, metav1.CreateOptions{})
		require.NoError(t, err)
		limitRange := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: "range"}, Spec: corev1.LimitRangeSpec{Limits: limits}}
		limitRange, err = client.CoreV1().LimitRanges(namespace.Name).Create(ctx, limitRange, metav1.CreateOptions{})
		require.NoError(t, err)
		known := cluster.New(cluster.Objects{LimitRanges: []*corev1.LimitRange{limitRange}})
		admit := func(pod *corev1.Pod) (*corev1.Pod, error) {
			return client.CoreV1().Pods(namespace.Name).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		}
		for range 150 {
			pod, err := admit(randomPod(random, namespace.Name))
			if err != nil {
				continue
			}
			var targets sizing.Targets
			for _, name := range []string{"main", "helper"} {
				targets.Set(sizing.Key{Workload: sizing.WorkloadOf(known, pod), Container: name}, sizing.Target{
					CPU:    sizing.Goal{Request: 1 + random.Int64N(900), Burst: random.Int64N(500)},
					Memory: sizing.Goal{Request: (1 + random.Int64N(1200)) << 20, Limit: random.Int64N(2) * random.Int64N(1500) << 20},
				})
			}
			fitted := sizing.Fit(known, settings.Default(), targets, pod)
			sized, err := admit(fitted.Apply(pod))
			require.NoError(t, err, "%v", fitted)
			require.Equal(t, pod.Status.QOSClass, sized.Status.QOSClass, "%v", fitted)
			for i, before := range sizing.Containers(&pod.Spec) {
				require.GreaterOrEqual(t, sizing.DeclaredBy(sizing.Containers(&sized.Spec)[i]).MemoryLimit, sizing.DeclaredBy(before).MemoryLimit)
			}
			if fitted.Changed() {
				changed++
			}
		}
	}
	t.Logf("%d pods were changed", changed)
	assert.Greater(t, changed, 300)
}

// historyOf gives each app random CPU from 1m to 8 CPUs, twice an hour for 8 days. The first three use 200m and 300Mi.
func historyOf(apps []ct.App, known *cluster.Cluster) *usage.History {
	const step = 30 * time.Minute
	history, random, now := usage.NewHistory(), rand.New(rand.NewPCG(1, 2)), time.Now()
	s := settings.Sizing{SampleInterval: metav1.Duration{Duration: step}}
	var pods []cluster.PodUsage
	for _, app := range apps {
		pods = append(pods, cluster.UsageIn(&metricsv1beta1.PodMetrics{
			ObjectMeta: app.Pods[0].ObjectMeta, Containers: []metricsv1beta1.ContainerMetrics{{Name: "main", Usage: ct.Amounts("200m/300Mi")}},
		})...)
	}
	for at := now.Add(-sizing.MemoryWindow); !at.After(now); at = at.Add(step) {
		for i := range pods {
			if pods[i].Timestamp.Time = at; i >= 3 {
				pods[i].Containers[0].Usage.CPU = resource.NewMilliQuantity(int64(math.Pow(8000, random.Float64())), resource.DecimalSI)
			}
		}
		history.Sample(known, &s, pods, at)
	}
	history.NotePods(known, nil, now)
	return history
}

const vpaDefinition = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
"metadata": {"name": "verticalpodautoscalers.autoscaling.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved, a test's"}},
"spec": {"group": "autoscaling.k8s.io", "scope": "Namespaced", "names": {"plural": "verticalpodautoscalers", "kind": "VerticalPodAutoscaler"},
"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`

func checkStoredHistory(t *testing.T, c *testCluster, client kubernetes.Interface) {
	ctx := t.Context()
	var b ct.Builder
	apps := make([]ct.App, 10_000)
	for i := range apps {
		apps[i] = b.App(fmt.Sprint("app", i), "1", "n1").With(ct.Sized("1/1Gi", ""))
	}
	store := usage.Store{ConfigMaps: client.CoreV1().ConfigMaps(rig.Namespace)}
	history, now := historyOf(apps, b.Cluster()), time.Now()
	require.NoError(t, store.Save(ctx, history))
	loaded, warnings, err := store.Load(ctx)
	require.NoError(t, err)
	require.Empty(t, warnings)
	require.True(t, maps.Equal(history.Observed(now), loaded.Observed(now)), "the history should read back as it was")
	_, err = store.ConfigMaps.Get(ctx, usage.ShardName(1), metav1.GetOptions{})
	require.NoError(t, err, "it should need several shards")

	for _, app := range apps[:3] {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: app.Deployment.Name}, Spec: app.Deployment.Spec}
		deployment.Spec.Template.Spec = app.Pods[0].Spec
		deployment.Spec.Template.Spec.Containers[0].Image = "app"
		_, err = client.AppsV1().Deployments("default").Create(ctx, deployment, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	_, err = client.AutoscalingV2().HorizontalPodAutoscalers("default").Create(ctx, &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: "app1"},
		Spec:       autoscalingv2.HorizontalPodAutoscalerSpec{MaxReplicas: 2, ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "app1"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	post := func(path, body string) rig.Condition {
		return func(ctx context.Context) error {
			return client.Discovery().RESTClient().Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body([]byte(body)).Do(ctx).Error()
		}
	}
	require.NoError(t, post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", vpaDefinition)(ctx))
	require.NoError(t, c.WaitFor(ctx, "a VPA", post("/apis/autoscaling.k8s.io/v1/namespaces/default/verticalpodautoscalers",
		`{"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": {"name": "v"}, "spec": {"targetRef": {"kind": "Deployment", "name": "app2"}}}`)))

	output, err := c.RunEbb(ctx, "sizes", "--kubeconfig", c.Kubeconfig(rig.UserTest), "-o", "json")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"Deployment default/app0 main": "1/1Gi -> 230m/330Mi",
		"Deployment default/app1 main": "1/1Gi -> 1/330Mi",
		"Deployment default/app2 main": "1/1Gi -> 1/1Gi",
	}, sizesIn(t, output))

	watcher, err := cluster.NewWatcher(client, rig.Namespace, rig.Namespace)
	require.NoError(t, err)
	go func() { assert.NoError(t, watcher.Run(ctx)) }()
	<-watcher.Synced()
	require.NoError(t, c.WaitFor(ctx, "a sidecar's watcher to show the guards", func(context.Context) error {
		if seen := watcher.Snapshot(); len(seen.Unread) > 0 || len(seen.HPAs) != 1 || len(seen.VPAs) != 1 {
			return fmt.Errorf("%d HPAs and %d VPAs, with %v unread", len(seen.HPAs), len(seen.VPAs), seen.Unread)
		}
		return nil
	}))
}

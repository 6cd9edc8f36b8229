package planner_test

import (
	"encoding/json"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func cpuTarget(app, container string, millicores int64) sizing.Targets {
	var targets sizing.Targets
	workload := sizing.Workload{Namespace: "default", Kind: "Deployment", Name: app}
	targets.Set(sizing.Key{Workload: workload, Container: container}, sizing.Target{CPU: sizing.Goal{Request: millicores}})
	return targets
}

// removals counts the nodes that can go with the given sizes.
func (s *fixture) removals(sizes decide.Sizes) int {
	s.t.Helper()
	in := s.view().Input
	in.Sizes = sizes
	steps, err := stepsOf(decide.NewView(in))
	require.NoError(s.t, err)
	return len(steps)
}

// cutFixture has two pods on n1 that were cut from 3 CPUs to 1, and 4 CPUs free on n2.
func cutFixture(t *testing.T) *fixture {
	s := newFixture(t)
	s.Node("n1")
	s.HeldNode("n2")
	for _, pod := range s.App("web", "3", "n1", "n1").Pods {
		pod.Spec.Containers[0].Resources.Requests = ct.CPU("1")
	}
	return s
}

func TestAReplacementHasTheWebhooksSizeOnlyWhereThatIsKnownToWork(t *testing.T) {
	s, targets := cutFixture(t), cpuTarget("web", "main", 1000)
	s.state.WebhookRegistered = true
	s.Namespaces = []*corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "default", Labels: map[string]string{"team": "shop"}}}}
	forTeam := func(team string) *state.WebhookProof {
		return &state.WebhookProof{Namespaces: &metav1.LabelSelector{MatchLabels: map[string]string{"team": team}}}
	}

	assert.Equal(t, 1, s.removals(decide.Sizes{Targets: targets, Webhook: &state.WebhookProof{}}))
	assert.Equal(t, 1, s.removals(decide.Sizes{Targets: targets, Webhook: forTeam("shop")}))
	assert.Zero(t, s.removals(decide.Sizes{Targets: targets, Webhook: forTeam("bank")}), "it does not cover the namespace")
	assert.Zero(t, s.removals(decide.Sizes{Targets: targets}), "it is not known to work")
	assert.Zero(t, s.removals(decide.Sizes{Targets: cpuTarget("api", "main", 1000), Webhook: &state.WebhookProof{}}), "it has no size for them")
}

func TestAWebhookThatMayAnswerCanStillRaiseAReplacement(t *testing.T) {
	s, _, _ := spareFixture(t)
	raised := decide.Sizes{Targets: cpuTarget("web", "main", 3000)}
	assert.Equal(t, 1, s.removals(raised))

	s.state.WebhookRegistered = true
	assert.Zero(t, s.removals(raised))
}

func TestAnInjectedSidecarComesBackAtItsOwnSize(t *testing.T) {
	s, _, web := spareFixture(t)
	in := s.view().Input
	in.Settings.Sizing.StartupPeriod.Duration = 0
	in.Sizes.Targets = cpuTarget("web", "proxy", 100)
	for _, pod := range web.Pods {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy", Resources: corev1.ResourceRequirements{Requests: ct.CPU("1500m")}})
		in.Admit(pod)
		in.Admit(pod) // The API server may call twice.
		require.Equal(t, "100m", pod.Spec.Containers[1].Resources.Requests.Cpu().String())
		require.True(t, marks.IsSized(pod))
	}

	assert.Zero(t, s.removals(decide.Sizes{}))
	assert.Equal(t, 1, s.removals(decide.Sizes{Targets: in.Sizes.Targets, Webhook: &state.WebhookProof{}}))
}

func TestASecondCallOfTheWebhookStartsFromTheOriginalSize(t *testing.T) {
	s := newFixture(t)
	s.Node("n1")
	web := s.App("web", "1", "n1", "n1").With(ct.Sized("1/1Gi", "1/1Gi"))
	in := s.view().Input
	in.Settings.Sizing.AllowCPULimitCuts, in.Settings.Sizing.StartupPeriod.Duration = true, 0
	in.Sizes.Targets = cpuTarget("web", "main", 200)
	limitAfter := func(pod *corev1.Pod, otherWebhook func(corev1.ResourceList)) string {
		in.Admit(pod)
		require.Equal(t, "200m", pod.Spec.Containers[0].Resources.Limits.Cpu().String())
		otherWebhook(pod.Spec.Containers[0].Resources.Limits)
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy"})
		in.Admit(pod)
		require.Equal(t, "200m", pod.Spec.Containers[0].Resources.Requests.Cpu().String())
		return pod.Spec.Containers[0].Resources.Limits.Cpu().String()
	}

	assert.Equal(t, "1", limitAfter(web.Pods[0], func(corev1.ResourceList) {}), "the sidecar has made it Burstable")
	assert.Equal(t, "3", limitAfter(web.Pods[1], func(limits corev1.ResourceList) { maps.Copy(limits, ct.CPU("3")) }), "another's edit stays")
}

func TestAReplacementsCutIsCappedByItsNewTemplate(t *testing.T) {
	s := newFixture(t)
	s.Node("n1")
	s.HeldNode("n2")
	web := s.App("web", "1", "n1", "n1")
	in := s.view().Input
	in.Settings.Sizing.StartupPeriod.Duration = 0
	in.Sizes = decide.Sizes{Targets: cpuTarget("web", "main", 0), Webhook: &state.WebhookProof{}}
	in.Sizes.Targets.Workloads["default/Deployment/web"]["main"] = sizing.Target{CPU: sizing.Goal{Request: 100, KeepPercent: 75}}
	for _, pod := range web.Pods {
		in.Admit(pod)
	}
	require.Equal(t, 1, s.removals(in.Sizes))

	web.ReplicaSet.Spec.Template.Spec.Containers[0].Resources.Requests = ct.CPU("3")
	assert.Zero(t, s.removals(in.Sizes), "two pods of 2250m do not fit")
}

func TestACutMakesRoomOnlyOnceTheStatusShowsIt(t *testing.T) {
	s, _, _ := spareFixture(t)
	cut := s.Pod("cut", "1", "n2")
	show := func(allocated, applied string) {
		cut.Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: "main", AllocatedResources: ct.CPU(allocated), Resources: &corev1.ResourceRequirements{Requests: ct.CPU(applied)}},
		}
	}
	show("3", "3")
	assert.Zero(t, s.removals(decide.Sizes{}))
	show("1", "3")
	assert.Zero(t, s.removals(decide.Sizes{}))
	show("1", "1")
	assert.Equal(t, 1, s.removals(decide.Sizes{}))
}

func TestACommandTrustsOnlyTheWebhookOfARunningSidecar(t *testing.T) {
	targets, err := cpuTarget("web", "main", 1000).Encode()
	require.NoError(t, err)
	removals := func(silence time.Duration, on bool) int {
		s := cutFixture(t)
		s.settings.Sizing.AutomaticallyOptimize = on
		status, err := json.Marshal(state.Status{
			Version: 1, Updated: ct.Now.Add(-silence), Sizing: state.PublishedSizing{Targets: targets, Webhook: &state.WebhookProof{}},
		})
		require.NoError(t, err)
		s.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: ct.Meta(cluster.DefaultNamespace, cluster.StatusConfigMap), Data: map[string]string{"status.json": string(status)}}}
		return s.plan().Summary.Remove
	}

	assert.Equal(t, 1, removals(time.Second, true))
	assert.Zero(t, removals(time.Hour, true))
	assert.Zero(t, removals(time.Second, false))
}

func TestAPlanWithSizesCountsTheGainAndChangesNoPod(t *testing.T) {
	s := newFixture(t)
	s.nodes("n1", "n2", "n3")
	web := s.App("web", "3", "n1", "n2", "n3")
	for _, pod := range web.Pods {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", AllocatedResources: ct.CPU("3"), Resources: pod.Spec.Containers[0].Resources.DeepCopy()}}
	}
	before := web.Pods[0].DeepCopy()

	plan, err := explain.PlanWithSizes(s.view(), cpuTarget("web", "main", 1200))

	require.NoError(t, err)
	assert.Equal(t, &ebbv1.SizesGain{ResizedPods: 3, RemoveWithout: 0, More: 2}, plan.Summary.WithSizes)
	assert.Equal(t, before, web.Pods[0])
}

func TestAPlanLeavesRoomForAReplacementsStart(t *testing.T) {
	s := newFixture(t)
	s.Node("n1")
	s.HeldNode("n2")
	s.App("web", "3", "n1", "n2")
	sizes := decide.Sizes{Targets: cpuTarget("web", "main", 0), Webhook: &state.WebhookProof{}}
	s.settings.NodeOptimization.RolloutRoom = false
	for start, removals := range map[int64]int{900: 1, 1100: 0} {
		sizes.Targets.Workloads["default/Deployment/web"]["main"] = sizing.Target{CPU: sizing.Goal{Request: 100, Start: sizing.Start{Request: start}}}
		assert.Equal(t, removals, s.removals(sizes), "with a start of %dm", start)
	}
}

package resize_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestANewPodIsCutOnceItHasStarted(t *testing.T) {
	s := newFixture(t, "n1")
	s.aim(sizing.Target{CPU: sizing.Goal{Request: 200, Start: sizing.Start{Request: 700}}})
	s.after(0)
	created := s.replace("web-a", true)
	created.Status.ContainerStatuses[0].State.Running.StartedAt = metav1.NewTime(s.now)

	s.after(4 * time.Minute)
	assert.Equal(t, "700m 1000Mi", size(s.Pods[1]))
	s.after(time.Minute)
	assert.Equal(t, "200m 1000Mi", size(s.Pods[1]))
	assert.Empty(t, s.evicted)
}

func TestAPodThatFailsToStartHasItsCutTakenBackAndIsNotEvicted(t *testing.T) {
	s := newFixture(t, "n1", "n2")
	s.want(200, 0)
	s.after(0)
	s.after(time.Minute)
	s.Pod("neighbour", "3700m", "n2")
	for _, pod := range s.Pods[:2] {
		settle(pod)
		ct.Unready(pod)
		pod.Status.ContainerStatuses[0].State, pod.Status.ContainerStatuses[0].RestartCount = corev1.ContainerState{}, 1
	}

	s.after(time.Minute)

	assert.Equal(t, "1 1000Mi", size(s.Pods[0]))
	assert.Contains(t, s.messages(ebbv1.EventResized), "Resized in place, since a cut may have left it short of CPU: main cpu 200m to 1.")
	assert.Equal(t, "200m 1000Mi", size(s.Pods[1]), "its node has no room")
	assert.Empty(t, s.evicted)
}

func TestNoPodIsRestartedForACutThatItsReplacementWouldNotHave(t *testing.T) {
	s := newFixture(t, "n1", "n2")
	s.settings.Sizing.AllowRestartsForCuts = true
	s.web.With(func(spec *corev1.PodSpec) {
		spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: corev1.ResourceCPU, RestartPolicy: corev1.RestartContainer}}
	})
	s.aim(sizing.Target{CPU: sizing.Goal{Request: 200, Start: sizing.Start{Percent: 100}}})
	s.after(0)
	require.Empty(t, s.evicted)
	assert.Contains(t, s.only(ebbv1.EventResizeWaiting), "its replacement would need as much to start")

	s.aim(sizing.Target{CPU: sizing.Goal{Request: 200, Start: sizing.Start{Percent: 50}}})
	s.after(time.Minute)
	assert.Equal(t, []string{"web-0"}, s.evicted)
}

func TestNothingIsResizedInPlaceOnAnOldKubernetes(t *testing.T) {
	s := newFixture(t, "n1", "n2")
	s.Nodes[0].Status.NodeInfo.KubeletVersion, s.Nodes[1].Status.NodeInfo.KubeletVersion = "v1.32.9-eks-113cf36", "v1.33.0-gke.100"
	s.want(200, 0)
	s.after(0)
	s.after(time.Minute)
	assert.Equal(t, []string{"web-1"}, s.resized)
	assert.Contains(t, s.only(ebbv1.EventResizeWaiting), "its kubelet is v1.32.9-eks-113cf36, and a resize in place needs Kubernetes 1.33")
}

func TestAnOlderKubeletResizesOnlyAContainerThatRuns(t *testing.T) {
	running := func(age time.Duration) func(*corev1.PodSpec, *corev1.ContainerStatus) {
		return func(_ *corev1.PodSpec, status *corev1.ContainerStatus) {
			status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(ct.Now.Add(-age))}}
		}
	}
	looping := func(*corev1.PodSpec, *corev1.ContainerStatus) {}
	for name, tc := range map[string]struct {
		kubelet          string
		edit             func(*corev1.PodSpec, *corev1.ContainerStatus)
		resized, evicted int
	}{
		"in a crash loop":      {"v1.36.2", looping, 0, 1},
		"with a newer kubelet": {"v1.37.0", looping, 1, 0},
		"up for a moment":      {"v1.36.2", running(time.Second), 0, 0},
		"up for a while":       {"v1.36.2", running(time.Minute), 1, 0},
		"about to restart": {"v1.36.2", func(_ *corev1.PodSpec, status *corev1.ContainerStatus) {
			status.State = status.LastTerminationState
		}, 0, 0},
		"beside a container with no limit": {"v1.36.2", func(spec *corev1.PodSpec, _ *corev1.ContainerStatus) {
			spec.Containers = append(spec.Containers, corev1.Container{Name: "proxy"})
		}, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, "n1")
			s.Nodes[0].Status.NodeInfo.KubeletVersion = tc.kubelet
			s.web.With(ct.Sized("1/1000Mi", "/1000Mi"))
			pod := s.Pods[0]
			s.kill(pod)
			pod.Status.ContainerStatuses[0].Resources = pod.Spec.Containers[0].Resources.DeepCopy()
			tc.edit(&pod.Spec, &pod.Status.ContainerStatuses[0])
			s.wantAfterOOM(1250)

			s.after(0)

			assert.Len(t, s.resized, tc.resized, "%v", s.entries)
			assert.Len(t, s.evicted, tc.evicted, "%v", s.entries)
		})
	}
}

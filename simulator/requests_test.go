package simulator

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestAScaleAgreesWithTheScheduler(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	list := func() corev1.ResourceList {
		return []corev1.ResourceList{nil, {}, ct.CPU("1"), ct.CPU("2"), {ct.GPU: resource.MustParse("1")}}[random.IntN(5)]
	}
	requirements := func() *corev1.ResourceRequirements { return &corev1.ResourceRequirements{Requests: list()} }
	status := func(name string) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{Name: name, AllocatedResources: list(), Resources: requirements()}}
	}
	edits := []func(*corev1.Pod){
		func(p *corev1.Pod) { p.Spec.Containers[0].Resources = *requirements() },
		func(p *corev1.Pod) { p.Spec.InitContainers[0].Resources = *requirements() },
		func(p *corev1.Pod) { p.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways) },
		func(p *corev1.Pod) { p.Spec.Overhead = list() },
		func(p *corev1.Pod) { p.Spec.Resources = requirements() },
		func(p *corev1.Pod) { p.Status.ContainerStatuses = status("main") },
		func(p *corev1.Pod) { p.Status.InitContainerStatuses = status("init") },
		func(p *corev1.Pod) { p.Status.AllocatedResources, p.Status.Resources = list(), requirements() },
		func(p *corev1.Pod) {
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible}}
		},
	}
	const pods = 5000
	var scale Scale
	for range pods {
		pod := &corev1.Pod{Spec: corev1.PodSpec{
			InitContainers: []corev1.Container{{Name: "init", Resources: corev1.ResourceRequirements{Requests: ct.CPU("1")}}},
			Containers:     []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: ct.CPU("1")}}},
		}}
		for range 3 {
			edits[random.IntN(len(edits))](pod)
		}
		require.Equal(t, calculate(pod), scale.weigh(pod))
	}
	assert.Less(t, len(scale.known), pods/2, "many pods should be like an earlier one")
}

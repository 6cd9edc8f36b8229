package sizing

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestARaisedPodStillHasANode(t *testing.T) {
	addNode := func(f *fixture, allocatable string) { f.Node("n2").Status.Allocatable = ct.Amounts(allocatable) }
	// n1 has 4 CPUs and 16Gi, of which this leaves 500m beside the other web pod.
	fillNode := func(f *fixture) { f.Pod("db", "2500m", "n1") }
	mount := func(f *fixture, pod *corev1.Pod, key, value string) {
		f.Volume("data", key, value)
		ct.Mounts("data")(&pod.Spec)
	}
	daemon := func(f *fixture, pod *corev1.Pod) {
		pod.OwnerReferences = f.DaemonPod("1", "n1").OwnerReferences
		onN1 := corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: "In", Values: []string{"n1"}}}}
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{onN1}},
		}}
	}
	for name, tc := range map[string]struct {
		edit         func(*fixture, *corev1.Pod)
		target, want string
	}{
		"one node holds both":    {func(f *fixture, _ *corev1.Pod) { addNode(f, "3/32Gi") }, "3/20Gi", "3/20Gi"},
		"two hold one each":      {func(f *fixture, _ *corev1.Pod) { addNode(f, "2/32Gi") }, "3/20Gi", "1/20Gi"},
		"too little of the rest": {func(f *fixture, _ *corev1.Pod) { addNode(f, "500m/32Gi") }, "1/20Gi", "1/1000Mi"},
		"a scale-up makes room":  {func(f *fixture, _ *corev1.Pod) { fillNode(f) }, "2/1000Mi", "2/1000Mi"},
		"a daemon with room":     {daemon, "3/1000Mi", "3/1000Mi"},
		"a daemon with none":     {func(f *fixture, pod *corev1.Pod) { daemon(f, pod); fillNode(f) }, "2/1000Mi", "1/1000Mi"},
		"a named node":           {func(f *fixture, pod *corev1.Pod) { fillNode(f); f.Node("n2"); pod.Spec.NodeName = "n1" }, "2/1000Mi", "1/1000Mi"},
		"a selected node": {
			func(f *fixture, pod *corev1.Pod) { fillNode(f); ct.Selects(corev1.LabelHostname, "n1")(&pod.Spec) }, "2/1000Mi", "1/1000Mi",
		},
		"a local volume": {
			func(f *fixture, pod *corev1.Pod) {
				fillNode(f)
				f.Node("n2")
				mount(f, pod, corev1.LabelHostname, "n1")
			}, "2/1000Mi", "1/1000Mi",
		},
		"a large node in another zone": {func(f *fixture, pod *corev1.Pod) {
			addNode(f, "8/32Gi")
			f.Nodes[1].Labels[corev1.LabelTopologyZone] = "b"
			f.Node("n3")
			mount(f, pod, corev1.LabelTopologyZone, "a")
		}, "6/1000Mi", "1/1000Mi"},
	} {
		f := newFixture()
		pod := f.web.Pods[0].DeepCopy()
		pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{}
		tc.edit(f, pod)
		in, amounts := f.input(t), ct.Amounts(tc.target)
		var targets Targets
		targets.Set(Key{WorkloadOf(in.Cluster, pod), "main"}, Target{CPU: Goal{Request: cpu.in(amounts)}, Memory: Goal{Request: memory.in(amounts)}})

		sized := Fit(in.Cluster, in.Settings, targets, pod).Apply(pod)

		assert.Equal(t, tc.want, spell(requestsOf(&sized.Spec.Containers[0])), name)
	}
}

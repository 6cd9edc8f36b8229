package simulator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func container(name, cpu string) corev1.Container {
	return corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: ct.CPU(cpu)}}
}

func TestReplacementSize(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange  func(pod *corev1.Pod, template *corev1.PodSpec)
		milliCPU int64
	}{
		"the same":           {func(*corev1.Pod, *corev1.PodSpec) {}, 1000},
		"shrunk in place":    {func(p *corev1.Pod, _ *corev1.PodSpec) { p.Spec.Containers[0] = container("main", "200m") }, 1000},
		"grown by admission": {func(p *corev1.Pod, _ *corev1.PodSpec) { p.Spec.Containers[0] = container("main", "3") }, 3000},
		"an injected container": {func(p *corev1.Pod, _ *corev1.PodSpec) {
			p.Spec.Containers = append(p.Spec.Containers, container("mesh", "100m"))
		}, 1100},
		"a new one in the template": {func(_ *corev1.Pod, s *corev1.PodSpec) { s.Containers = append(s.Containers, container("log", "200m")) }, 1200},
		"overhead":                  {func(p *corev1.Pod, _ *corev1.PodSpec) { p.Spec.Overhead = ct.CPU("500m") }, 1500},
		"pod-level requests": {func(_ *corev1.Pod, s *corev1.PodSpec) {
			s.Resources = &corev1.ResourceRequirements{Requests: ct.CPU("2")}
		}, 2000},
		"a limit is the request": {func(_ *corev1.Pod, s *corev1.PodSpec) {
			s.Containers[0].Resources = corev1.ResourceRequirements{Limits: ct.CPU("2")}
		}, 2000},
		"containers that outgrew the pod level": {func(p *corev1.Pod, s *corev1.PodSpec) {
			p.Spec.Resources, s.Containers[0] = &corev1.ResourceRequirements{Requests: ct.CPU("1")}, container("main", "3")
		}, 3000},
		"an init container that became a sidecar": {func(p *corev1.Pod, s *corev1.PodSpec) {
			p.Spec.InitContainers, s.InitContainers = []corev1.Container{container("proxy", "1")}, []corev1.Container{container("proxy", "1")}
			s.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}, 2000},
		"a native sidecar": {func(_ *corev1.Pod, s *corev1.PodSpec) {
			s.InitContainers = []corev1.Container{container("proxy", "1")}
			s.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}, 2000},
		"a pod-level limit above a known request": {func(p *corev1.Pod, s *corev1.PodSpec) {
			s.Resources = &corev1.ResourceRequirements{Limits: ct.CPU("4")}
			p.Spec.Resources = &corev1.ResourceRequirements{Limits: ct.CPU("4"), Requests: ct.CPU("1")}
		}, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			app := (&ct.Builder{}).App("web", "1", "n1")
			pod, template := app.Pods[0], &app.ReplicaSet.Spec.Template
			tc.arrange(pod, &template.Spec)
			podBefore, templateBefore := pod.DeepCopy(), template.DeepCopy()

			assert.Equal(t, tc.milliCPU, Requests(Replacement(pod, template)).MilliCPU)
			assert.Equal(t, podBefore, pod, "the pod is shared with a cache")
			assert.Equal(t, templateBefore, template, "so is the template")
		})
	}
}

func TestReplacementObeysThePodsRulesAndTheTemplates(t *testing.T) {
	require := func(key, value string) func(*corev1.PodSpec) {
		return func(spec *corev1.PodSpec) {
			spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: ct.NodesWith(key, value)}}
		}
	}
	nothing := func(*corev1.PodSpec) {}
	for name, tc := range map[string]struct {
		pod, template func(*corev1.PodSpec)
		want          []string
	}{
		"none":                      {nothing, nothing, []string{"plain", "ssd", "gpu", "both"}},
		"a newer node selector":     {nothing, ct.Selects("ssd", "yes"), []string{"ssd", "both"}},
		"an injected node selector": {ct.Selects("gpu", "yes"), ct.Selects("ssd", "yes"), []string{"both"}},
		"two node affinities":       {require("gpu", "yes"), require("ssd", "yes"), []string{"both"}},
		"a node name":               {nothing, func(s *corev1.PodSpec) { s.NodeName = "plain" }, []string{"plain"}},
		"a port on the host's network": {nothing, func(s *corev1.PodSpec) {
			s.HostNetwork, s.Containers[0].Ports = true, []corev1.ContainerPort{{ContainerPort: 80}}
		}, []string{"plain", "ssd", "both"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := &ct.Builder{}
			b.Node("plain")
			b.Node("ssd").Labels["ssd"] = "yes"
			b.Node("gpu").Labels["gpu"] = "yes"
			b.Node("both").Labels = map[string]string{"ssd": "yes", "gpu": "yes"}
			b.App("proxy", "1", "gpu").With(ct.HostPort(80))
			web := b.App("web", "1", "gone")
			tc.pod(&web.Pods[0].Spec)
			tc.template(&web.ReplicaSet.Spec.Template.Spec)
			s := simulate(t, b)
			podBefore, setBefore := web.Pods[0].DeepCopy(), web.ReplicaSet.DeepCopy()

			trial := s.Try(Replacement(web.Pods[0], &web.ReplicaSet.Spec.Template))

			assert.Equal(t, podBefore, web.Pods[0], "the pod is shared with a cache")
			assert.Equal(t, setBefore, web.ReplicaSet, "so is the template")
			var fitting []string
			for _, node := range s.Nodes() {
				if trial.Fits(node) {
					fitting = append(fitting, node.Name())
				}
			}
			assert.Equal(t, tc.want, fitting)
		})
	}
}

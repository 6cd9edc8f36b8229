package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTrimmingKeepsWhatIsPatchedOrDecidedOn(t *testing.T) {
	applied := func() metav1.ObjectMeta {
		return metav1.ObjectMeta{Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: "{}"}}
	}
	lean := corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "pause", ReadinessProbe: &corev1.Probe{}}},
		Volumes:    []corev1.Volume{{Name: "token", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}}},
	}
	bulky := lean.DeepCopy()
	bulky.Containers[0].Env, bulky.Containers[0].LivenessProbe = []corev1.EnvVar{{Name: "A"}}, &corev1.Probe{}
	bulky.Volumes[0].Projected.Sources = []corev1.VolumeProjection{{}}
	bulky.Volumes = append(bulky.Volumes, corev1.Volume{Name: "kube-api-access-x7k2p", VolumeSource: bulky.Volumes[0].VolumeSource})
	bulky.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "kube-api-access-x7k2p"}}
	conditions := []corev1.PodCondition{{Type: corev1.PodInitialized}, {Type: corev1.PodReady}}

	trim := newSharedParts().trim
	pod, err := trim(&corev1.Pod{ObjectMeta: applied(), Spec: *bulky.DeepCopy(), Status: corev1.PodStatus{Conditions: conditions}})
	require.NoError(t, err)
	assert.Equal(t, &corev1.Pod{ObjectMeta: applied(), Spec: lean, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady}}}}, pod)

	set := &appsv1.ReplicaSet{ObjectMeta: applied(), Spec: appsv1.ReplicaSetSpec{Template: corev1.PodTemplateSpec{Spec: *bulky}}}
	_, err = trim(set)
	require.NoError(t, err)
	assert.Equal(t, lean, set.Spec.Template.Spec)
	assert.Empty(t, set.Annotations)
}

func TestPodsShareOnlyWhatIsEqual(t *testing.T) {
	trim := newSharedParts().trim
	trimmed := func(cpu string) corev1.ResourceList {
		requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}}
		_, err := trim(pod)
		require.NoError(t, err)
		return pod.Spec.Containers[0].Resources.Requests
	}
	first, larger, sibling := trimmed("1"), trimmed("2"), trimmed("1")

	clear(first)

	assert.Empty(t, sibling, "it is the same map")
	assert.Equal(t, "2", larger.Cpu().String())
}

package clustertest

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodesWith selects the nodes that have a label.
func NodesWith(key, value string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}
}

// Mounts gives a pod a PersistentVolumeClaim.
func Mounts(claim string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: claim, VolumeSource: source})
	}
}

// EmptyDir gives a pod an emptyDir, which its first container mounts at the path.
func EmptyDir(name, path string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
		spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
	}
}

// Priority sets a pod's priority.
func Priority(value int32) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.Priority = &value }
}

// Selects gives a pod a node selector.
func Selects(key, value string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{key: value} }
}

// HostPort gives a pod a host port.
func HostPort(port int32) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: port, HostPort: port}}
	}
}

// Spread requires the selected pods to be even over a topology.
func Spread(selector *metav1.LabelSelector, topologyKey string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints,
			corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector})
	}
}

// PrefersSpread is like [Spread], with ScheduleAnyway.
func PrefersSpread(selector *metav1.LabelSelector, topologyKey string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		Spread(selector, topologyKey)(spec)
		spec.TopologySpreadConstraints[len(spec.TopologySpreadConstraints)-1].WhenUnsatisfiable = corev1.ScheduleAnyway
	}
}

// Apart requires a pod to keep away from the selected ones.
func Apart(selector *metav1.LabelSelector, topologyKey string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		affinityOf(spec).PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(selector, topologyKey)}
	}
}

// PrefersApart has a pod keep away from the selected ones if it can.
func PrefersApart(selector *metav1.LabelSelector, topologyKey string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		preferred := []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: terms(selector, topologyKey)[0]}}
		affinityOf(spec).PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}
	}
}

// Near requires a pod to be with the selected ones.
func Near(selector *metav1.LabelSelector, topologyKey string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		affinityOf(spec).PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(selector, topologyKey)}
	}
}

func affinityOf(spec *corev1.PodSpec) *corev1.Affinity {
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	return spec.Affinity
}

func terms(selector *metav1.LabelSelector, topologyKey string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: topologyKey}}
}

// Unready fails a pod's readiness check.
func Unready(pod *corev1.Pod) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
}

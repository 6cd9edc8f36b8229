package cluster

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// trim drops the bulk that no decision of the sidecar reads, caps amounts, and shares what is alike.
//
// A write is a merge patch, worked out against the cached object, and such a
// patch replaces a list whole. So all that Ebb patches stays as it is: the
// metadata of pods and nodes, and the spec of nodes. A pod's spec and conditions must
// never be written from the cache by a merge patch.
func (parts sharedParts) trim(object any) (any, error) {
	if o, ok := object.(Object); ok {
		o.SetManagedFields(nil)
		CapAmounts(o)
	}
	switch o := object.(type) {
	case *corev1.Node:
		o.Status.Images = nil
	case *corev1.Pod:
		parts.trimPodSpec(&o.Spec)
		o.Status.Conditions = without(o.Status.Conditions, isNeverRead)
		parts.shareInPod(o)
	case *corev1.Service:
		o.Annotations, o.Spec, o.Status = nil, corev1.ServiceSpec{Selector: o.Spec.Selector}, corev1.ServiceStatus{}
	case *appsv1.Deployment:
		parts.trimWorkload(o, &o.Spec.Template)
	case *appsv1.ReplicaSet:
		parts.trimWorkload(o, &o.Spec.Template)
	case *appsv1.StatefulSet:
		parts.trimWorkload(o, &o.Spec.Template)
	case *appsv1.DaemonSet:
		parts.trimWorkload(o, &o.Spec.Template)
	case *batchv1.Job:
		parts.trimWorkload(o, &o.Spec.Template)
	}
	return object, nil
}

func (parts sharedParts) trimWorkload(workload Object, template *corev1.PodTemplateSpec) {
	delete(workload.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	parts.trimPodSpec(&template.Spec)
}

// isToken is true of the volume that nearly every pod gets for its service account. Its random name is all that tells siblings' specs apart.
func isToken(volume corev1.Volume) bool {
	return volume.Projected != nil && strings.HasPrefix(volume.Name, "kube-api-access-")
}

func isNeverRead(condition corev1.PodCondition) bool {
	return condition.Type == corev1.PodInitialized || condition.Type == corev1.ContainersReady || condition.Type == corev1.PodReadyToStartContainers
}

// without returns a list that holds no memory for what is left out.
func without[T any](list []T, unwanted func(T) bool) []T {
	if !slices.ContainsFunc(list, unwanted) {
		return list
	}
	return append([]T(nil), slices.DeleteFunc(list, unwanted)...)
}

func (parts sharedParts) trimPodSpec(spec *corev1.PodSpec) {
	var token string
	if i := slices.IndexFunc(spec.Volumes, isToken); i >= 0 {
		token = spec.Volumes[i].Name
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Env, c.EnvFrom, c.LivenessProbe, c.StartupProbe = nil, nil, nil, nil
			c.VolumeMounts = without(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == token })
		}
	}
	spec.Volumes = without(spec.Volumes, isToken)
	for i := range spec.Volumes {
		if projected := spec.Volumes[i].Projected; projected != nil {
			projected.Sources = nil
		}
	}
	parts.shareInSpec(spec)
}

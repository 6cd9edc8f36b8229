package dump

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The functions here name what stays, so a field that Kubernetes adds later is left out.

func redactTemplate(template *corev1.PodTemplateSpec) {
	if template != nil {
		redactMetadata(template)
		template.Spec = redactPodSpec(&template.Spec)
	}
}

func redactPodSpec(spec *corev1.PodSpec) corev1.PodSpec {
	redact := func(container *corev1.Container) corev1.Container { return redactContainer(container, spec.Volumes) }
	return corev1.PodSpec{
		InitContainers: each(spec.InitContainers, redact),
		Containers:     each(spec.Containers, redact),
		Volumes:        each(spec.Volumes, redactVolume),

		Resources:      spec.Resources,
		Overhead:       spec.Overhead,
		ResourceClaims: spec.ResourceClaims,

		NodeName:                  spec.NodeName,
		NodeSelector:              spec.NodeSelector,
		Affinity:                  spec.Affinity,
		Tolerations:               spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints,
		SchedulerName:             spec.SchedulerName,
		SchedulingGates:           spec.SchedulingGates,
		SchedulingGroup:           spec.SchedulingGroup,
		Priority:                  spec.Priority,
		PriorityClassName:         spec.PriorityClassName,
		PreemptionPolicy:          spec.PreemptionPolicy,
		RuntimeClassName:          spec.RuntimeClassName,
		OS:                        spec.OS,
		HostNetwork:               spec.HostNetwork,
		HostUsers:                 spec.HostUsers,

		RestartPolicy:                 spec.RestartPolicy,
		TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
		ActiveDeadlineSeconds:         spec.ActiveDeadlineSeconds,
		ReadinessGates:                spec.ReadinessGates,
		EvictionResponders:            spec.EvictionResponders,
	}
}

func redactContainer(container *corev1.Container, volumes []corev1.Volume) corev1.Container {
	kept := corev1.Container{
		Name:               container.Name,
		Image:              container.Image,
		Ports:              container.Ports,
		Resources:          container.Resources,
		ResizePolicy:       container.ResizePolicy,
		RestartPolicy:      container.RestartPolicy,
		RestartPolicyRules: container.RestartPolicyRules,
	}
	for i, mount := range container.VolumeMounts {
		// Only an emptyDir's path says anything to Ebb: whether it holds data.
		if !slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.EmptyDir != nil }) {
			mount.MountPath = fmt.Sprint("/redacted/", i)
		}
		kept.VolumeMounts = append(kept.VolumeMounts,
			corev1.VolumeMount{Name: mount.Name, MountPath: mount.MountPath, ReadOnly: mount.ReadOnly, BindMountOptions: mount.BindMountOptions})
	}
	if container.ReadinessProbe != nil {
		kept.ReadinessProbe = &corev1.Probe{}
	}
	if params, ok := DNSAutoscalerDefaults(container); ok {
		if encoded, err := json.Marshal(params); err == nil {
			kept.Args = []string{defaultParamsFlag + "=" + string(encoded)}
		}
	}
	return kept
}

func redactPodStatus(status *corev1.PodStatus) corev1.PodStatus {
	return corev1.PodStatus{
		ObservedGeneration:    status.ObservedGeneration,
		Phase:                 status.Phase,
		Reason:                status.Reason,
		Conditions:            status.Conditions,
		StartTime:             status.StartTime,
		NominatedNodeName:     status.NominatedNodeName,
		QOSClass:              status.QOSClass,
		InitContainerStatuses: each(status.InitContainerStatuses, redactContainerStatus),
		ContainerStatuses:     each(status.ContainerStatuses, redactContainerStatus),

		AllocatedResources:                   status.AllocatedResources,
		Resources:                            status.Resources,
		ResourceClaimStatuses:                status.ResourceClaimStatuses,
		ExtendedResourceClaimStatus:          status.ExtendedResourceClaimStatus,
		NodeAllocatableResourceClaimStatuses: status.NodeAllocatableResourceClaimStatuses,
	}
}

func redactContainerStatus(status *corev1.ContainerStatus) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name:                 status.Name,
		Ready:                status.Ready,
		Started:              status.Started,
		RestartCount:         status.RestartCount,
		State:                redactContainerState(status.State),
		LastTerminationState: redactContainerState(status.LastTerminationState),
		AllocatedResources:   status.AllocatedResources,
		Resources:            status.Resources,
	}
}

func redactContainerState(state corev1.ContainerState) corev1.ContainerState {
	kept := corev1.ContainerState{Running: state.Running}
	if waiting := state.Waiting; waiting != nil {
		kept.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason}
	}
	if ended := state.Terminated; ended != nil {
		kept.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: ended.ExitCode, Reason: ended.Reason, StartedAt: ended.StartedAt, FinishedAt: ended.FinishedAt,
		}
	}
	return kept
}

// each replaces every element of a slice with its redacted form.
func each[T any](items []T, redact func(*T) T) []T {
	for i := range items {
		items[i] = redact(&items[i])
	}
	return items
}

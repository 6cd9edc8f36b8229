// Package scratch tells an emptyDir that can be lost from one that may hold data.
//
// Of a pod it reads only each container's name, restartPolicy and mounts (name,
// mountPath, readOnly), so that a snapshot gives the same answer as the cluster.
package scratch

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// DataMount returns the first mount path at which the pod may keep data in this
// emptyDir, or "" if the volume is scratch. The answer means nothing for a hostPath.
func DataMount(pod *corev1.Pod, volume *corev1.Volume, paths []Path) string {
	inMemory := volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumMemory
	for container, mount := range mountsOf(pod, volume.Name) {
		if mount.ReadOnly || !container.keepsRunning || injected(pod, mount) {
			continue
		}
		at := placeOf(mount.MountPath)
		if inMemory && !at.isPlainlyData() {
			continue
		}
		if !slices.ContainsFunc(paths, func(p Path) bool { return p.covers(container.name, at) }) {
			// A mount with no path must not read as scratch.
			return cmp.Or(mount.MountPath, "/")
		}
	}
	return ""
}

// mounter is a container that mounts a volume.
type mounter struct {
	name string
	// keepsRunning is false for a plain init container. That runs again in the
	// pod's replacement, so what it writes is not lost, at whatever path.
	keepsRunning bool
}

// mountsOf yields the mounts of a volume, those of init containers last.
func mountsOf(pod *corev1.Pod, volume string) iter.Seq2[mounter, *corev1.VolumeMount] {
	return func(yield func(mounter, *corev1.VolumeMount) bool) {
		visit := func(c *corev1.Container, keepsRunning bool) bool {
			for i := range c.VolumeMounts {
				if mount := &c.VolumeMounts[i]; mount.Name == volume && !yield(mounter{c.Name, keepsRunning}, mount) {
					return false
				}
			}
			return true
		}
		for i := range pod.Spec.Containers {
			if !visit(&pod.Spec.Containers[i], true) {
				return
			}
		}
		for i := range pod.Spec.InitContainers {
			c := &pod.Spec.InitContainers[i]
			if !visit(c, c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways) {
				return
			}
		}
	}
}

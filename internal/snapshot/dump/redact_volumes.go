package dump

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
)

// A volume keeps its type, and what the scheduler identifies a disk by when it
// counts attachments or looks for two pods on the same disk.

func redactVolume(volume *corev1.Volume) corev1.Volume {
	from, kept := volume.VolumeSource, typeOnly(volume.VolumeSource)
	kept.HostPath, kept.EmptyDir, kept.PersistentVolumeClaim = from.HostPath, from.EmptyDir, from.PersistentVolumeClaim
	kept.AWSElasticBlockStore, kept.GCEPersistentDisk, kept.AzureDisk = from.AWSElasticBlockStore, from.GCEPersistentDisk, from.AzureDisk
	kept.VsphereVolume, kept.PortworxVolume = from.VsphereVolume, from.PortworxVolume
	switch {
	case from.Ephemeral != nil && from.Ephemeral.VolumeClaimTemplate != nil:
		kept.Ephemeral = from.Ephemeral
		redactMetadata(kept.Ephemeral.VolumeClaimTemplate)
	case from.CSI != nil:
		kept.CSI.Driver = from.CSI.Driver
	case from.AzureFile != nil:
		kept.AzureFile.ShareName = from.AzureFile.ShareName
	case from.Cinder != nil:
		kept.Cinder.VolumeID = from.Cinder.VolumeID
	case from.ISCSI != nil:
		kept.ISCSI.IQN, kept.ISCSI.ReadOnly = from.ISCSI.IQN, from.ISCSI.ReadOnly
	case from.RBD != nil:
		kept.RBD = &corev1.RBDVolumeSource{
			CephMonitors: from.RBD.CephMonitors, RBDPool: from.RBD.RBDPool, RBDImage: from.RBD.RBDImage, ReadOnly: from.RBD.ReadOnly,
		}
	}
	return corev1.Volume{Name: volume.Name, VolumeSource: kept}
}

func redactPersistentVolume(spec *corev1.PersistentVolumeSpec) {
	if spec == nil {
		return
	}
	from, kept := spec.PersistentVolumeSource, typeOnly(spec.PersistentVolumeSource)
	kept.HostPath, kept.Local = from.HostPath, from.Local
	kept.AWSElasticBlockStore, kept.GCEPersistentDisk, kept.AzureDisk = from.AWSElasticBlockStore, from.GCEPersistentDisk, from.AzureDisk
	kept.VsphereVolume, kept.PortworxVolume = from.VsphereVolume, from.PortworxVolume
	switch {
	case from.CSI != nil:
		kept.CSI.Driver, kept.CSI.VolumeHandle = from.CSI.Driver, from.CSI.VolumeHandle
	case from.AzureFile != nil:
		kept.AzureFile.ShareName = from.AzureFile.ShareName
	case from.Cinder != nil:
		kept.Cinder.VolumeID = from.Cinder.VolumeID
	}
	spec.PersistentVolumeSource, spec.MountOptions = kept, nil
}

// typeOnly returns a source of the same type with nothing in it.
func typeOnly[Source corev1.VolumeSource | corev1.PersistentVolumeSource](source Source) Source {
	for _, member := range reflect.ValueOf(&source).Elem().Fields() {
		if !member.IsNil() {
			member.Set(reflect.New(member.Type().Elem()))
		}
	}
	return source
}

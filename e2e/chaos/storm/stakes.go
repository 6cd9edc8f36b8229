package storm

import (
	"cmp"
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// This file puts work and data at stake in each wave.

// jobSeconds outlasts most of a wave's fall.
const jobSeconds = 20

func (s *storm) runJob(pool rig.Pool) rig.Condition {
	return func(ctx context.Context) error {
		spec := podSpec(pool, "200m")
		spec.RestartPolicy = corev1.RestartPolicyNever
		_, err := s.rig.Client.BatchV1().Jobs(corev1.NamespaceDefault).Create(ctx, &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "export-"},
			Spec:       batchv1.JobSpec{ActiveDeadlineSeconds: new(int64(jobSeconds)), TTLSecondsAfterFinished: new(int32(0)), Template: corev1.PodTemplateSpec{Spec: spec}},
		}, metav1.CreateOptions{})
		return err
	}
}

func dataOf(pool rig.Pool) metav1.ObjectMeta { return metav1.ObjectMeta{Name: "data-" + pool.Name} }

// storeData binds a volume on one of the pool's nodes. No pod uses it.
func (s *storm) storeData(pool rig.Pool, pick int) rig.Condition {
	return func(ctx context.Context) error {
		nodes, err := s.nodesWhere(ctx, func(node *corev1.Node) bool { return node.Labels[kwok.PoolLabel] == pool.Name && isInService(node) })
		if len(nodes) == 0 {
			return err
		}
		size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		onNode := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{nodes[pick%len(nodes)]}}
		_, volumeErr := s.rig.Client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{ObjectMeta: dataOf(pool), Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes,
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onNode}}},
			}},
		}}, metav1.CreateOptions{})
		_, claimErr := s.rig.Client.CoreV1().PersistentVolumeClaims(corev1.NamespaceDefault).Create(ctx, &corev1.PersistentVolumeClaim{
			ObjectMeta: dataOf(pool),
			Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: dataOf(pool).Name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
		}, metav1.CreateOptions{})
		return cmp.Or(ignore(volumeErr, apierrors.IsAlreadyExists), ignore(claimErr, apierrors.IsAlreadyExists))
	}
}

func (s *storm) dropData(pool rig.Pool) rig.Condition {
	return func(ctx context.Context) error {
		claimErr := s.rig.Client.CoreV1().PersistentVolumeClaims(corev1.NamespaceDefault).Delete(ctx, dataOf(pool).Name, metav1.DeleteOptions{})
		volumeErr := s.rig.Client.CoreV1().PersistentVolumes().Delete(ctx, dataOf(pool).Name, metav1.DeleteOptions{})
		return cmp.Or(ignore(claimErr, apierrors.IsNotFound), ignore(volumeErr, apierrors.IsNotFound))
	}
}

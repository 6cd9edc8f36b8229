package dump

import (
	"errors"
	"fmt"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

var errQuantityRange = errors.New("the quantity is out of range")

// slowQuantity finds, in JSON that is decoded without [objectOptions], a quantity whose every digit the parser works out.
var slowQuantity = regexp.MustCompile(`[":\s][-+]?([\d.]+[eE]-|[\d.]{18,}[eE]\+?)\d{4,}["\s,}]`)

// checkRanges refuses what no working cluster has. An amount that is merely too large is capped instead.
func checkRanges(object cluster.Object) error {
	switch o := object.(type) {
	case *corev1.Pod, *corev1.Node:
		if err := cluster.CheckAmounts(object); err != nil {
			return fmt.Errorf("%w; if the cluster has that, use ebb snapshot, which caps it", err)
		}
	case *corev1.ConfigMap:
		return checkData(o)
	case *appsv1.Deployment:
		return checkReplicas(o.Spec.Replicas)
	case *appsv1.ReplicaSet:
		return checkReplicas(o.Spec.Replicas)
	case *appsv1.StatefulSet:
		return checkReplicas(o.Spec.Replicas)
	case *corev1.ReplicationController:
		return checkReplicas(o.Spec.Replicas)
	}
	return nil
}

func checkReplicas(replicas *int32) error {
	if replicas != nil && *replicas < 0 {
		return errors.New("spec.replicas: want 0 or more")
	}
	return nil
}

func checkData(configMap *corev1.ConfigMap) error {
	size := 0
	for key, value := range configMap.Data {
		if size += len(value); size > maxConfigMapBytes {
			return fmt.Errorf("it holds more than the limit of %d MiB", maxConfigMapBytes>>20)
		}
		if configMap.Name == cluster.StatusConfigMap && slowQuantity.MatchString(value) {
			return fmt.Errorf("data.%s: %w", key, errQuantityRange)
		}
	}
	return nil
}

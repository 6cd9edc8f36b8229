package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func statusIn(namespace, status string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: AutoscalerStatusConfigMap}, Data: map[string]string{"status": status}}
}

func TestATenantsConfigMapDoesNotHideTheAutoscalersStatus(t *testing.T) {
	c := New(Objects{ConfigMaps: []*corev1.ConfigMap{statusIn("apps", ""), statusIn("kube-system", "clusterWide: {health: {status: Unhealthy}}")}})
	assert.True(t, c.AutoscalerStatus().ClusterWide.IsUnhealthy())
}

func TestAnOversizedStatusIsNotRead(t *testing.T) {
	for name, status := range map[string]string{
		"aliases": "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 100) + "]",
		"entries": "nodeGroups: [" + strings.Repeat("{},", 300_000) + "]",
	} {
		assert.Nil(t, ReadAutoscalerStatus(statusIn("kube-system", status).Data), name)
	}
}

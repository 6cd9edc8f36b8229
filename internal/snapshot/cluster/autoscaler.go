package cluster

import (
	"encoding/json"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/yamltree"
)

// AutoscalerStatusKey holds the status in the [AutoscalerStatusConfigMap].
const AutoscalerStatusKey = "status"

// AutoscalerStatus is the part of the Cluster Autoscaler's status that Ebb reads.
type AutoscalerStatus struct {
	Time        string            `json:"time"`
	ClusterWide AutoscalerGroup   `json:"clusterWide"`
	NodeGroups  []AutoscalerGroup `json:"nodeGroups"`
}

// AutoscalerGroup is the autoscaler's view of one node group or of the whole cluster.
type AutoscalerGroup struct {
	Name   string `json:"name"`
	Health struct {
		Status  string `json:"status"`
		MinSize int    `json:"minSize"`
		MaxSize int    `json:"maxSize"`
	} `json:"health"`
	ScaleUp struct {
		Status             string      `json:"status"`
		LastTransitionTime metav1.Time `json:"lastTransitionTime"`
	} `json:"scaleUp"`
}

// IsUnhealthy reports whether too many nodes are unready for the autoscaler to act.
func (g AutoscalerGroup) IsUnhealthy() bool { return g.Health.Status == "Unhealthy" }

// IsScalingUp reports whether the autoscaler is waiting for new nodes.
func (g AutoscalerGroup) IsScalingUp() bool { return g.ScaleUp.Status == "InProgress" }

// Updated returns when the autoscaler last finished a loop.
func (s *AutoscalerStatus) Updated() (time.Time, bool) {
	updated, err := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", s.Time)
	return updated, err == nil
}

// AutoscalerStatus returns the status that the autoscaler publishes. It is
// advisory: nil means that there is none, or none in a form that Ebb reads.
func (c *Cluster) AutoscalerStatus() *AutoscalerStatus {
	// A dump may also have a tenant's ConfigMap of that name.
	for _, configMaps := range [][]*corev1.ConfigMap{InNamespace(c.ConfigMaps, metav1.NamespaceSystem), c.ConfigMaps} {
		for _, configMap := range configMaps {
			if configMap.Name != AutoscalerStatusConfigMap {
				continue
			}
			if status := ReadAutoscalerStatus(configMap.Data); status != nil {
				return status
			}
		}
	}
	return nil
}

// ReadAutoscalerStatus decodes the data of the [AutoscalerStatusConfigMap], or returns nil.
func ReadAutoscalerStatus(data map[string]string) *AutoscalerStatus {
	// Both are more than a ConfigMap full of real groups has.
	allowance := yamltree.Allowance{Values: 200_000, Bytes: 2 << 20}
	text, document := []byte(data[AutoscalerStatusKey]), &yaml.Node{}
	if yamltree.Entries(text) > allowance.Values || yaml.Unmarshal(text, document) != nil || allowance.Spend(document) != nil {
		return nil
	}
	status := &AutoscalerStatus{}
	for _, root := range document.Content {
		if encoded, err := new(yamltree.Converter).ToJSON(root); err != nil || json.Unmarshal(encoded, status) != nil {
			return nil
		}
	}
	return status
}

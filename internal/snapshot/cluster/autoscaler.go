package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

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
	for _, configMap := range c.ConfigMaps {
		var status AutoscalerStatus
		if configMap.Name == AutoscalerStatusConfigMap && yaml.Unmarshal([]byte(configMap.Data["status"]), &status) == nil {
			return &status
		}
	}
	return nil
}

package cluster

import "slices"

// DefaultNamespace is where Ebb and the autoscaler keep their ConfigMaps.
const DefaultNamespace = "kube-system"

// The ConfigMaps in Ebb's namespace.
const (
	// SettingsConfigMap holds the settings file. The operator or the chart owns it.
	SettingsConfigMap = "ebb-settings"
	// StateConfigMap holds switches, lowered minimums and back-offs. Ebb owns it.
	StateConfigMap = "ebb-state"
	// StatusConfigMap is where the acting sidecar publishes its pools and settings.
	StatusConfigMap = "ebb-status"
	// AutoscalerStatusConfigMap is the Cluster Autoscaler's own status.
	AutoscalerStatusConfigMap = "cluster-autoscaler-status"
)

// OwnConfigMaps names the ConfigMaps that a running Ebb follows.
var OwnConfigMaps = []string{SettingsConfigMap, StateConfigMap, StatusConfigMap, AutoscalerStatusConfigMap}

// DNSAutoscalerConfigMaps are the names that distributions give to the DNS
// autoscaler's parameters, in kube-system.
var DNSAutoscalerConfigMaps = []string{"kube-dns-autoscaler", "dns-autoscaler", "coredns-autoscaler"}

// IsRelevantConfigMap reports whether Ebb reads a ConfigMap of this name.
// Any other may hold a workload's private data.
func IsRelevantConfigMap(name string) bool {
	return slices.Contains(OwnConfigMaps, name) || slices.Contains(DNSAutoscalerConfigMaps, name)
}

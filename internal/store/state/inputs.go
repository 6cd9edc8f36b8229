package state

import "github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"

// IsInput reports whether a plan reads a key of one of Ebb's ConfigMaps. A snapshot leaves out any other.
func IsInput(configMap, key string) bool {
	return configMap == cluster.StateConfigMap && (key == stateKey || key == demandKey) || configMap == cluster.StatusConfigMap && key == statusKey
}

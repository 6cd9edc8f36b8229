package dump

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// What could not be read may hold anything. These stand in for it, and cannot be read either.
const (
	invalidSettings  = "invalid settings, which the snapshot left out: true"
	unreadableStatus = "an unreadable status, which the snapshot left out"
)

// redactConfigMap keeps what Ebb reads of a ConfigMap, and reports whether it reads that one at all.
// Any tenant can have one of the same name.
func redactConfigMap(configMap *corev1.ConfigMap, namespace string) (isRead bool) {
	isOwn, isSystem := configMap.Namespace == namespace, configMap.Namespace == metav1.NamespaceSystem
	data := configMap.Data
	configMap.Data, configMap.BinaryData = nil, nil
	switch name := configMap.Name; {
	case name == cluster.SettingsConfigMap && isOwn:
		configMap.Data = redactSettings(data)
	case (name == cluster.StateConfigMap || name == cluster.StatusConfigMap) && isOwn:
		maps.DeleteFunc(data, func(key, _ string) bool { return !state.IsInput(name, key) })
		configMap.Data = data
	case slices.Contains(cluster.DNSAutoscalerConfigMaps, name) && isSystem:
		configMap.Data = redactDNSParams(data)
	case name == cluster.AutoscalerStatusConfigMap:
		status := cluster.ReadAutoscalerStatus(data)
		configMap.Data = map[string]string{cluster.AutoscalerStatusKey: unreadableStatus}
		if status != nil {
			configMap.Data[cluster.AutoscalerStatusKey] = asText(status)
		}
		// The autoscaler may run in any namespace.
		return isOwn || isSystem || status != nil && status.ClusterWide.Health.Status != ""
	default:
		return false
	}
	return true
}

// redactSettings writes the settings anew, without the file's comments.
func redactSettings(data map[string]string) map[string]string {
	file, found := data[settings.ConfigMapKey]
	if !found {
		return nil
	}
	parsed, err := settings.Parse(settings.ConfigMapKey, []byte(file))
	if err != nil {
		return map[string]string{settings.ConfigMapKey: invalidSettings}
	}
	return map[string]string{settings.ConfigMapKey: asText(parsed)}
}

func redactDNSParams(data map[string]string) map[string]string {
	params, ok := DNSAutoscalerParamsIn(data)
	if !ok {
		return nil
	}
	return map[string]string{linearKey: asText(params.Linear)}
}

func asText[T any](value T) string {
	encoded, err := json.Marshal(value)
	utilruntime.Must(err) // It was read from JSON or YAML.
	return string(encoded)
}

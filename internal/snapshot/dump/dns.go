package dump

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	defaultParamsFlag = "--default-params"
	linearKey         = "linear"
)

// DNSAutoscalerParams is the part of the DNS autoscaler's parameters that Ebb
// reads, and the only part of a command line that [Redact] keeps.
type DNSAutoscalerParams struct {
	Linear struct {
		PreventSinglePointFailure bool `json:"preventSinglePointFailure"`
	} `json:"linear"`
}

// DNSAutoscalerParamsIn reads the data of the DNS autoscaler's ConfigMap.
func DNSAutoscalerParamsIn(data map[string]string) (params DNSAutoscalerParams, ok bool) {
	err := json.Unmarshal([]byte(data[linearKey]), &params.Linear)
	return params, err == nil
}

// DNSAutoscalerDefaults returns what a container's --default-params argument says, if it has one.
func DNSAutoscalerDefaults(container *corev1.Container) (params DNSAutoscalerParams, ok bool) {
	_, rest, found := strings.Cut(strings.Join(slices.Concat(container.Command, container.Args), " "), defaultParamsFlag)
	if !found {
		return params, false
	}
	// The decoder stops at the end of the value, where the next argument starts.
	err := json.NewDecoder(strings.NewReader(strings.TrimLeft(rest, "= '"))).Decode(&params)
	return params, err == nil
}

// Package cost compares machines, and ways to add them, by price where there is
// one and by size where there is not. It calls no API.
package cost

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A core weighs 1, and the rest is weighed against it.
const (
	WeightPerGiB = 0.134
	WeightPerGPU = 30
)

// leastWeight keeps a pod that requests nothing from counting for nothing.
const leastWeight = 0.001

// Weight puts CPU, memory and GPUs on one scale. It is always positive.
func Weight(resources corev1.ResourceList) float64 {
	weight := resources.Cpu().AsApproximateFloat64() + resources.Memory().AsApproximateFloat64()/(1<<30)*WeightPerGiB
	return max(weight+GPUs(resources)*WeightPerGPU, leastWeight)
}

// IsGPU reports whether a resource is any maker's GPU.
func IsGPU(name corev1.ResourceName) bool { return strings.HasSuffix(string(name), "/gpu") }

// GPUs counts those of all makers.
func GPUs(resources corev1.ResourceList) float64 {
	// Summed as integers, so that the map's order cannot show in the rounding.
	var milli int64
	for name, amount := range resources {
		if IsGPU(name) {
			milli += amount.MilliValue()
		}
	}
	return float64(milli) / 1000
}

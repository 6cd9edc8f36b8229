// Package cost compares machines, and ways to add them, by price where there is
// one and by size where there is not. It calls no API.
package cost

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// A core weighs 1, and the rest is weighed against it.
const (
	WeightPerGiB = 0.134
	WeightPerGPU = 30
)

// leastWeight keeps a pod that requests nothing from counting for nothing.
const leastWeight = 0.001

// mostUnits is more cores, bytes or GPUs than any machine has. A pod may ask for 1e400, and ratios must stay finite.
const mostUnits = 1e15

// Weight puts CPU, memory and GPUs on one scale. It is always positive and finite.
func Weight(resources corev1.ResourceList) float64 {
	weight := units(resources.Cpu()) + units(resources.Memory())/(1<<30)*WeightPerGiB
	return max(weight+GPUs(resources)*WeightPerGPU, leastWeight)
}

func units(amount *resource.Quantity) float64 {
	if amount.Sign() <= 0 {
		return 0
	}
	return min(amount.AsApproximateFloat64(), mostUnits)
}

// IsGPU reports whether a resource is any maker's GPU.
func IsGPU(name corev1.ResourceName) bool { return strings.HasSuffix(string(name), "/gpu") }

// GPUs counts those of all makers.
func GPUs(resources corev1.ResourceList) float64 {
	// Summed as whole numbers, so that the map's order cannot show in the rounding.
	var milli float64
	for name, amount := range resources {
		if IsGPU(name) {
			milli += math.Round(units(&amount) * 1000)
		}
	}
	return milli / 1000
}

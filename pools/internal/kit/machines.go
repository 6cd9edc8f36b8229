package kit

import (
	"cmp"

	"github.com/ebb-autoscaler/ebb/pools"
)

// Placeholder stands for a machine that was asked for and is not there. The autoscaler
// learns of a failed launch, and tries another pool, only from such an instance.
// The failure is nil while the machine may still come.
func Placeholder(id string, failure *pools.InstanceError) pools.Instance {
	return pools.Instance{ID: id, State: pools.InstanceCreating, Error: failure}
}

// LaunchError always has a code, since the autoscaler drops an error without one.
func LaunchError(code, message string, outOfResources bool) *pools.InstanceError {
	return &pools.InstanceError{Code: cmp.Or(code, "ProvisioningFailed"), Message: message, OutOfResources: outOfResources}
}

// Count returns how many of the machines match.
func Count[M any](machines []M, matches func(M) bool) (count int) {
	for _, m := range machines {
		if matches(m) {
			count++
		}
	}
	return count
}

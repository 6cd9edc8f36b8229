package kit

import (
	"fmt"
	"net/http"

	"github.com/ebb-autoscaler/ebb/pools"
)

// CheckObstacle turns an obstacle into a [pools.ErrUnsupported], and none into nil.
func CheckObstacle(obstacle pools.Obstacle) error {
	if obstacle == (pools.Obstacle{}) {
		return nil
	}
	return fmt.Errorf("%w: %s %s", pools.ErrUnsupported, obstacle.Cause, obstacle.Fix)
}

// WasRefused reports whether an HTTP status says that the request had no effect,
// as when it was throttled. After any other failure, a write may yet show.
func WasRefused(status int) bool {
	return status >= http.StatusBadRequest && status < http.StatusInternalServerError
}

package journal

import (
	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Sink takes entries for the log. Each is also a Kubernetes Event on the objects that it is about, if the sink can make those.
type Sink interface {
	Record(entry ebbv1.Event, about ...cluster.Object)
}

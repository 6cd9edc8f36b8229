package journal

import "github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"

// Sink takes entries for the log. Each is also a Kubernetes Event on the objects that it is about, if the sink can make those.
type Sink interface {
	Record(entry Entry, about ...cluster.Object)
}

package promises

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Revision is etcd's count of writes, which the API shows as resourceVersion.
type Revision int64

// Terms are what Ebb's settings allow it.
type Terms struct {
	// MaxDrains is how many nodes may drain at a time, if more than one.
	MaxDrains int
	// Prices has what a node of each pool costs. Without them, Ebb may launch no machine.
	Prices map[string]float64
}

// Record is all that a watcher has seen.
type Record struct {
	Terms
	// Initial holds the nodes, pods, Deployments, volumes and state that existed at the start.
	Initial []metav1.Object
	// Changes are the writes to those kinds since, in order.
	Changes  []Change
	Requests []Request
	ScaleUps []ScaleUp
	// Probes counts the rounds of read calls, and FailedProbes describes the bad ones.
	Probes       int
	FailedProbes []string
	// End is when the record was taken.
	End time.Time
}

// Change is one write.
type Change struct {
	Revision Revision
	// At is when the watcher saw it. It orders nothing.
	At time.Time
	// Object is the new state, or the last one if the object is deleted.
	Object  metav1.Object
	Deleted bool
}

// Request is one of Ebb's calls to the API server.
type Request struct {
	Verb string
	// Resource includes any subresource, as in "pods/eviction".
	Resource string
	Object   types.NamespacedName
	DryRun   bool
	// Refused is true when the request certainly had no effect.
	Refused bool
	// CutShort is true when it may have had none.
	CutShort bool
	// Revision is the one that a write made or a list saw, if known.
	Revision Revision
	// UID is an eviction's precondition.
	UID types.UID
	// Node is the node that a list of pods was limited to.
	Node string
}

// ScaleUp is the autoscaler's request for more nodes.
type ScaleUp struct {
	Pool  string
	Nodes int
	// After is a revision that came before the request.
	After Revision
}

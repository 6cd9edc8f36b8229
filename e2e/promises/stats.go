package promises

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Stats counts the work in a record, which says how much a verdict is worth.
type Stats struct {
	DrainsBegun int
	// DrainsCompleted left the node with no pod to move. DrainsThatEvicted are
	// those of them that did not find it so.
	DrainsCompleted   int
	DrainsThatEvicted int
	DrainsUndone      int
	// DrainsOvertaken ended because the autoscaler deleted the node.
	DrainsOvertaken int
	LongestDrain    time.Duration
	// MostDrains is how many nodes were draining at once.
	MostDrains int
	// GivenBack counts the nodes that went back into service after a completed drain.
	GivenBack int

	// Evictions are Ebb's alone. Surges count the pods whose replacement it started first.
	Evictions int
	Surges    int
	// Gated counts the pods that were created with Ebb's scheduling gate.
	Gated int

	NodesAdded   int
	NodesRemoved int
	// RemovedAfterHandOver are those of the removed nodes that Ebb had handed over.
	RemovedAfterHandOver int

	// Replacements counts those that Ebb began, Launches the machines that it asked for, and Withdrawals the
	// replacements that gave some back.
	Replacements, Launches, Withdrawals int

	Probes int
}

func (j *judge) countEndOfDrain(d *drain, c nodeChange) {
	switch {
	case c.after == nil:
		j.verdict.DrainsOvertaken++
	case stepOf(c.after) == unclaimed:
		j.verdict.DrainsUndone++
	default:
		j.verdict.DrainsCompleted++
		if d.evictions > 0 {
			j.verdict.DrainsThatEvicted++
		}
	}
}

func (j *judge) countNode(c nodeChange) {
	switch was := stepOf(c.before); {
	case c.before == nil:
		j.verdict.NodesAdded++
	case c.after == nil:
		j.verdict.NodesRemoved++
		if was == handedOver {
			j.verdict.RemovedAfterHandOver++
		}
	case was != unclaimed && was != draining && stepOf(c.after) == unclaimed:
		j.verdict.GivenBack++
	}
}

func (j *judge) countEviction(pod *corev1.Pod) {
	j.verdict.Evictions++
	if d := j.drains[pod.Spec.NodeName]; d != nil {
		d.evictions++
	}
}

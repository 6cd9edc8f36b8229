package aws

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/pools"
)

// readLag is the longest that a read is expected to trail a write. After that, AWS is believed.
const readLag = 30 * time.Second

// history is what this process has done to one group, and learnt of it.
//
// Reads in AWS are eventually consistent. Adding to a desired capacity that is
// out of date could lower the real one, and AWS would choose which machine to end.
type history struct {
	mu sync.Mutex
	// desired replaces any of the outdated capacities in a read, until one shows it.
	desired  int
	outdated []int
	resized  time.Time
	grown    time.Time
	// terminated is keyed by instance ID.
	terminated map[string]time.Time
	// settledUpdates are the IDs of the EKS updates that have ended.
	settledUpdates sets.Set[string]
	// runningUpdate is the ID of the EKS update last known to be in progress.
	runningUpdate string
}

func (b *backend) history(name string) *history {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.histories[name] == nil {
		b.histories[name] = &history{terminated: map[string]time.Time{}, settledUpdates: sets.New[string]()}
	}
	return b.histories[name]
}

// correct adds to a read the accepted writes that it does not show.
func (h *history) correct(g group) group {
	h.mu.Lock()
	defer h.mu.Unlock()
	if g.desired != h.desired && slices.Contains(h.outdated, g.desired) && time.Since(h.resized) < readLag {
		g.desired = h.desired
	} else {
		h.outdated = nil
	}
	maps.DeleteFunc(h.terminated, func(_ string, accepted time.Time) bool { return time.Since(accepted) >= readLag })
	for i, m := range g.machines {
		if _, terminated := h.terminated[m.instanceID]; terminated {
			g.machines[i].state = pools.InstanceDeleting
		}
	}
	return g
}

// recordResize notes an accepted change of the desired capacity, asked for at the given time.
func (h *history) recordResize(from, to int, asked time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.desired, h.outdated, h.resized = to, append(h.outdated, from), time.Now()
	if to > from {
		// AWS may give the start of an activity in whole seconds.
		h.grown = asked.Truncate(time.Second)
	}
}

func (h *history) recordTermination(instanceID string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.terminated[instanceID] = time.Now()
}

func (h *history) lastGrowth() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.grown
}

func (h *history) recordUpdate(id string, running bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if running {
		h.runningUpdate = id
		return
	}
	h.settledUpdates.Insert(id)
	if h.runningUpdate == id {
		h.runningUpdate = ""
	}
}

func (h *history) lastRunningUpdate() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runningUpdate
}

func (h *history) isSettled(update string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.settledUpdates.Has(update)
}

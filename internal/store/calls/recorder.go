package calls

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/store/ledger"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const (
	// newsDelay is the longest that a new kind of answer waits for the writer.
	newsDelay = 500 * time.Millisecond
	// repeatDelay is the same for the count of one that is known.
	repeatDelay = 30 * time.Second
	// memory is how long an answer stays known after it was last given.
	memory = 2 * time.Minute
	// maxWaiting bounds the entries of each group in memory.
	maxWaiting = 500

	maxErrorBytes = 512
	maxNameBytes  = 253
)

// Recorder folds calls in memory and publishes them in the background. It is safe for concurrent use.
type Recorder struct {
	writer *ledger.Writer[Call]

	mu sync.Mutex
	// changes are in order, and never folded.
	changes map[group][]Call
	// alike holds all other calls.
	alike map[group]map[likeness]*Call
	news  bool
}

// NewRecorder returns a recorder for the calls in a namespace. It publishes while [Recorder.Run] runs.
func NewRecorder(client kubernetes.Interface, namespace string, log logr.Logger) *Recorder {
	return &Recorder{
		writer:  callLog.NewWriter(client, namespace, log),
		changes: map[group][]Call{},
		alike:   map[group]map[likeness]*Call{},
	}
}

// Record notes one call, whose Time and Slowest are its start and its duration.
// It only touches memory.
func (r *Recorder) Record(call Call) {
	call.complete()
	r.mu.Lock()
	defer r.mu.Unlock()
	group := call.group()
	if call.Kind == Change {
		earlier := r.changes[group]
		r.changes[group], r.news = append(earlier[max(0, len(earlier)+1-maxWaiting):], call), true
		return
	}
	if r.alike[group] == nil {
		r.alike[group] = map[likeness]*Call{}
	}
	table, key := r.alike[group], call.likeness()
	switch known := table[key]; {
	case known == nil:
		if len(table) == maxWaiting {
			forgetOldest(table)
		}
		table[key], r.news = new(call), true
	case known.Count == 0:
		*known = call
	default:
		known.absorb(&call)
	}
	r.news = r.news || call.Delta != 0
}

// complete bounds a call's size, and drops what would keep routine answers apart.
func (c *Call) complete() {
	c.Time = c.Time.UTC()
	c.First, c.Count = c.Time, 1
	if c.Kind == Polling {
		c.Pool, c.Error, c.TraceID = "", "", ""
	}
	nodes, chosen := c.Nodes, c.Chosen
	if c.Nodes, c.Chosen = nil, nil; c.isStanding() {
		nodes = nil
	}
	for _, node := range nodes {
		c.name(text.Clip(node, maxNameBytes))
	}
	for _, pool := range chosen[:min(len(chosen), maxNodes)] {
		c.Chosen = append(c.Chosen, text.Clip(pool, maxNameBytes))
	}
	c.Pool, c.Error = text.Clip(c.Pool, maxNameBytes), text.Clip(c.Error, maxErrorBytes)
}

func forgetOldest(table map[likeness]*Call) {
	var oldest *Call
	for _, call := range table {
		if oldest == nil || call.Time.Before(oldest.Time) {
			oldest = call
		}
	}
	delete(table, oldest.likeness())
}

// Run publishes until ctx ends, and then once more.
func (r *Recorder) Run(ctx context.Context) {
	writerCtx, stopWriter := context.WithCancel(context.WithoutCancel(ctx))
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stopWriter()
	writing.Go(func() { r.writer.Run(writerCtx) })

	published := time.Now()
	wait.UntilWithContext(ctx, func(context.Context) {
		// While the API server is away, calls go on folding here rather than queue there.
		if (r.hasNews() || time.Since(published) >= repeatDelay) && !r.writer.IsBehind() {
			published = time.Now()
			r.writer.Add(r.take()...)
		}
	}, newsDelay)
	r.writer.Add(r.take()...)
}

func (r *Recorder) hasNews() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.news
}

// take returns the calls since the last time, oldest first. What it leaves has a Count of zero.
func (r *Recorder) take() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := slices.Concat(slices.Collect(maps.Values(r.changes))...)
	clear(r.changes)
	r.news = false
	for _, table := range r.alike {
		for key, call := range table {
			if call.Count > 0 {
				taken = append(taken, *call)
				call.Count = 0
			} else if time.Since(call.Time) > memory {
				delete(table, key)
			}
		}
	}
	slices.SortStableFunc(taken, func(a, b Call) int { return a.Time.Compare(b.Time) })
	return taken
}

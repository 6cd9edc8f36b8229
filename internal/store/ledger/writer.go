package ledger

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// flushInterval is the least time between two writes, which gathers a burst into one.
	flushInterval    = time.Second
	maxRetryInterval = 30 * time.Second
	writeTimeout     = 15 * time.Second
	// lastWriteTimeout leaves room for the rest of a shutdown within a pod's grace period.
	lastWriteTimeout = 5 * time.Second
)

// MaxWaiting bounds the entries that wait out an outage.
const MaxWaiting = 1000

// Writer adds entries to a log in the background. It is safe for concurrent use.
type Writer[E any] struct {
	target     Log[E]
	configMaps corev1client.ConfigMapInterface
	log        logr.Logger
	id         string
	wake       chan struct{}

	mu      sync.Mutex
	last    uint64
	waiting []Record[E]
	dropped int
}

// NewWriter returns a writer for the log in a namespace. It writes while [Writer.Run] runs.
func (l Log[E]) NewWriter(client kubernetes.Interface, namespace string, log logr.Logger) *Writer[E] {
	return &Writer[E]{target: l, configMaps: client.CoreV1().ConfigMaps(namespace), log: log, id: rand.Text(), wake: make(chan struct{}, 1)}
}

// Add queues entries. It never waits for the API server.
func (w *Writer[E]) Add(entries ...E) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range entries {
		w.last++
		w.waiting = append(w.waiting, Record[E]{Number: w.last, Entry: entry})
		if len(w.waiting) > MaxWaiting {
			i := w.target.leastMissed(w.waiting)
			w.waiting = slices.Delete(w.waiting, i, i+1)
			w.dropped++
		}
		w.signal()
	}
}

// IsBehind reports whether entries wait to be written.
func (w *Writer[E]) IsBehind() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting) > 0
}

func (w *Writer[E]) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Run writes queued entries until ctx ends, and then once more.
func (w *Writer[E]) Run(ctx context.Context) {
	for pause := flushInterval; receive(ctx, w.wake); receive(ctx, time.After(pause)) {
		err := w.flush(ctx, writeTimeout)
		if err == nil || ctx.Err() != nil {
			pause = flushInterval
			continue
		}
		pause = min(2*pause, maxRetryInterval)
		w.log.Error(err, "Cannot write "+w.target.Title, "retryIn", pause)
		w.signal()
	}
	if err := w.flush(context.WithoutCancel(ctx), lastWriteTimeout); err != nil {
		w.log.Error(err, "The last entries of "+w.target.Title+" are lost")
	}
}

// receive waits for a channel, and reports false if ctx ends instead.
func receive[T any](ctx context.Context, channel <-chan T) bool {
	select {
	case <-ctx.Done():
	case <-channel:
	}
	return ctx.Err() == nil
}

func (w *Writer[E]) flush(ctx context.Context, timeout time.Duration) error {
	w.mu.Lock()
	queued, last := slices.Clone(w.waiting), w.last
	w.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := w.target.write(ctx, w.configMaps, batch[E]{writer: w.id, records: queued}); err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = slices.DeleteFunc(w.waiting, func(r Record[E]) bool { return r.Number <= last })
	if w.dropped > 0 {
		w.log.Info("Some entries did not reach "+w.target.Title+", because too many were waiting", "entries", w.dropped)
		w.dropped = 0
	}
	return nil
}

package pools

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

const (
	// memoIdle is how long an answer is kept when nobody asks for it.
	memoIdle        = 10 * time.Minute
	parallelFetches = 4
)

// memo remembers a back end's answers to one kind of question. An expired
// answer is still given while a new one is fetched in the background, so only
// the first askers of a question can be kept waiting.
type memo[K comparable, V any] struct {
	// patience is how long after a question is first asked anyone waits for it.
	patience time.Duration
	timeout  time.Duration
	fetching semaphore

	mu      sync.Mutex
	entries map[K]*memoEntry[V]
}

type memoEntry[V any] struct {
	// settled is closed when the first fetch ends.
	settled  chan struct{}
	settle   func()
	deadline time.Time

	value V
	err   error
	// known is true once the back end has given an answer, even ErrUnsupported.
	known     bool
	expired   bool
	inFlight  bool
	lastAsked time.Time
}

var errNoAnswerYet = fmt.Errorf("%w: its answer is on the way", ErrNotReady)

func newMemo[K comparable, V any](patience, timeout time.Duration) *memo[K, V] {
	return &memo[K, V]{
		patience: patience,
		timeout:  timeout,
		fetching: make(semaphore, parallelFetches),
		entries:  map[K]*memoEntry[V]{},
	}
}

func (m *memo[K, V]) get(ctx context.Context, key K, fetch func(context.Context) (V, error)) (V, error) {
	entry, due := m.ask(key)
	if due {
		spawn(ctx, func() error {
			m.update(context.WithoutCancel(ctx), entry, fetch)
			return nil
		})
	}
	if wait := time.Until(entry.deadline); wait > 0 {
		select {
		case <-entry.settled:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return entry.value, entry.err
}

// ask returns a question's entry, and whether the caller must update it.
func (m *memo[K, V]) ask(key K) (entry *memoEntry[V], due bool) {
	m.mu.Lock()
	defer m.mu.Unlock()

	now := time.Now()
	entry = m.entries[key]
	if entry == nil {
		entry = &memoEntry[V]{settled: make(chan struct{}), deadline: now.Add(m.patience), err: errNoAnswerYet, expired: true}
		entry.settle = sync.OnceFunc(func() { close(entry.settled) })
		m.entries[key] = entry
	}
	entry.lastAsked = now
	if !entry.expired || entry.inFlight {
		return entry, false
	}
	entry.expired, entry.inFlight = false, true
	return entry, true
}

func (m *memo[K, V]) update(ctx context.Context, entry *memoEntry[V], fetch func(context.Context) (V, error)) {
	defer entry.settle()

	var value V
	err := m.fetching.acquire(ctx)
	if err == nil {
		value, err = guard(ctx, m.timeout, fetch)
		m.fetching.release()
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	entry.inFlight = false
	answered := err == nil || errors.Is(err, ErrUnsupported)
	if entry.known && !answered {
		logr.FromContextOrDiscard(ctx).V(1).Info("Keeping the back end's last answer", "err", err)
		return
	}
	entry.value, entry.err, entry.known = value, err, answered
}

// expire makes the next asker of each question fetch it again.
func (m *memo[K, V]) expire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, entry := range m.entries {
		entry.expired = true
		if !entry.inFlight && time.Since(entry.lastAsked) >= memoIdle {
			delete(m.entries, key)
		}
	}
}

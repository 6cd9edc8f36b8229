package kit

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/ebb-autoscaler/ebb/pools"
)

// memoGrace is how long an expired answer stands in while the cloud cannot give
// a new one, so that a moment of throttling does not end a drain.
const memoGrace = 5 * time.Minute

// Memo keeps answers that rarely change, to stay inside a cloud's read limits.
// The zero value keeps each answer for ever, and no failure.
type Memo[K comparable, V any] struct {
	// Life is how long an answer is given without asking again.
	Life time.Duration
	// DenialLife is the same for a [pools.ErrDenied]. Keep it short, so that a
	// permission is noticed soon after it is granted.
	DenialLife time.Duration

	// mu is not held during a fetch, so that each caller keeps its own deadline.
	mu      sync.Mutex
	answers map[K]answer[V]
}

type answer[V any] struct {
	value   V
	denial  error
	version string
	fetched time.Time
	life    time.Duration
}

func (a answer[V]) isOverdue(by time.Duration) bool {
	return a.life != 0 && time.Since(a.fetched) >= a.life+by
}

// Get calls fetch if the key has no answer, or an expired one.
func (m *Memo[K, V]) Get(key K, fetch func() (V, error)) (V, error) {
	return m.GetVersion(key, "", fetch)
}

// GetVersion is [Memo.Get] for an answer that also expires when the version changes.
func (m *Memo[K, V]) GetVersion(key K, version string, fetch func() (V, error)) (V, error) {
	m.mu.Lock()
	maps.DeleteFunc(m.answers, func(_ K, a answer[V]) bool { return a.isOverdue(memoGrace) })
	old, found := m.answers[key]
	m.mu.Unlock()
	if found && old.version == version && !old.isOverdue(0) {
		return old.value, old.denial
	}

	value, err := fetch()
	life := m.Life
	switch {
	case errors.Is(err, pools.ErrDenied) && m.DenialLife != 0:
		life = m.DenialLife
	case err != nil && found:
		return old.value, old.denial
	case err != nil:
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil {
		m.answers = map[K]answer[V]{}
	}
	m.answers[key] = answer[V]{value: value, denial: err, version: version, fetched: time.Now(), life: life}
	return value, err
}

// Forget drops the answers that have turned out to be outdated.
func (m *Memo[K, V]) Forget(outdated func(V) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.answers, func(_ K, a answer[V]) bool { return outdated(a.value) })
}

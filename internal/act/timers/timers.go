// Package timers paces retries and measures short waits. They are all that acting keeps
// in memory: losing them makes a retry come sooner or a wait last longer, no more.
package timers

import (
	"time"
)

// Set has the moment at which each timer was started.
type Set[K comparable] map[K]time.Time

// Running returns how long ago the timer was first asked about.
func (t Set[K]) Running(key K, now time.Time) time.Duration {
	if _, started := t[key]; !started {
		t[key] = now
	}
	return now.Sub(t[key])
}

// IsWithin reports whether the timer was set less than a period ago.
func (t Set[K]) IsWithin(key K, period time.Duration, now time.Time) bool {
	return now.Sub(t[key]) < period
}

// Due reports whether the period has passed since it last said so.
func (t Set[K]) Due(key K, period time.Duration, now time.Time) bool {
	if t.IsWithin(key, period, now) {
		return false
	}
	t[key] = now
	return true
}

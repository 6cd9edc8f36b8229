// Package ledger keeps a bounded log in a ConfigMap. Any number of processes may
// add to it, and Kubernetes RBAC decides who reads it.
package ledger

import "time"

// Log describes one log, whose entries are of type E.
type Log[E any] struct {
	// Title names the log in messages, as in "the event log".
	Title     string
	ConfigMap string
	// Version is the format of the entries. A log with a higher one is neither read nor changed.
	Version int

	MaxEntries, MaxBytes int
	// TimeOf orders the entries.
	TimeOf func(E) time.Time
	// GroupOf decides what goes when there are too many entries: the oldest of
	// the largest group. A flood thus pushes out its own kind and not the rare ones.
	GroupOf func(E) string
	// Fold returns what to store for a new entry, and the index of the earlier
	// record that this replaces, or -1.
	Fold func(earlier []Record[E], entry E) (folded E, replaces int)
}

// Record is an entry with its number in a rising sequence.
type Record[E any] struct {
	Number uint64 `json:"n"`
	Entry  E      `json:"entry"`
}

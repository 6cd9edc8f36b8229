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
	// Filler may be nil. It picks entries that take no room from the others: they get what is left, and the Reserve beyond that.
	Filler  func(E) bool
	Reserve Size
	// TimeOf orders the entries.
	TimeOf func(E) time.Time
	// GroupOf decides what goes when there are too many entries: the oldest of
	// the largest group. A flood thus pushes out its own kind and not the rare ones.
	GroupOf func(E) string
	// Fold returns what to store for a new entry, and the index of the earlier
	// record that this replaces, or -1.
	Fold func(earlier []Record[E], entry E) (folded E, replaces int)
	// Digest may be nil. It sees the log at each write, before any entry is dropped, and returns the attachments to store with it.
	Digest func(Stored[E]) map[string][]byte
}

// Size measures part of a log.
type Size struct{ Entries, Bytes int }

// Stored is a log as its ConfigMap has it.
type Stored[E any] struct {
	// ID tells this log from one that was deleted, whose numbers start again.
	ID string
	// Records are in the order of their numbers.
	Records []Record[E]
	// Attachments are the ConfigMap's binary data. A writer without a Digest leaves them as they are.
	Attachments map[string][]byte
}

// Record is an entry with its number in a rising sequence.
type Record[E any] struct {
	Number uint64 `json:"n"`
	Entry  E      `json:"entry"`
}

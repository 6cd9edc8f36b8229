// Package traffic is what `guest call` reports to a test.
package traffic

import "time"

// Interval is the time between two requests to one URL, however long each takes.
const Interval = 100 * time.Millisecond

// Report has a tally for each URL.
type Report map[string]*Tally

// Tally counts the requests that have ended.
type Tally struct {
	// Answers are by the name of the pod that gave them.
	Answers map[string]int
	// Failures each have a time and a cause.
	Failures []string
	Slowest  time.Duration
}

// Requests counts the answers and the failures.
func (t *Tally) Requests() int {
	count := len(t.Failures)
	for _, answers := range t.Answers {
		count += answers
	}
	return count
}

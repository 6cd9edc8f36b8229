package drain

import (
	"maps"
	"slices"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
)

// timers pace retries and measure short waits. They are the only thing kept in
// memory: losing them makes a retry come sooner or a wait last longer, no more.
type timers map[timer]time.Time

type timer struct {
	// node is empty for a pool's timer.
	node string
	name string
}

// running returns how long ago the timer was first asked about.
func (t timers) running(key timer, now time.Time) time.Duration {
	if _, started := t[key]; !started {
		t[key] = now
	}
	return now.Sub(t[key])
}

// isWithin reports whether the timer was set less than a period ago.
func (t timers) isWithin(key timer, period time.Duration, now time.Time) bool {
	return now.Sub(t[key]) < period
}

// due reports whether the period has passed since it last said so.
func (t timers) due(key timer, period time.Duration, now time.Time) bool {
	if t.isWithin(key, period, now) {
		return false
	}
	t[key] = now
	return true
}

func (d *Drainer) forgetAllBut(claims []planner.Claimed) {
	isOver := func(node string) bool {
		return node != "" && !slices.ContainsFunc(claims, func(c planner.Claimed) bool { return c.Node.Name == node })
	}
	maps.DeleteFunc(d.timers, func(key timer, _ time.Time) bool { return isOver(key.node) })
	maps.DeleteFunc(d.waitingFor, func(node, _ string) bool { return isOver(node) })
}

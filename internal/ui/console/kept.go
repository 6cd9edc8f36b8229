package console

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// patience is how long after its start work is waited for, so that a small cluster shows at once.
	patience = 1500 * time.Millisecond
	// restFactor keeps repeated work to a fifth of the time, however large the cluster.
	restFactor = 4
	// Work is late when it has taken lateFactor times as long as the last time, and lateAfter.
	lateFactor = 4
	lateAfter  = 10 * time.Second
	retryAfter = 10 * time.Second
	// workTimeout ends a read on a dead connection.
	workTimeout = 5 * time.Minute
)

// kept holds the last result of slow work. Only a request starts the work, so
// none is done while nobody is looking.
type kept[T any] struct {
	// maxAge is zero for a result that does not age.
	maxAge time.Duration
	// lane, if set, is shared with others. Work that finds it taken is left for a later request.
	lane *sync.Mutex

	mu   sync.Mutex
	last result[T]
	// edition is the one that the last run was for, and due is when to run again, if ever.
	edition uint64
	due     time.Time
	hasRun  bool
	// began is when the latest run did, and took is the length of the last one that has ended.
	began time.Time
	took  time.Duration
	// awaited is not nil during a run. It ends with the run, or when patience has.
	awaited context.Context
}

type result[T any] struct {
	// value is the last good one, from work that began at asOf.
	value T
	asOf  time.Time
	// err is that of the last run, which may be a later one.
	err error
	// updating is true while a newer one is due.
	updating bool
	// isLate is true while the work on that one seems to hang.
	isLate bool
}

// get returns the last value, or says why there is none.
func (r result[T]) get() (T, error) {
	switch {
	case !r.asOf.IsZero():
		return r.value, nil
	case r.err != nil:
		return r.value, r.err
	}
	return r.value, errPending
}

// result starts the work under ctx, if it is due, and returns what there is.
func (k *kept[T]) result(ctx context.Context, edition uint64, work func(context.Context) (T, error)) result[T] {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.isDue(edition) && k.awaited == nil && (k.lane == nil || k.lane.TryLock()) {
		k.start(ctx, edition, work)
	}
	if awaited := k.awaited; awaited != nil {
		k.mu.Unlock()
		<-awaited.Done()
		k.mu.Lock()
	}
	last := k.last
	last.updating, last.isLate = k.isOutdated(edition) || k.awaited != nil, k.awaited != nil && k.isLate()
	return last
}

// held is result for a caller that cannot do the work just now.
func (k *kept[T]) held(edition uint64) result[T] {
	k.mu.Lock()
	defer k.mu.Unlock()
	last := k.last
	last.updating = k.isDue(edition) || k.awaited != nil
	return last
}

func (k *kept[T]) isOutdated(edition uint64) bool { return !k.hasRun || k.edition != edition }

func (k *kept[T]) isDue(edition uint64) bool {
	return k.isOutdated(edition) || !k.due.IsZero() && !time.Now().Before(k.due)
}

func (k *kept[T]) isLate() bool {
	return k.hasRun && time.Since(k.began) > max(lateAfter, lateFactor*k.took)
}

// rest is the time from the end of a run to the next. Time spent hanging earns none:
// what a late run has read is old already, and work counts as slow only when it was so twice running.
func (k *kept[T]) rest(least time.Duration) time.Duration {
	if k.isLate() {
		return 0
	}
	return max(least, restFactor*min(k.took, time.Since(k.began)))
}

// peek returns the last value, or the zero value, and starts nothing.
func (k *kept[T]) peek() T {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.last.value
}

func (k *kept[T]) start(ctx context.Context, edition uint64, work func(context.Context) (T, error)) {
	var finished context.CancelFunc
	k.awaited, finished = context.WithTimeout(ctx, patience)
	k.began = time.Now()
	go func() {
		defer finished()
		if k.lane != nil {
			defer k.lane.Unlock()
		}
		value, err := attempt(ctx, work)

		k.mu.Lock()
		defer k.mu.Unlock()
		least := retryAfter
		if k.last.err = err; err == nil {
			k.last.value, k.last.asOf, least = value, k.began, k.maxAge
		}
		if k.due = (time.Time{}); least > 0 {
			k.due = time.Now().Add(k.rest(least))
		}
		k.edition, k.hasRun, k.awaited, k.took = edition, true, nil, time.Since(k.began)
	}()
}

// attempt keeps a panic in a plan from the switches, which an operator may need just then.
func attempt[T any](ctx context.Context, work func(context.Context) (T, error)) (_ T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in Ebb: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	return work(ctx)
}

// derived is made from a survey, and is as old as that however lately it was made.
type derived[T any] struct {
	value  T
	readAt time.Time
}

package state

import "time"

// Lowering records a minimum that Ebb has lowered.
//
// A pool's minimum is the larger of its back end's and the one in the settings.
// While nodes are handed over it has two values: those nodes get Floor, and
// all others keep Reported, so that the autoscaler cannot remove the wrong one.
// Once they are gone the two are equal.
type Lowering struct {
	// BackendOriginal is the back end's minimum before Ebb changed it.
	BackendOriginal int `json:"backendOriginal"`
	// Configured is the minSize in the settings. A new value there replaces the lowering.
	Configured int `json:"configured"`
	Reported   int `json:"reported"`
	Floor      int `json:"floor"`
	// Requested is written before the back end is asked for that minimum.
	Requested   int       `json:"requested"`
	RequestedAt time.Time `json:"requestedAt,omitzero"`
	// Applied is the back end's minimum when it was last seen.
	Applied int `json:"applied"`
	// Lowest and Highest span Applied and every request that may still take
	// effect, for a cloud can be slow. A value outside them is someone else's.
	Lowest  int `json:"lowest"`
	Highest int `json:"highest"`
}

// requestLifetime is how long a request that has not shown may still do so.
const requestLifetime = time.Hour

// Original returns the minimum that the pool would have without Ebb.
func (l Lowering) Original() int { return max(l.BackendOriginal, l.Configured) }

// Sizes are the numbers that a pool's minimum depends on.
type Sizes struct {
	// Backend and Configured are the two minimums as they stand.
	Backend, Configured int
	Target              int
}

// Minimum returns the minimum that the autoscaler is told for the pool. The lowering may be nil.
func (l *Lowering) Minimum(sizes Sizes) int {
	if l == nil || l.Configured != sizes.Configured {
		return max(sizes.Backend, sizes.Configured)
	}
	// It follows the pool down as handed-over nodes go, so the pool is never below it.
	return max(sizes.Backend, l.Floor, min(l.Reported, sizes.Target))
}

// HandedOverMinimum returns the minimum that it is told for a handed-over node.
func (l *Lowering) HandedOverMinimum(sizes Sizes) int {
	if l == nil || l.Configured != sizes.Configured {
		return l.Minimum(sizes)
	}
	return max(sizes.Backend, l.Floor)
}

// IsForeign reports whether someone else has changed the back end's minimum.
func (l *Lowering) IsForeign(backendMinimum int) bool {
	return l != nil && (backendMinimum < l.Lowest || backendMinimum > l.Highest)
}

// Departures count a pool's nodes by whether they are on their way out.
type Departures struct {
	// Leaving nodes are being handed over, or have been.
	Leaving int
	// Staying nodes are the rest of those registered.
	Staying int
}

// Leeway is what Ebb may do to a pool's minimum.
type Leeway struct {
	// MayLower is the lowerMinimums setting. MayLowerBackend extends it to the back end's own minimum.
	MayLower, MayLowerBackend bool
	// Refused is true when the back end is known to have taken none of the requests, which will therefore never show.
	Refused bool
}

// Next returns the lowering that the pool should have now, or nil for none.
// It lowers only as far as the leaving nodes need and never below one. It
// raises only as far as the nodes that stay, which cannot start a machine.
func (l *Lowering) Next(sizes Sizes, nodes Departures, leeway Leeway, now time.Time) *Lowering {
	minimum := l.Minimum(sizes)
	next := Lowering{BackendOriginal: sizes.Backend, Requested: sizes.Backend, Applied: sizes.Backend, Lowest: sizes.Backend, Highest: sizes.Backend}
	if l != nil {
		next = *l
	}
	if l == nil || l.Configured != sizes.Configured {
		next.Floor = minimum
	}
	next.Configured, next.Reported = sizes.Configured, minimum

	// The target may be older than the node list, so each direction goes by the more cautious of the two.
	remaining := sizes.Target - nodes.Leaving
	if needed := max(1, remaining, nodes.Staying); nodes.Leaving > 0 && needed < next.Floor && leeway.MayLower {
		if !leeway.MayLowerBackend {
			needed = max(needed, sizes.Backend)
		}
		next.Floor = min(next.Floor, needed)
	} else {
		next.Floor = max(next.Floor, min(next.Reported, remaining, nodes.Staying))
	}
	if nodes.Leaving == 0 {
		next.Reported = next.Floor
	}

	next.follow(sizes.Backend, min(next.BackendOriginal, next.Floor, max(sizes.Backend, nodes.Staying)), leeway.Refused, now)
	return next.unlessOver()
}

// Restore is [Lowering.Next] for an operator who wants the original back, even if that starts machines.
func (l *Lowering) Restore(pool PoolFacts, refused bool, now time.Time) *Lowering {
	if l == nil {
		return nil
	}
	next := *l
	next.BackendOriginal = l.Restorable(pool)
	next.Floor, next.Reported = next.Original(), next.Original()
	next.follow(pool.MinSize, next.BackendOriginal, refused, now)
	return next.unlessOver()
}

// Restorable returns the back end's original minimum, or the pool's maximum if that has since gone below it.
func (l *Lowering) Restorable(pool PoolFacts) int {
	if pool.MaxSize == 0 {
		return l.BackendOriginal
	}
	return min(l.BackendOriginal, pool.MaxSize)
}

func (l *Lowering) unlessOver() *Lowering {
	if l.Floor >= l.Original() && !l.TouchesBackend() {
		return nil
	}
	return l
}

// TouchesBackend reports whether the back end's minimum differs from its original, or may come to.
func (l *Lowering) TouchesBackend() bool {
	return l.Lowest != l.BackendOriginal || l.Highest != l.BackendOriginal
}

// ExposesOthers reports whether the back end's minimum is, or may soon be, lower
// than the one that the nodes that stay should have. The lowering may be nil.
func (l *Lowering) ExposesOthers(sizes Sizes) bool {
	return l != nil && l.Lowest < min(l.BackendOriginal, l.Minimum(sizes))
}

// follow notes the minimum that the back end has, and the one that it should have.
func (l *Lowering) follow(has, wanted int, refused bool, now time.Time) {
	arrived := has == l.Requested && has != l.Applied
	withdrawn := has == wanted && (refused || has == l.Requested && now.Sub(l.RequestedAt) > requestLifetime)
	if arrived || withdrawn {
		l.Lowest, l.Highest = has, has
	}
	l.Applied = has
	if wanted != l.Requested {
		l.Requested, l.RequestedAt = wanted, now
		l.Lowest, l.Highest = min(l.Lowest, wanted), max(l.Highest, wanted)
	}
}

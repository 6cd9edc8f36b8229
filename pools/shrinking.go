package pools

// Scaling says who resizes a pool, and so who removes a node that Ebb has emptied.
type Scaling int

// The ways in which a pool is resized.
const (
	// Autoscaled is a pool that the operator's autoscaler resizes, a node at a time.
	Autoscaled Scaling = iota
	// AllOrNothing is a pool that the same autoscaler runs only at zero or at its maximum.
	AllOrNothing
	// CloudAutoscaled is a pool that the cloud's own autoscaler resizes. That one never calls Ebb.
	CloudAutoscaled
	// Fixed is a pool with autoscaling off, whose machines only Ebb could delete.
	Fixed
)

// IsHidden reports whether the operator's autoscaler must not see such a pool.
func (s Scaling) IsHidden() bool { return s == CloudAutoscaled || s == Fixed }

// Deletion says what comes of asking [Backend.DeleteNodes] for one named machine.
// The zero value means that this machine goes, and no other.
type Deletion struct {
	obstacle Obstacle
	refused  bool
}

// Obstacle is why a back end cannot do something, and what would change that.
// Both fields are whole sentences. The zero value is no obstacle.
type Obstacle struct {
	Cause string
	Fix   string
}

// UnsafeDeletion is one that the back end would attempt, though it may fail or cost
// another machine. Ebb empties no node for it, and the autoscaler carries on as usual.
// With no obstacle, it is the zero value.
func UnsafeDeletion(obstacle Obstacle) Deletion { return Deletion{obstacle: obstacle} }

// RefusedDeletion is one that is sure to fail, so the autoscaler too is kept from
// draining a node for it. With no obstacle, it is the zero value.
func RefusedDeletion(obstacle Obstacle) Deletion {
	return Deletion{obstacle: obstacle, refused: obstacle != Obstacle{}}
}

// Obstacle says why the deletion is unsafe or refused, and is zero if it is neither.
func (d Deletion) Obstacle() Obstacle { return d.obstacle }

// IsRefused reports whether the deletion is sure to fail.
func (d Deletion) IsRefused() bool { return d.refused }

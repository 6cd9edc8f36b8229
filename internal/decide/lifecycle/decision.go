package lifecycle

import (
	"fmt"
	"strings"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Decision is what a claimed node calls for at one moment.
type Decision struct {
	// Due is nil while there is nothing to do but wait.
	Due Change
	// Awaits are what the node is waiting for, if nothing is due.
	Awaits []Await
}

// Await is one thing that a node is waiting for.
type Await struct {
	// Message is a clause, as in "pod default/web-1 is not Ready".
	Message string
	Fix     ebbv1.Fix
	// Until is when the wait ends by itself, if that is known.
	Until time.Time
	// Patience is set for a wait whose start the cluster does not record.
	Patience *Patience
}

// Patience bounds a wait from when the loop first sees it. A new leader starts it again, which only makes it longer.
type Patience struct {
	// Name tells the wait from the node's others.
	Name  string
	Limit time.Duration
	// Then is due once the wait has lasted that long. It is nil while something else stands in the way.
	Then Change
}

// Change is one write, or one request, that takes a node further.
type Change interface {
	// String completes "Ebb is about to".
	fmt.Stringer
}

// Undo puts the node back in service.
type Undo struct {
	// Cause is in whole sentences.
	Cause string
	// TimedOut is true if the cause is only that time has passed, and a failed try would say more.
	TimedOut bool
	Lesson   Lesson
}

// Lesson is what an undo shows about the node's pool.
type Lesson int

// The lessons.
const (
	NoLesson Lesson = iota
	// MinimumStuck: the pool's minimum does not go down.
	MinimumStuck
	// NotRemoved: a node that was handed over has stayed.
	NotRemoved
)

// Enter moves the claim to its next step.
type Enter struct{ Step ebbv1.DrainStep }

// DeleteMachine has the provisioner take the node's machine away.
type DeleteMachine struct{}

// MovePod takes one of the node's pods a phase further.
type MovePod struct {
	MoveStep
	// Claim records that, and is stored first.
	Claim marks.Claim
}

func (u Undo) String() string        { return "put it back in service. " + strings.TrimSuffix(u.Cause, ".") }
func (e Enter) String() string       { return "go on to " + string(e.Step) }
func (DeleteMachine) String() string { return "delete the machine" }

func due(change Change) Decision { return Decision{Due: change} }

func undo(format string, args ...any) Decision { return due(Undo{Cause: fmt.Sprintf(format, args...)}) }

func awaiting(format string, args ...any) Decision {
	return Decision{Awaits: []Await{{Message: fmt.Sprintf(format, args...), Fix: ebbv1.Fix{Advice: "Wait."}}}}
}

// atMost bounds the decision's one wait.
func (d Decision) atMost(limit time.Duration, name string, then Change) Decision {
	d.Awaits[0].Patience = &Patience{Name: name, Limit: limit, Then: then}
	return d
}

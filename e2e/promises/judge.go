package promises

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Verdict is what a record shows.
type Verdict struct {
	Stats
	// Violations stay violations, however the run goes on.
	Violations []Violation
	// Leftovers are violations only if Ebb's work was over when the record ended.
	Leftovers []Violation
}

// Judge replays a record through every rule.
func Judge(record Record) Verdict {
	j := newJudge(record)
	j.replay(record, len(record.Changes))
	j.checkOpenDrains(record.End)
	j.verdict.Leftovers = append(j.leftovers(), j.leftoversOfLaunches()...)
	return j.verdict
}

func newJudge(record Record) *judge {
	return &judge{
		cluster:   newCluster(record.Initial),
		deeds:     newDeeds(),
		windows:   map[string]*window{},
		drains:    map[string]*drain{},
		maxDrains: max(1, record.MaxDrains),
		added:     map[string]int{},
		launches:  newLaunches(record),

		movedOwners:     sets.New[string](),
		chosen:          sets.New[string](),
		lostCostRecords: sets.New[types.UID](),
		localVolumes:    map[string]localVolume{},
		claimedAt:       map[string]Revision{},
	}
}

// replay goes on from where it left off in an earlier state of the record, up to a count of changes.
func (j *judge) replay(record Record, changes int) {
	requests := record.Requests[j.replayed.requests:]
	j.deeds.add(requests)
	j.scaleUps = record.ScaleUps
	for _, change := range record.Changes[j.replayed.changes:changes] {
		j.revision, change.Object = change.Revision, j.untampered(change)
		j.updateWindows()
		j.inspect(change)
		j.apply(change)
	}
	j.revision = 0
	for _, request := range requests {
		j.checkRequest(request)
	}
	for _, failure := range record.FailedProbes[j.replayed.failedProbes:] {
		j.report(AutoscalerIsAnswered, "%s", failure)
	}
	j.verdict.Probes = record.Probes
	j.replayed.changes, j.replayed.requests, j.replayed.failedProbes = changes, len(record.Requests), len(record.FailedProbes)
}

// judge holds a replay's state. While a change is inspected, the cluster is as it was before.
type judge struct {
	*cluster
	deeds     *deeds
	scaleUps  []ScaleUp
	maxDrains int
	verdict   Verdict
	// replayed counts what has been judged of the record.
	replayed struct{ changes, requests, failedProbes int }

	revision Revision
	// windows and drains have an entry for each node that is draining.
	windows map[string]*window
	drains  map[string]*drain
	// added counts the new nodes by pool.
	added    map[string]int
	launches launches
	// movedOwners are those whose next pod may have the gate.
	movedOwners sets.Set[string]
	// chosen are the nodes that have been draining or next.
	chosen sets.Set[string]
	// lostCostRecords are the pods whose record of a deletion cost someone has tampered with.
	lostCostRecords sets.Set[types.UID]
	localVolumes    map[string]localVolume
	// claimedAt has the beginning of each node's latest claim.
	claimedAt map[string]Revision
	// lastMove is Ebb's latest move, until someone takes up room or closes a node.
	lastMove *corev1.Pod
	// roomLostAt is the last revision that did either.
	roomLostAt Revision
}

// transition is an object before and after a change. It is nil where it does not exist.
type transition[T any] struct {
	before, after *T
	// latest is after or, for a deletion, before.
	latest *T
	byEbb  bool
	at     time.Time
}

type (
	nodeChange = transition[corev1.Node]
	podChange  = transition[corev1.Pod]
)

func newTransition[T any](before, latest *T, change Change, byEbb bool) transition[T] {
	t := transition[T]{before: before, latest: latest, byEbb: byEbb, at: change.At}
	if !change.Deleted {
		t.after = latest
	}
	return t
}

func (j *judge) inspect(change Change) {
	byEbb := j.deeds.writes.Has(change.Revision)
	switch object := change.Object.(type) {
	case *corev1.Node:
		j.inspectNode(newTransition(j.nodes[object.Name], object, change, byEbb))
	case *corev1.Pod:
		j.inspectPod(newTransition(j.pods[object.UID], object, change, byEbb))
	case *corev1.PersistentVolume:
		j.followVolume(object, change.Deleted)
	case *corev1.ConfigMap:
		j.inspectState(object)
	}
}

func (j *judge) inspectNode(c nodeChange) {
	j.checkConcurrentDrains(c)
	j.checkForeignCordon(c)
	j.checkPoolKeepsANode(c)
	j.checkGrowth(c)
	j.launches.poolOf[c.latest.Name] = poolOf(c.latest)
	j.checkEmptyWhenDeleted(c)
	j.checkVolumes(c)
	j.followDrain(c)
	j.followClaim(c)
	j.followMoves(c)
	j.followChosen(c)
	j.countNode(c)
	if isOpen(c.before) && !isOpen(c.after) {
		j.loseRoom()
	}
}

func (j *judge) inspectPod(c podChange) {
	j.checkPodWrite(c)
	j.checkNomination(c)
	j.checkGate(c)
	j.checkDeletionCost(c)
	if isBound(c.after) && !isBound(c.before) {
		j.loseRoom()
	}
	if c.before != nil && !isReleased(c.before) && isReleased(c.latest) {
		j.verdict.Surges++
		j.noteMove(c.before)
	}
	if !isActive(c.before) || isActive(c.after) {
		return
	}
	switch {
	case isDisrupted(c.latest, corev1.PodReasonPreemptionByScheduler):
		j.checkPreemption(c.before)
	case !isDisrupted(c.latest, evictedByAPI):
		j.checkEndOfReleasedPod(c.before)
	// An eviction that is cut short can mark the pod and leave it running, for someone else to end later.
	case j.deeds.evicted(c.before) || j.deeds.attemptedUIDs.Has(c.before.UID) && stepOf(j.nodes[c.before.Spec.NodeName]) == draining:
		j.checkEviction(c.before)
		j.countEviction(c.before)
		j.noteMove(c.before)
	}
}

func (j *judge) report(rule Rule, format string, args ...any) {
	j.verdict.Violations = append(j.verdict.Violations, Violation{Rule: rule, Revision: j.revision, Message: fmt.Sprintf(format, args...)})
}

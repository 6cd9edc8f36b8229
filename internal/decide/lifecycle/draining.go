package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const (
	// bindingsInFlight is how long after a cordon the scheduler may still bind a pod that it chose before.
	bindingsInFlight = 500 * time.Millisecond
	// statusLag is how long the status of a PodDisruptionBudget, or of a quota, may trail its pods.
	statusLag = 10 * time.Second
)

// draining evicts the node's pods, until none has moved for too long.
func (c claimed) draining() (Decision, error) {
	// This comes first, so that nothing which goes wrong in a simulation can keep the node cordoned.
	deadline := c.deadline()
	if c.view.Now.After(deadline) {
		return due(Undo{Cause: "No pod moved for " + text.Duration(c.drainTimeout()) + ".", TimedOut: true}), nil
	}
	decision, err := c.nextInDrain()
	left := slices.DeleteFunc(c.podsToMove(), marks.IsReleased)
	decision.Awaits = append(decision.Awaits, Await{
		Message: fmt.Sprintf("%s left to evict; Ebb gives up at %s unless a pod moves", text.Count(len(left), "pod"), text.Time(deadline)),
		Fix:     c.keepIt(), Until: deadline,
	})
	return decision, err
}

// deadline gives a pod its grace period, and a replacement that is Ready the time that it needs to settle.
func (c claimed) deadline() time.Time {
	var grace, settling time.Duration
	for _, move := range c.Claim.Moves {
		grace = max(grace, move.Grace())
	}
	for _, pod := range c.view.ReplacementsOf(c.Claim) {
		if cluster.IsPodReady(pod) {
			settling = max(settling, c.view.Holds.SettleTime(pod))
		}
	}
	return c.Claim.Since.Add(c.drainTimeout() + grace + settling)
}

func (c claimed) nextInDrain() (Decision, error) {
	if c.view.Now.Sub(c.Claim.ClaimedAt) < bindingsInFlight {
		return awaiting("the scheduler may yet bind a pod that it chose before the cordon"), nil
	}
	if pod := c.newcomer(); pod != nil {
		return undo("Pod %s was put on it despite the cordon.", cluster.NameOf(pod)), nil
	}
	underWay := c.followMoves()
	if underWay.Due != nil {
		return underWay, nil
	}
	decision, err := c.nextPod(len(underWay.Awaits) > 0)
	decision.Awaits = append(underWay.Awaits, decision.Awaits...)
	return decision, err
}

// nextPod begins another move, or ends the drain.
func (c claimed) nextPod(hasMovesUnderWay bool) (Decision, error) {
	switch pods := c.podsToMove(); {
	case hasMovesUnderWay && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !marks.IsReleased(pod) }):
		return Decision{}, nil
	case len(pods) == 0:
		if shortages := c.view.Shortages(c.Claim, c.Claim.Disrupted); len(shortages) > 0 {
			return awaiting("%s", shortages[0]), nil
		}
		return due(Enter{ebbv1.Waiting}), nil
	}
	switch decision, held := c.heedHolds(); {
	case held && hasMovesUnderWay:
		return Decision{}, nil // Those moves may have the quota, or the disruption, that it lacks.
	case held:
		return decision, nil
	}
	if slices.Index(c.view.InFlight.Drains, c.Node) >= c.view.DrainSlots() {
		return awaiting("maxConcurrentDrains older drains have to go on first"), nil
	}
	if node := c.view.AutoscalerDrain(); node != "" {
		return awaiting("the autoscaler is draining node %s", node), nil
	}
	if c.view.IsRestarting() {
		return awaiting("pod %s is being restarted for its size", c.view.State.Restart.Pod()), nil
	}
	return c.pickMove()
}

// newcomer returns a pod that was created after the claim and runs here all
// the same. Evicting it would only bring the next.
func (c claimed) newcomer() *corev1.Pod {
	for _, pod := range c.podsToMove() {
		if pod.CreationTimestamp.After(c.Claim.ClaimedAt.Add(bindingsInFlight)) {
			return pod
		}
	}
	return nil
}

// heedHolds is for the holds that the drain itself may have caused, which get a moment to pass.
func (c claimed) heedHolds() (_ Decision, held bool) {
	waitFor := func(hold holds.Hold) Decision {
		return Decision{Awaits: []Await{{Message: strings.TrimSuffix(hold.Message, "."), Fix: hold.Fix}}}
	}
	if hold, found := c.unyieldingPDB(); found {
		if c.elapsed() > statusLag {
			return due(Undo{Cause: hold.Message}), true
		}
		return waitFor(hold), true
	}
	hold, found := c.lastingDowntime()
	if !found || len(c.remains().pods) > 0 {
		// A pod that is still ending may have the quota that the next replacement needs.
		return waitFor(hold), found
	}
	return waitFor(hold).atMost(statusLag, "downtime", Undo{Cause: hold.Message}), true
}

func (c claimed) unyieldingPDB() (holds.Hold, bool) {
	for _, pod := range c.podsToMove() {
		if hold, found := c.view.UnyieldingPDB(pod); found {
			return hold, true
		}
	}
	return holds.Hold{}, false
}

// lastingDowntime finds a pod that is held as its workload's last, and not because that is getting over a move.
func (c claimed) lastingDowntime() (holds.Hold, bool) {
	for _, pod := range c.podsToMove() {
		for _, hold := range c.view.Holds.Pod(pod) {
			if hold.Code == ebbv1.Downtime && c.view.Holds.Recovering(pod) == "" {
				return hold, true
			}
		}
	}
	return holds.Hold{}, false
}

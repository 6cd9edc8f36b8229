package lifecycle

import (
	"fmt"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// awaitingJobs begins the drain once no Job holds the node, and it is the node's turn.
func (c claimed) awaitingJobs() Decision {
	limit := c.view.Settings.NodeOptimization.MaxWaitForJobs.Duration
	deadline := c.Claim.Since.Add(limit)
	var running Decision
	for _, hold := range c.view.HoldsOn(c.Node) {
		if !hold.EndsWithJob() {
			continue
		}
		if c.view.Now.After(deadline) {
			return undo("Its Jobs did not end within %s. %s", text.Duration(limit), hold.Message)
		}
		running.Awaits = append(running.Awaits, Await{
			Message: fmt.Sprintf("%s has not ended; Ebb gives up at %s", hold.Object, text.Time(deadline)), Fix: c.keepIt(), Until: deadline,
		})
	}
	switch {
	case len(running.Awaits) > 0:
		return running
	case c.view.FreeDrainSlots() == 0:
		return awaiting("its Jobs have ended, and another drain has to end first")
	}
	return due(Enter{ebbv1.Draining})
}

package lifecycle

import (
	"fmt"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// awaitingJobs begins the drain once no Job holds the node, and a drain may start.
func (c claimed) awaitingJobs() (Decision, error) {
	limit := c.view.Settings.NodeOptimization.MaxWaitForJobs.Duration
	deadline, jobs := c.Claim.Since.Add(limit), c.view.JobsHolding(c.Node)
	if len(jobs) == 0 {
		return c.afterJobs(deadline.Add(c.drainTimeout())), nil
	}
	if c.view.Now.After(deadline) {
		return undo("Its Jobs did not end within %s. %s", text.Duration(limit), jobs[0].Message), nil
	}
	drains, err := c.drains()
	if err != nil {
		return Decision{}, err
	}
	if stuck := drains.Rest(c.Node).Stuck; len(stuck) > 0 {
		return c.squeezed(stuck), nil
	}
	var running Decision
	for _, hold := range jobs {
		running.Awaits = append(running.Awaits, Await{
			Message: fmt.Sprintf("%s has not ended; Ebb gives up at %s", hold.Object, text.Time(deadline)), Fix: c.keepIt(), Until: deadline,
		})
	}
	return running, nil
}

// afterJobs heeds what keeps any other drain from starting.
func (c claimed) afterJobs(deadline time.Time) Decision {
	var cause string
	switch trouble := AutoscalerTrouble(c.view); {
	case len(c.view.Unrecovered) > 0:
		cause = "an undone drain's workload has not recovered: " + c.view.Unrecovered[0].String()
	case trouble != "" && !c.Pool.IsEbbsToShrink():
		cause = trouble
	case c.view.FreeDrainSlots() == 0:
		cause = "another drain has to end first"
	default:
		return due(Enter{ebbv1.Draining})
	}
	if c.view.Now.After(deadline) {
		return undo("Its Jobs have ended, but %s.", cause)
	}
	return awaiting("its Jobs have ended, but %s", cause)
}

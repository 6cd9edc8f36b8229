package promises

import (
	"fmt"
	"strings"
	"time"
)

// DrainLimit is how long a node may be draining. It suits a drainTimeout of
// seconds, and leaves time for outages.
const DrainLimit = 2 * time.Minute

// drain is one node's time in the Draining step.
type drain struct {
	began     time.Time
	evictions int
}

func beginsDrain(c nodeChange) bool {
	return stepOf(c.before) != draining && stepOf(c.after) == draining
}

func (j *judge) checkConcurrentDrains(c nodeChange) {
	if !beginsDrain(c) {
		return
	}
	var others []string
	for _, other := range j.nodes {
		if stepOf(other) == draining {
			others = append(others, fmt.Sprint(other.Name, " with the taints ", taintKeys(other)))
		}
	}
	if len(others) >= j.maxDrains {
		j.report(ConcurrentDrains, "node %s began to drain beside %s", c.after.Name, strings.Join(others, ", and "))
	}
	j.verdict.MostDrains = max(j.verdict.MostDrains, len(others)+1)
}

func (j *judge) followDrain(c nodeChange) {
	name := c.latest.Name
	switch open := j.drains[name]; {
	case beginsDrain(c):
		j.drains[name] = &drain{began: c.at}
		j.verdict.DrainsBegun++
	case open != nil && stepOf(c.after) != draining:
		j.checkDuration(name, c.at)
		j.countEndOfDrain(open, c)
		delete(j.drains, name)
	}
}

func (j *judge) checkOpenDrains(now time.Time) {
	for node := range j.drains {
		j.checkDuration(node, now)
	}
}

func (j *judge) checkDuration(node string, now time.Time) {
	took := now.Sub(j.drains[node].began)
	j.verdict.LongestDrain = max(j.verdict.LongestDrain, took)
	if took > DrainLimit {
		j.report(DrainsEnd, "node %s was draining for more than %s", node, DrainLimit)
	}
}

package storm

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ebb-autoscaler/ebb/e2e/promises"
)

// Report is what a run did and found.
type Report struct {
	promises.Stats
	Violations []promises.Violation
	// Duration is how long the faults went on.
	Duration time.Duration

	Kills int
	// LeaderKills hit the holder of the Lease: with a node draining, or else
	// with one at a later step of its way out, or else idle.
	LeaderKills, KillsInDrain, KillsInLaterStep int
	// Faults counts, by name, those that had something to hit.
	Faults map[string]int
	// LaunchFaults does so for the faults of launches.
	LaunchFaults map[string]int
	// SpoiltReleases and SpoiltCosts count the records on pods that were damaged or removed.
	SpoiltReleases, SpoiltCosts int

	// Start and End describe the Ebb that is never killed, while it leads.
	Start, End Footprint

	options                        Options
	leaderSamples, survivorSamples int
}

func newReport(options Options) *Report {
	return &Report{options: options, Faults: map[string]int{}, LaunchFaults: map[string]int{}}
}

// Err says why the run failed, or is nil.
func (r *Report) Err() error {
	switch {
	case len(r.Violations) > 0:
		return errors.New("a promise was broken")
	case r.DrainsCompleted < r.options.Drains || r.Kills < r.options.Kills:
		return fmt.Errorf("%s was not enough for %d drains and %d kills", r.options.Timeout, r.options.Drains, r.options.Kills)
	}
	return nil
}

func (r *Report) String() string {
	var lines []string
	line := func(heading, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("%-12s%s\n", heading, fmt.Sprintf(format, args...)))
	}
	line("Run", "seed %d, scale %d, %s autoscaler, %s of faults", r.options.Seed, r.options.Scale, r.options.Binaries.AutoscalerKind, r.Duration.Round(time.Second))
	line("Drains", "%d begun: %d completed, %d undone, %d ended by the node's deletion", r.DrainsBegun, r.DrainsCompleted, r.DrainsUndone, r.DrainsOvertaken)
	line("", "%d of the completed evicted a pod; the longest drain took %s; at most %d ran at once", r.DrainsThatEvicted, r.LongestDrain.Round(time.Second), r.MostDrains)
	line("Evictions", "%d by Ebb; %d replacements started first, %d steered", r.Evictions, r.Surges, r.Gated)
	line("Nodes", "%d added, %d removed (%d after a hand-over), %d given back once emptied", r.NodesAdded, r.NodesRemoved, r.RemovedAfterHandOver, r.GivenBack)
	line("Launches", "%d machines for %d replacements, of which %d withdrew some", r.Launches, r.Replacements, r.Withdrawals)
	line("Kills", "%d, %d of the leader: %d during a drain, %d at a later step", r.Kills, r.LeaderKills, r.KillsInDrain, r.KillsInLaterStep)
	heading := "Faults"
	for _, f := range allFaults {
		line(heading, "%d %s", r.Faults[f.name], f.name)
		heading = ""
	}
	line("", "%d releases and %d records of a deletion cost damaged or removed", r.SpoiltReleases, r.SpoiltCosts)
	for _, f := range launchFaults {
		line("", "%d %s", r.LaunchFaults[f.name], f.name)
	}
	line("Probes", "%d rounds of the autoscaler's read calls", r.Probes)
	line("Survivor", "held the Lease %d%% of the time", 100*r.survivorSamples/max(r.leaderSamples, 1))
	line("", "at the start: %s", r.Start)
	line("", "at the end:   %s", r.End)
	line("Violations", "%d", len(r.Violations))
	for _, violation := range r.Violations {
		line("", "%s", violation)
	}
	return strings.Join(lines, "")
}

func (f Footprint) String() string {
	const mebibyte = 1 << 20
	return fmt.Sprintf("%.0f goroutines, %.1f MiB of heap in use, %.1f MiB resident", f.Goroutines, f.HeapBytes/mebibyte, f.ResidentBytes/mebibyte)
}

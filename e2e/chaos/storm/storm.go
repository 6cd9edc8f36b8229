// Package storm runs two Ebbs and an autoscaler on a real control plane, keeps
// them busy, injects faults, and has package promises judge the result.
package storm

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ebb-autoscaler/ebb/e2e/promises"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const (
	verdictInterval  = 3 * time.Second
	progressInterval = 30 * time.Second
)

// Options describe one run.
type Options struct {
	Binaries rig.Binaries
	// Dir is an empty folder for the data and the logs.
	Dir string
	// Seed fixes what is done and in which order. It cannot fix how the programs interleave.
	Seed uint64
	// The faults go on until this many Drains are complete and this many Kills
	// are made, or for Timeout.
	Drains, Kills int
	Timeout       time.Duration
	// ConcurrentDrains is Ebb's maxConcurrentDrains, if above one.
	ConcurrentDrains int
	// Scale multiplies the nodes and the workloads of the waves, if above one.
	Scale int
	// Progress is called from one goroutine at a time.
	Progress func(format string, args ...any)
}

// storm is one run. Each of its actors writes its own fields of the report.
type storm struct {
	Options
	*stage

	report *Report
	// drains counts those that are complete.
	kills, drains atomic.Int64
}

// actor is something that happens again and again, with dice of its own. When
// its context ends, it leaves no fault in force.
type actor func(context.Context, *rand.Rand) error

func (act actor) repeat(ctx context.Context, dice *rand.Rand) error {
	for ctx.Err() == nil {
		if err := act(ctx, dice); err != nil && !errors.Is(err, context.Cause(ctx)) {
			return err
		}
	}
	return nil
}

// Run returns an error if it could not finish. Broken promises are in the report.
func Run(ctx context.Context, options Options) (report *Report, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options.Scale = max(1, options.Scale)
	s := &storm{Options: options, stage: &stage{}, report: newReport(options)}
	defer func() { err = errors.Join(err, s.close()) }()
	s.Progress("Starting the control plane, two Ebbs and the %s autoscaler", s.Binaries.AutoscalerKind)
	if err := s.set(ctx, s.Options); err != nil {
		return nil, err
	}
	if s.report.Start, err = s.survivor.footprint(ctx); err != nil {
		return nil, err
	}
	if err := s.rage(ctx); err != nil {
		return nil, err
	}
	s.Progress("The faults are over. Waiting for Ebb to finish its work")
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	return s.report, errors.Join(s.rig.Crashes(), s.rig.CheckRights(ctx))
}

// rage runs the actors until the run has gone far enough.
func (s *storm) rage(ctx context.Context) error {
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	raging, calm := context.WithTimeout(ctx, s.Timeout)
	defer calm()
	actors := []actor{
		s.waves(tide{general, worker, copiesOf(web, s.Scale), budgetedSingle}), s.waves(tide{batch, crunch, copiesOf(queue, s.Scale), single}),
		s.replacements(), s.faults(), s.killLeader, s.sampleLeader, s.spoilPodRecords,
	}
	seeds := rand.New(rand.NewPCG(s.Seed, 0))
	for _, act := range actors {
		dice := rand.New(rand.NewPCG(s.Seed, seeds.Uint64()))
		group.Go(func() error { return act.repeat(raging, dice) })
	}
	group.Go(func() error {
		defer calm()
		return s.follow(ctx, raging, began)
	})
	err := group.Wait()
	s.report.Duration, s.report.Kills = time.Since(began), int(s.kills.Load())
	return err
}

// follow returns when the counts are reached or raging ends.
func (s *storm) follow(ctx, raging context.Context, began time.Time) error {
	told, violationsTold := began, 0
	for pause(raging, verdictInterval); raging.Err() == nil; pause(raging, verdictInterval) {
		verdict, err := s.watcher.Progress(ctx)
		if err := errors.Join(err, s.rig.Crashes()); err != nil {
			return err
		}
		for ; violationsTold < len(verdict.Violations); violationsTold++ {
			s.Progress("Violation: %s", verdict.Violations[violationsTold])
		}
		s.drains.Store(int64(verdict.DrainsCompleted))
		kills := int(s.kills.Load())
		if verdict.DrainsCompleted >= s.Drains && kills >= s.Kills {
			return nil
		}
		if time.Since(told) >= progressInterval {
			told = time.Now()
			s.Progress("%6s  drains %d/%d (%d undone), kills %d/%d, evictions %d, nodes +%d -%d, violations %d", told.Sub(began).Round(time.Second),
				verdict.DrainsCompleted, s.Drains, verdict.DrainsUndone, kills, s.Kills, verdict.Evictions, verdict.NodesAdded, verdict.NodesRemoved, len(verdict.Violations))
		}
	}
	return nil
}

// settle lets the survivor, alone and unprompted, finish or undo what is left.
func (s *storm) settle(ctx context.Context) error {
	if err := errors.Join(s.victim.stopProbing(), s.victim.Stop(), s.waitForSurvivorToLead(ctx)); err != nil {
		return err
	}
	var verdict promises.Verdict
	_, err := await(ctx, settleLimit, func(ctx context.Context) (clean bool, err error) {
		verdict, err = s.watcher.Verdict(ctx)
		return len(verdict.Leftovers) == 0, err
	})
	if err != nil {
		return err
	}
	s.report.Stats, s.report.Violations = verdict.Stats, slices.Concat(verdict.Violations, verdict.Leftovers)
	s.report.End, err = s.survivor.footprint(ctx)
	return err
}

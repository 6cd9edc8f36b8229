package control

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/control/usage"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// killTick is the longest that an OOM kill goes unnoticed.
	killTick = 10 * time.Second
	// flushTimeout bounds the last save, which a stopping process waits for.
	flushTimeout = 3 * time.Second
)

// advisor is the loop that turns usage into sizes, for one term of leadership.
type advisor struct {
	*Controller
	collector *usage.Collector
	// reported is the problem that was last logged, with whether sizing was on.
	reported usageProblem
	// hasNews is true if what was last published does not rest on the latest usage.
	hasNews   bool
	sampledAt time.Time
}

type usageProblem struct {
	cause     string
	automatic bool
}

// advise gathers usage until ctx ends, and calls publish whenever the sizes may
// have changed. With sizing off it publishes nil, and gathers all the same, so that
// there is a history by the time someone asks.
func (c *Controller) advise(ctx context.Context, publish func(*sizing.Report)) {
	client := c.config.Client
	a := &advisor{Controller: c, collector: &usage.Collector{
		Store: &usage.Store{ConfigMaps: client.CoreV1().ConfigMaps(c.config.Namespace)},
		ReadMetrics: func(ctx context.Context) ([]cluster.PodUsage, error) {
			pods, err := usage.ReadMetricsAPI(ctx, client)
			if err == nil {
				c.readings.setPods(pods)
			}
			return pods, err
		},
		ReadSystemOOMs: func(ctx context.Context) ([]corev1.Event, error) { return usage.ReadSystemOOMs(ctx, client) },
	}}
	for ctx.Err() == nil {
		started := time.Now()
		inForce := c.settings.get()
		if errors.Is(inForce.problem, errNotReadYet) {
			sleep(ctx, settingsPoll, nil)
			continue
		}
		a.pass(ctx, inForce.Settings, publish)
		sleep(ctx, tickWithin(inForce.Sizing.SampleInterval.Duration)-time.Since(started), nil)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if err := a.collector.Flush(ctx); err != nil {
		c.config.Logger.Info("Cannot store the latest usage", "cause", err.Error())
	}
}

// tickWithin divides the sample interval evenly, so that samples stay that far apart.
func tickWithin(interval time.Duration) time.Duration {
	return interval / ((interval + killTick - 1) / killTick)
}

func (a *advisor) pass(ctx context.Context, s *settings.Settings, publish func(*sizing.Report)) {
	stepCtx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	snapshot, now := a.watcher.Snapshot(), time.Now().UTC()
	// With sizing off, an OOM kill can wait for the next sample, which spares a look at every pod.
	isDue := s.Sizing.AutomaticallyOptimize || now.Sub(a.sampledAt) > s.Sizing.SampleInterval.Duration-tickWithin(s.Sizing.SampleInterval.Duration)/2
	if isDue && a.collector.Step(stepCtx, snapshot, &s.Sizing, now) && ctx.Err() == nil {
		a.hasNews, a.sampledAt = true, now
		a.report(s.Sizing.AutomaticallyOptimize)
	}
	switch {
	case !s.Sizing.AutomaticallyOptimize:
		a.hasNews = true
		publish(nil)
	case a.hasNews && ctx.Err() == nil:
		a.hasNews = false
		publish(sizing.Recommend(sizing.Input{Cluster: snapshot, Settings: s, Usage: a.collector.Usage(now), Now: now}))
	}
}

// report says once why there is no usage. That is a failure only if sizing is switched on.
func (a *advisor) report(automatic bool) {
	problem := usageProblem{automatic: automatic}
	if err := a.collector.Problem(); err != nil {
		problem.cause = err.Error()
	}
	switch {
	case problem == a.reported || problem.cause == "":
	case automatic:
		a.journal.Record(ebbv1.Event{Kind: ebbv1.EventFailed, Message: "Usage for sizing: " + problem.cause})
	default:
		a.config.Logger.Info("Cannot gather usage for sizing", "cause", problem.cause)
	}
	a.reported = problem
}

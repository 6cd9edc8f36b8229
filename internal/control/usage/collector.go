package usage

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// The sources of usage.
const (
	FromMetricsAPI = "the metrics API"
	FromPrometheus = "Prometheus"
	FromStore      = "the stored history"
)

const (
	// saveInterval is the most history that a kill of Ebb loses.
	saveInterval = time.Hour
	// storeRetry is the pause after the store has failed.
	storeRetry = 5 * time.Minute
	// readTimeout keeps a long first read of Prometheus from delaying the answer to an OOM kill.
	readTimeout = time.Minute
	// prometheusEvery is the number of sample intervals between two reads of Prometheus, which misses nothing meanwhile.
	prometheusEvery = 5
)

var errNoReadings = errors.New("the metrics API has no recent reading of any pod")

// Collector keeps a live cluster's history up to date and stored. It is for one goroutine.
type Collector struct {
	Store       *Store
	ReadMetrics func(context.Context) ([]cluster.PodUsage, error)
	// ReadSystemOOMs is called only when there is a new OOM kill to judge.
	ReadSystemOOMs func(context.Context) ([]corev1.Event, error)

	history *History
	// loaded is false until the stored history has been read. Saving before that would overwrite it.
	loaded, unsaved bool
	// killed are the containers whose OOM kills are not stored yet.
	killed []sizing.Key

	nextRead, nextSave, nextStore time.Time
	source                        source
	prometheus                    *Prometheus
	readErr, storeErr             error
}

// source is the settings that decide what is read.
type source struct {
	prometheus settings.Prometheus
	startup    time.Duration
}

// Step does what is due, and reports whether the usage may have changed.
func (c *Collector) Step(ctx context.Context, snapshot *cluster.Cluster, s *settings.Sizing, now time.Time) bool {
	c.load(ctx, now)
	killed := c.history.NotePods(snapshot, c.systemOOMs(ctx), now)
	c.killed = append(c.killed, killed...)
	if latest := (source{s.Prometheus, s.StartupPeriod.Duration}); latest != c.source {
		c.source, c.prometheus, c.nextRead = latest, nil, time.Time{}
	}
	// A tick that comes a moment early must not put the reading off until the next.
	due := !now.Add(s.SampleInterval.Duration / 20).Before(c.nextRead)
	if due {
		c.readErr = c.read(ctx, snapshot, s, now)
	}
	c.saveIfDue(ctx, now)
	return due || len(killed) > 0
}

// systemOOMs asks at most once. Without an answer a kill is judged by the node's conditions alone, since a raise cannot wait.
func (c *Collector) systemOOMs(ctx context.Context) func() []corev1.Event {
	return sync.OnceValue(func() []corev1.Event {
		events, err := c.ReadSystemOOMs(ctx)
		if err != nil {
			logr.FromContextOrDiscard(ctx).Info("Cannot tell whether a node ran out of memory", "cause", err.Error())
		}
		return events
	})
}

// Usage returns the history as of the last Step.
func (c *Collector) Usage(now time.Time) sizing.Usage {
	usage := sizing.Usage{Source: FromMetricsAPI, Containers: c.history.Observed(now)}
	if c.source.prometheus.URL != "" {
		usage.Source = FromPrometheus
	}
	switch {
	case c.readErr != nil:
		usage.Problem = c.readErr.Error()
	case !c.loaded:
		usage.Problem = "the stored history has not been read"
	}
	return usage
}

// Problem returns what is wrong with reading or storing, or nil.
// A metrics API that has just started is empty for a while, which is no fault.
func (c *Collector) Problem() error {
	if errors.Is(c.readErr, errNoReadings) {
		return c.storeErr
	}
	return errors.Join(c.readErr, c.storeErr)
}

// Flush stores what has not been stored.
func (c *Collector) Flush(ctx context.Context) error {
	if !c.loaded || !c.unsaved && len(c.killed) == 0 {
		return nil
	}
	if err := c.Store.Save(ctx, c.history); err != nil {
		return err
	}
	c.unsaved, c.killed = false, nil
	return nil
}

func (c *Collector) load(ctx context.Context, now time.Time) {
	if c.loaded || now.Before(c.nextStore) {
		return
	}
	history, warnings, err := c.Store.Load(ctx)
	if c.storeErr = err; err != nil {
		c.history, c.killed, c.nextStore = cmp.Or(c.history, NewHistory()), nil, now.Add(storeRetry)
		return
	}
	for _, warning := range warnings {
		logr.FromContextOrDiscard(ctx).Error(errors.New(warning), "Some usage is lost")
	}
	c.history, c.loaded, c.nextRead = history, true, time.Time{}
}

func (c *Collector) read(ctx context.Context, snapshot *cluster.Cluster, s *settings.Sizing, now time.Time) (err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	c.nextRead = now.Add(s.SampleInterval.Duration)
	if s.Prometheus.URL == "" {
		pods, err := c.ReadMetrics(ctx)
		if err != nil {
			return err
		}
		if !c.history.Sample(snapshot, s, pods, now) {
			return errNoReadings
		}
		c.unsaved = true
		return nil
	}
	if c.prometheus == nil {
		if c.prometheus, err = NewPrometheus(s.Prometheus, s.StartupPeriod.Duration); err != nil {
			return err
		}
	}
	if err := c.prometheus.Read(ctx, snapshot, c.history, now); err != nil {
		return err
	}
	c.unsaved, c.nextRead = true, now.Add(prometheusEvery*s.SampleInterval.Duration)
	return nil
}

// saveIfDue stores an OOM kill at once. A leader that met it afresh in a pod's
// status would take the raised limit for the one that was too low.
func (c *Collector) saveIfDue(ctx context.Context, now time.Time) {
	switch {
	case !c.loaded || now.Before(c.nextStore):
		return
	case c.unsaved && !now.Before(c.nextSave):
		if c.storeErr = c.Flush(ctx); c.storeErr == nil {
			c.nextSave = now.Add(saveInterval)
		}
	case len(c.killed) > 0:
		if c.storeErr = c.Store.SaveOnly(ctx, c.history, c.killed); c.storeErr == nil {
			c.killed = nil
		}
	default:
		return
	}
	if c.storeErr != nil {
		c.nextStore = now.Add(storeRetry)
	}
}

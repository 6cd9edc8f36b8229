package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// queryBudget bounds one query: the namespace's containers times the time asked for.
	queryBudget = 500 * 24 * time.Hour
	// maxSlowQueries in a row, each half of the last, tell of a server that hangs.
	maxSlowQueries = 6
	// scrapeGrace is how long after its start-up a container may be missing from Prometheus.
	scrapeGrace = 15 * time.Minute
	// maxBytes is more than any machine has. A larger sample is a fault.
	maxBytes = 1 << 50
)

// Prometheus reads cAdvisor's series. It asks only for what it has not read yet.
type Prometheus struct {
	client      promv1.API
	url         string
	queries     queries
	origins     *origins
	cpu, memory *feed
}

// feed is what has been read of one resource.
type feed struct {
	step, window time.Duration
	// scale turns a sample into millicores or bytes.
	scale float64
	add   func(s *series, at time.Time, amount int64)

	series map[sizing.Key]*series
	// readTo is the last step that has been read, by namespace.
	readTo map[string]time.Time
	// pieces has the most steps to ask for at once, for each namespace that has had a slow query and is not read to its end.
	pieces map[string]int
	// latest is each instance's last sample.
	latest map[instance]sample
}

type sample struct {
	at     time.Time
	amount int64
}

func newFeed(step, window time.Duration, scale float64, add func(*series, time.Time, int64)) *feed {
	return &feed{
		step: step, window: window, scale: scale, add: add,
		series: map[sizing.Key]*series{}, readTo: map[string]time.Time{}, pieces: map[string]int{}, latest: map[instance]sample{},
	}
}

// NewPrometheus does not contact the server.
func NewPrometheus(config settings.Prometheus, startup time.Duration) (*Prometheus, error) {
	if err := config.Check(); err != nil {
		return nil, fmt.Errorf("setting up Prometheus: %w", err)
	}
	labels, labelsErr := config.ClusterLabels.Parse()
	client, clientErr := newClient(config)
	if err := errors.Join(labelsErr, clientErr); err != nil {
		return nil, fmt.Errorf("setting up Prometheus: %w", err)
	}
	return &Prometheus{
		client: client, url: config.URL, queries: queries{labels, startup}, origins: newOrigins(len(labels) > 0),
		cpu: newFeed(cpuStep, sizing.CPUWindow, 1000, func(s *series, at time.Time, millicores int64) {
			s.addCPU(at, cpuStep, millicores)
		}),
		memory: newFeed(memoryStep, sizing.MemoryWindow, 1, func(s *series, at time.Time, bytes int64) {
			if bytes > 0 {
				s.addPeak(at, bytes)
				s.cover(at, memoryStep)
			}
		}),
	}, nil
}

// Read replaces the samples of each container in the history, as far back as
// Prometheus has some. After an error the history is as it was, and the next
// call goes on where this one stopped.
func (p *Prometheus) Read(ctx context.Context, c *cluster.Cluster, into *History, now time.Time) error {
	namespaces := ownersByNamespace(c)
	// Those furthest behind go first, so that a read that runs out of time starves none.
	byNeed := func(a, b string) int {
		return cmp.Or(p.memory.readTo[a].Compare(p.memory.readTo[b]), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(namespaces), byNeed) {
		// Steps of CPU lie on a fixed grid. Those of memory end now, so that the latest peak counts.
		err := p.readFeed(ctx, p.cpu, p.queries.cpu(name), namespaces[name], now.Truncate(cpuStep))
		if err == nil {
			err = p.readFeed(ctx, p.memory, p.queries.memory(name), namespaces[name], now.Truncate(time.Second))
		}
		if err != nil {
			return fmt.Errorf("reading namespace %s from Prometheus at %s: %w", name, p.url, err)
		}
	}
	for key, r := range into.records {
		r.CPU, r.Memory = r.CPU.continuedBy(p.cpu.series[key]), r.Memory.continuedBy(p.memory.series[key])
		r.CPU.Partial, r.Memory.Partial = false, false
	}
	p.cpu.forget(into, now)
	p.memory.forget(into, now)
	p.origins.forget(into, now)
	for replica := range replicasIn(c) {
		if r := into.records[replica.key]; r != nil && replica.owesSample(p.queries.startup+scrapeGrace, now) {
			r.CPU.Partial = r.CPU.Partial || p.cpu.latest[replica.instance].at.IsZero()
			r.Memory.Partial = r.Memory.Partial || p.memory.latest[replica.instance].at.IsZero()
		}
	}
	into.notePressure(c, p.readings(now), now)
	return nil
}

// readings returns what the instances that still have samples were last seen to use.
func (p *Prometheus) readings(now time.Time) map[instance]reading {
	readings := make(map[instance]reading, len(p.memory.latest))
	for of := range p.memory.latest {
		readings[of] = reading{millicores: p.cpu.current(of, now), bytes: p.memory.current(of, now)}
	}
	return readings
}

// current returns an instance's sample at the last step, or zero.
func (f *feed) current(of instance, now time.Time) int64 {
	if last := f.latest[of]; now.Sub(last.at) <= 2*f.step {
		return last.amount
	}
	return 0
}

// readFeed reads one namespace up to end, in pieces that shrink until Prometheus takes them.
func (p *Prometheus) readFeed(ctx context.Context, f *feed, query string, owners *owners, end time.Time) error {
	unread := min(f.window, end.Sub(f.readTo[owners.namespace]))
	left := int((unread + f.step - 1) / f.step)
	piece := cmp.Or(f.pieces[owners.namespace], max(1, int(queryBudget/f.step)/max(1, owners.containers)))
	slowQueries := 0
	for left > 0 {
		piece = min(piece, left)
		steps := promv1.Range{Start: end.Add(-time.Duration(left-1) * f.step), End: end.Add(-time.Duration(left-piece) * f.step), Step: f.step}
		matrix, err := queryRange(ctx, p.client, query, steps)
		if errors.Is(err, errSlowQuery) {
			// The read may run out of time before the next try does.
			f.pieces[owners.namespace] = max(1, piece/2)
			slowQueries++
		}
		if isTooLarge(err) && piece > 1 && slowQueries < maxSlowQueries {
			piece /= 2
			continue
		}
		if err == nil {
			err = p.origins.check(matrix, owners)
		}
		if err != nil {
			return err
		}
		f.take(matrix, owners, steps)
		f.readTo[owners.namespace], left, slowQueries = steps.End, left-piece, 0
	}
	delete(f.pieces, owners.namespace)
	return nil
}

// take adds the busiest replica's sample at each step.
func (f *feed) take(matrix model.Matrix, owners *owners, steps promv1.Range) {
	const none = -1
	count := int(steps.End.Sub(steps.Start)/f.step) + 1
	merged := map[sizing.Key][]int64{}
	for _, stream := range matrix {
		from, key, known := owners.ofSeries(stream.Metric)
		if !known {
			continue
		}
		if merged[key] == nil {
			merged[key] = slices.Repeat([]int64{none}, count)
		}
		for _, point := range stream.Values {
			// A cache in front of Prometheus may move the steps a little.
			i := min(max(0, int(point.Timestamp.Time().Sub(steps.Start)/f.step)), count-1)
			if amount := math.Round(float64(point.Value) * f.scale); 0 <= amount && amount <= maxBytes {
				merged[key][i] = max(merged[key][i], int64(amount))
				// A container has a series for each of its restarts, in any order.
				if at := point.Timestamp.Time(); at.After(f.latest[from].at) {
					f.latest[from] = sample{at, int64(amount)}
				}
			}
		}
	}
	for key, amounts := range merged {
		f.series[key] = cmp.Or(f.series[key], &series{})
		for i, amount := range amounts {
			if amount != none {
				f.add(f.series[key], steps.Start.Add(time.Duration(i)*f.step), amount)
			}
		}
	}
}

func (f *feed) forget(kept *History, now time.Time) {
	maps.DeleteFunc(f.series, func(key sizing.Key, _ *series) bool { return kept.records[key] == nil })
	maps.DeleteFunc(f.latest, func(_ instance, last sample) bool { return now.Sub(last.at) > sizing.StaleAfter })
	maps.DeleteFunc(f.readTo, func(_ string, at time.Time) bool { return now.Sub(at) > f.window })
}

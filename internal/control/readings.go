package control

import (
	"context"
	"sync"
	"time"

	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// nodeUsagePoll is the longest time between readings of the nodes. Metrics-server takes one every 15 s.
	nodeUsagePoll = 15 * time.Second
	// readingLife is how long the last answer of the metrics API stands in for the next.
	readingLife = 5 * time.Minute
)

// readings carry what the metrics API last said to the loop that plans.
type readings struct {
	mu              sync.Mutex
	latest          cluster.Usage
	nodesAt, podsAt time.Time
}

func (r *readings) usage(now time.Time) cluster.Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.nodesAt) > readingLife {
		r.latest.Nodes = nil
	}
	if now.Sub(r.podsAt) > readingLife {
		r.latest.Pods = nil
	}
	return r.latest
}

func (r *readings) setNodes(nodes []*metricsv1beta1.NodeMetrics) {
	indexed := cluster.NodeReadings(nodes)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest.Nodes, r.nodesAt = indexed, time.Now()
}

func (r *readings) setPods(pods []cluster.PodUsage) {
	indexed := cluster.PodReadings(pods)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest.Pods, r.podsAt = indexed, time.Now()
}

// followNodeUsage reads the nodes until ctx ends. The pods are read for sizing anyway.
func (l *loop) followNodeUsage(ctx context.Context) {
	for ctx.Err() == nil {
		if nodes, err := cluster.FetchNodeMetrics(ctx, l.config.Client); err != nil {
			l.config.Logger.V(1).Info("Cannot read what the nodes use", "cause", err.Error())
		} else {
			l.readings.setNodes(nodes)
		}
		l.usageAskedAt.CompareAndSwap(nil, new(time.Now()))
		sleep(ctx, nodeUsagePoll, nil)
	}
}

// lacksUsage is true of a view that was taken before the first answer, or failure, of the metrics API.
func (l *loop) lacksUsage(view *decide.View) bool {
	asked := l.usageAskedAt.Load()
	return asked == nil || view.Now.Before(*asked)
}

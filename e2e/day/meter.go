package main

import (
	"context"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const samplePause = 500 * time.Millisecond

// figures are in the day's own time.
type figures struct {
	Autoscaler rig.AutoscalerKind `json:"autoscaler"`
	NodeHours  float64            `json:"nodeHours"`
	Bound      float64            `json:"bound"`
	// Evictions are Ebb's and the autoscaler's.
	Evictions               int     `json:"evictions"`
	PodMinutesUnschedulable float64 `json:"podMinutesUnschedulable"`
	NodesAdded              int     `json:"nodesAdded"`
	Drains                  int     `json:"drains"`
	DrainsUndone            int     `json:"drainsUndone"`
}

// meter adds up, at the API server, what a bill and a pager would.
type meter struct {
	rig              *rig.Rig
	history          *rig.History
	earlierEvictions int

	// at and nodes are of the last sample.
	at    time.Time
	nodes int

	nodeTime, unschedulableTime time.Duration
}

func startMeter(ctx context.Context, r *rig.Rig) (*meter, error) {
	requests, err := r.Audit()
	if err != nil {
		return nil, err
	}
	history, err := r.Watch(ctx)
	return &meter{rig: r, history: history, earlierEvictions: len(requests.Evictions()), at: time.Now()}, err
}

func (m *meter) runUntil(ctx context.Context, end time.Time) error {
	for time.Now().Before(end) {
		time.Sleep(samplePause)
		if err := m.sample(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) sample(ctx context.Context) error {
	nodes, err := m.rig.Nodes(ctx)
	if err != nil {
		return err
	}
	unbound, err := m.rig.Client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
	if err != nil {
		return err
	}
	passed := speed * time.Since(m.at)
	m.at, m.nodes = time.Now(), len(nodes)
	m.nodeTime += passed * time.Duration(len(nodes))
	for i := range unbound.Items {
		if pod := &unbound.Items[i]; cluster.IsUnschedulable(pod) && !cluster.IsDaemon(pod) {
			m.unschedulableTime += passed
		}
	}
	return nil
}

func (m *meter) figures(autoscaler rig.AutoscalerKind, bound float64) (*figures, error) {
	requests, err := m.rig.Audit()
	if err != nil {
		return nil, err
	}
	count := func(kind rig.EventKind) int { return len(m.history.Subjects(kind)) }
	return &figures{
		Autoscaler: autoscaler, NodeHours: math.Round(m.nodeTime.Hours()), Bound: bound,
		Evictions: len(requests.Evictions()) - m.earlierEvictions, PodMinutesUnschedulable: math.Round(m.unschedulableTime.Minutes()),
		NodesAdded: count(rig.NodeAdded), Drains: count(rig.NodeDraining), DrainsUndone: count(rig.NodeGivenBack),
	}, nil
}

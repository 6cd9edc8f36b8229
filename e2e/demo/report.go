package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// report holds the figures of one run. All but Planned come from the API
// server, and none from Ebb's records.
type report struct {
	NodesBefore int `json:"nodesBefore"`
	NodesAfter  int `json:"nodesAfter"`
	// HourlyPriceBefore and HourlyPriceAfter are at list prices.
	HourlyPriceBefore float64 `json:"hourlyPriceBefore"`
	HourlyPriceAfter  float64 `json:"hourlyPriceAfter"`
	// Planned is how many nodes `ebb plan` would remove at the start.
	Planned int `json:"planned"`
	// Evictions counts the successful ones in the audit log, whoever made them.
	Evictions int `json:"evictions"`
	// Unschedulable counts every pod that a watch ever showed so.
	Unschedulable int                `json:"unschedulable"`
	Added         int                `json:"added"`
	Autoscaler    rig.AutoscalerKind `json:"autoscaler"`
	Rollouts      *rolloutReport     `json:"rollouts,omitempty"`
	// Sizing is the built-in cluster's second act.
	Sizing *sizingReport `json:"sizing,omitempty"`

	before, after inventory
}

// inventory is the size and the load of a cluster at one moment.
type inventory struct {
	nodes       int
	inPool      map[string]int
	pods        int
	cpu         int64
	cpuRoom     int64
	memory      int64
	memoryRoom  int64
	hourlyPrice float64
}

func takeInventory(ctx context.Context, r *rig.Rig) (inventory, error) {
	nodes, err := r.Nodes(ctx)
	if err != nil {
		return inventory{}, err
	}
	pods, err := r.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return inventory{}, err
	}
	c := inventory{nodes: len(nodes), inPool: map[string]int{}}
	present := map[string]bool{}
	for i := range nodes {
		present[nodes[i].Name] = true
		c.inPool[cmp.Or(cluster.LabelledPool(&nodes[i]), "no pool")]++
		c.hourlyPrice += prices.New(settings.Default()).Of("", &nodes[i]).Hourly
		c.cpuRoom += nodes[i].Status.Allocatable.Cpu().MilliValue()
		c.memoryRoom += nodes[i].Status.Allocatable.Memory().Value()
	}
	for i := range pods.Items {
		// A deleted node's DaemonSet pods linger for a minute.
		if pod := &pods.Items[i]; present[pod.Spec.NodeName] && cluster.IsActive(pod) {
			c.add(pod)
		}
	}
	return c, nil
}

func (c *inventory) add(pod *corev1.Pod) {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	c.cpu += requests.Cpu().MilliValue()
	c.memory += requests.Memory().Value()
	if cluster.MustMove(pod) && cluster.IsPodReady(pod) {
		c.pods++
	}
}

func inCents(price float64) float64 { return math.Round(price*100) / 100 }

func percent(part, whole int64) string { return fmt.Sprintf("%d%%", 100*part/max(1, whole)) }

func (r *report) finish(ctx context.Context, control *rig.Rig, history *rig.History) (err error) {
	if r.after, err = takeInventory(ctx, control); err != nil {
		return err
	}
	requests, err := control.Audit()
	if err != nil {
		return err
	}
	r.NodesBefore, r.NodesAfter = r.before.nodes, r.after.nodes
	r.HourlyPriceBefore, r.HourlyPriceAfter = inCents(r.before.hourlyPrice), inCents(r.after.hourlyPrice)
	r.Evictions = len(requests.Evictions())
	r.Unschedulable = len(history.Subjects(rig.PodUnschedulable))
	r.Added = len(history.Subjects(rig.NodeAdded))
	return nil
}

func (r *report) print(out io.Writer) error {
	var text bytes.Buffer
	const row = "%-28s %7v %7v\n"
	fmt.Fprintf(&text, "\n"+row, "", "BEFORE", "AFTER")
	fmt.Fprintf(&text, row, "Nodes", r.NodesBefore, r.NodesAfter)
	for _, pool := range sets.List(sets.KeySet(r.before.inPool).Union(sets.KeySet(r.after.inPool))) {
		fmt.Fprintf(&text, row, "  "+pool, r.before.inPool[pool], r.after.inPool[pool])
	}
	fmt.Fprintf(&text, row, "List price an hour", fmt.Sprintf("%.2f", r.HourlyPriceBefore), fmt.Sprintf("%.2f", r.HourlyPriceAfter))
	fmt.Fprintf(&text, row, "CPU requested", percent(r.before.cpu, r.before.cpuRoom), percent(r.after.cpu, r.after.cpuRoom))
	fmt.Fprintf(&text, row, "Memory requested", percent(r.before.memory, r.before.memoryRoom), percent(r.after.memory, r.after.memoryRoom))
	fmt.Fprintf(&text, row, "Ready workload pods", r.before.pods, r.after.pods)
	fmt.Fprintf(&text, "\nNodes freed: %d (planned: %d). Evictions: %d. Pods ever unschedulable: %d. Nodes added: %d. Autoscaler: %s.\n",
		r.NodesBefore-r.NodesAfter, r.Planned, r.Evictions, r.Unschedulable, r.Added, r.Autoscaler)
	_, err := text.WriteTo(out)
	return err
}

// save does nothing if the path is empty.
func (r *report) save(path string) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o600)
}

package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

type nodeDetail struct {
	nodeRow
	Facts       []fact
	PodsHeading string
	Pods        []podRow
	// NoPods takes the place of Pods that are not known.
	NoPods *message
	// PodsCaveat is set when Pods are older than the rest of the page.
	PodsCaveat string
	History    history
}

type fact struct{ Label, Value string }

type podRow struct {
	Pod      string
	Holds    []ebbv1.Code
	Fate     ebbv1.Fate
	Words    string
	Refusals []string
}

func (p podRow) keepsNode() bool { return len(p.Holds) > 0 || p.Fate == ebbv1.FateFitsNowhere }

func (v *visit) node() (nodeDetail, error) {
	plan := v.plan()
	s, err := shown(v, plan)
	if err != nil {
		return nodeDetail{}, err
	}
	name := v.query.Get("name")
	i := slices.IndexFunc(s.nodes, func(n surveyed) bool { return n.Name == name })
	if i < 0 {
		return v.goneNode(name)
	}
	node := s.nodes[i]
	v.frame.Title = name
	detail := nodeDetail{nodeRow: s.rowOf(node), Facts: factsOf(s.input.Cluster.Node(name), node.Fill), PodsHeading: "Its pods", History: v.historyOf(name)}
	if !node.goes() {
		detail.PodsHeading = render.PodsHeading(node.NodeVerdict)
	}
	fates := v.fatesOn(plan, name)
	v.frame.Pending = v.frame.Pending || fates.updating
	detail.showPods(fates, plan.asOf)
	return detail, nil
}

// showPods takes the time at which the rest of the page was read.
func (d *nodeDetail) showPods(fates result[derived[[]podRow]], readAt time.Time) {
	pods, err := fates.get()
	d.Pods = pods.value
	switch {
	case err != nil:
		d.NoPods = new(messageFor(err))
	case fates.err != nil:
		d.PodsCaveat = "Read " + ago(pods.readAt) + " ago, and out of date: " + fates.err.Error()
	case pods.readAt.Before(readAt):
		d.PodsCaveat = "Read " + ago(pods.readAt) + " ago, for an earlier plan; updating"
	}
}

// fatesOn takes most of a plan's work, so it is done for one node at a time, and once for each survey.
func (v *visit) fatesOn(plan result[*survey], name string) result[derived[[]podRow]] {
	found, _ := v.fates.Get(name)
	fates, known := found.(*kept[derived[[]podRow]])
	if !known {
		fates = &kept[derived[[]podRow]]{lane: &v.fatesLane}
		v.fates.Add(name, fates)
	}
	return fates.result(v.background, plan.value.number, func(context.Context) (derived[[]podRow], error) {
		rows, err := plan.value.podsOn(name)
		return derived[[]podRow]{rows, plan.asOf}, err
	})
}

func (s *survey) podsOn(name string) ([]podRow, error) {
	explanation, err := explain.Why(decide.NewView(s.input), name)
	if err != nil {
		return nil, err
	}
	rows := make([]podRow, len(explanation.Pods))
	for i, pod := range explanation.Pods {
		rows[i] = podRow{Pod: pod.Pod, Holds: pod.Holds, Fate: pod.Fate, Words: capital(render.DescribeFate(pod))}
		for _, refusal := range pod.Refusals {
			rows[i].Refusals = append(rows[i].Refusals, render.DescribeRefusal(refusal))
		}
	}
	// What keeps the node comes first. The rest stay in the order of their evictions.
	return firstWhere(rows, podRow.keepsNode), nil
}

func factsOf(node *corev1.Node, f fill) []fact {
	used, all := f.Requested, f.Allocatable
	facts := []fact{
		{"CPU requested", fmt.Sprintf("%.2f of %.2f cores", cores(used.MilliCPU), cores(all.MilliCPU))},
		{"Memory requested", fmt.Sprintf("%.1f of %.1f GiB", gibibytes(used.Memory), gibibytes(all.Memory))},
		{"Pods", fmt.Sprintf("%d of %d", used.Pods, all.Pods)},
		{"Machine type", node.Labels[corev1.LabelInstanceTypeStable]},
		{"Zone", node.Labels[corev1.LabelTopologyZone]},
	}
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

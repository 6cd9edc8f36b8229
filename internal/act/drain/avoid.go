package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// maxNext bounds the nodes that pods are turned away from.
const maxNext = 32

// Avoided are the nodes that a pod should get only if it fits on no other.
type Avoided struct {
	// Next are the steps that are yet to start.
	Next []planner.Step
	// LastRoom is as [planner.View.LastRoom] returns it.
	LastRoom []string
}

// TurnPodsAway taints the avoided nodes, and no others. The node that was
// claimed since the view was taken, if any, is left alone.
func (d *Drainer) TurnPodsAway(ctx context.Context, view *planner.View, avoided Avoided, justClaimed string) error {
	next := avoided.Next[:min(len(avoided.Next), maxNext)]
	var errs []error
	for _, node := range view.Cluster.Nodes {
		if node.Name == justClaimed || marks.IsClaimed(node) || marks.IsBeingDeleted(node) {
			continue
		}
		wanted := map[corev1.Taint]bool{
			marks.NextTaint: slices.ContainsFunc(next, func(step planner.Step) bool { return step.Node == node.Name }),
			marks.RoomTaint: slices.Contains(avoided.LastRoom, node.Name),
		}
		// Someone who takes a claim off by hand may forget its taint.
		differs, isAnothers := marks.HasTaint(node, marks.ClaimTaint), false
		for taint, want := range wanted {
			present := cluster.Taint(node, taint.Key)
			differs = differs || want != (present != nil)
			isAnothers = isAnothers || present != nil && present.Value != view.Namespace
		}
		if isAnothers || !differs {
			continue
		}
		err := d.patchNode(ctx, node, func(n *corev1.Node) {
			for taint, want := range wanted {
				taint.Value = view.Namespace
				marks.SetTaint(n, taint, want)
			}
			marks.SetTaint(n, marks.ClaimTaint, false)
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("marking node %s: %w", node.Name, err))
		}
	}
	return errors.Join(errs...)
}

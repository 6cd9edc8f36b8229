package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// maxNext bounds the actions whose nodes pods are turned away from.
const maxNext = 32

// Avoided are the nodes that a pod should get only if it fits on no other.
type Avoided struct {
	// Next are the actions that are yet to start.
	Next []decide.Action
	// Ahead is as [churn.Ahead] returns it.
	Ahead []string
	// LastRoom is as [placement.LastRoom] returns it.
	LastRoom []string
}

// TurnPodsAway taints the avoided nodes, and no others. Those that were
// claimed since the view was taken are left alone.
func (d *Drainer) TurnPodsAway(ctx context.Context, v *decide.View, avoided Avoided, justClaimed ...string) error {
	next := avoided.Next[:min(len(avoided.Next), maxNext)]
	var errs []error
	for _, node := range v.Cluster.Nodes {
		if slices.Contains(justClaimed, node.Name) || marks.IsClaimed(node) || marks.IsBeingDeleted(node) {
			continue
		}
		wanted := map[corev1.Taint]bool{
			marks.NextTaint: slices.Contains(avoided.Ahead, node.Name) ||
				slices.ContainsFunc(next, func(action decide.Action) bool { return slices.Contains(action.Remove, node.Name) }),
			marks.RoomTaint: slices.Contains(avoided.LastRoom, node.Name),
		}
		var differs, isAnothers bool
		for taint, want := range wanted {
			present := cluster.Taint(node, taint.Key)
			differs = differs || want != (present != nil)
			isAnothers = isAnothers || present != nil && present.Value != v.Namespace
		}
		if isAnothers || !differs {
			continue
		}
		_, err := d.PatchNode(ctx, node, func(n *corev1.Node) {
			for taint, want := range wanted {
				taint.Value = v.Namespace
				marks.SetTaint(n, taint, want)
			}
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("marking node %s: %w", node.Name, err))
		}
	}
	return errors.Join(errs...)
}

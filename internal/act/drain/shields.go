package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// maxShieldWrites in one pass keeps a large pool from holding up an undo.
const maxShieldWrites = 50

// adjustShields keeps an autoscaler that never calls Ebb off the nodes that a
// sidecar protects through its answers, and off no others.
func (d *Drainer) adjustShields(ctx context.Context, view *planner.View) (changed bool, err error) {
	exposed, writes := exposedNodes(view), 0
	for _, node := range view.Cluster.Nodes {
		edit := marks.Unshield
		switch {
		case writes == maxShieldWrites:
			return changed, err
		case exposed.Has(node.Name) && isOpenToAutoscaler(node):
			edit = func(n *corev1.Node) { marks.ShieldNode(n, view.Namespace) }
		case exposed.Has(node.Name) || !marks.IsShieldedBy(node, view.Namespace) || marks.IsBeingDeleted(node):
			continue
		}
		writes++
		if patchErr := d.patchNode(ctx, node, edit); patchErr != nil {
			err = errors.Join(err, fmt.Errorf("changing the shield of node %s: %w", node.Name, patchErr))
		} else {
			changed = true
		}
	}
	return changed, err
}

// exposedNodes are a drain's destinations, and the nodes of a pool whose
// minimum is lowered for others. The autoscaler could take any of them.
func exposedNodes(view *planner.View) sets.Set[string] {
	exposed := sets.New[string]()
	if view.State.Disconnected != nil {
		return exposed
	}
	destinations := sets.New[string]()
	for _, claimed := range view.Claims() {
		if claimed.Claim != nil {
			destinations.Insert(claimed.Claim.Destinations...)
		}
	}
	pooled := sets.New[string]()
	for _, pool := range view.Pools {
		pooled.Insert(pool.Nodes...)
		// Only the cloud's word counts: an autoscaler that never calls Ebb does not know what the settings call fixed.
		if !pool.Direct || pool.Fixed {
			continue
		}
		whole := view.State.Pools[pool.Name].Lowering.ExposesOthers(sizesOf(view, pool)) && pool.Reported == nil
		for _, name := range pool.Nodes {
			if whole || destinations.Has(name) {
				exposed.Insert(name)
			}
		}
	}
	if isAnUnreadPoolExposed(view) {
		for _, node := range view.Cluster.Nodes {
			if !pooled.Has(node.Name) && marks.IsShieldedBy(node, view.Namespace) {
				exposed.Insert(node.Name)
			}
		}
	}
	return exposed
}

func isAnUnreadPoolExposed(view *planner.View) bool {
	for name, stored := range view.State.Pools {
		if _, listed := view.Pool(name); !listed && stored.Lowering != nil && stored.Lowering.Lowest < min(stored.Lowering.BackendOriginal, stored.Lowering.Reported) {
			return true
		}
	}
	return false
}

// isOpenToAutoscaler leaves out claimed nodes, whose claims decide for them.
func isOpenToAutoscaler(node *corev1.Node) bool {
	return !marks.IsScaleDownDisabled(node) && !marks.IsClaimed(node) && !marks.IsBeingDeleted(node)
}

// isShielded reports whether a pool's minimum can go down without the wrong node going.
func isShielded(view *planner.View, pool state.PoolFacts) bool {
	exposed := exposedNodes(view)
	return !slices.ContainsFunc(pool.Nodes, func(name string) bool {
		return exposed.Has(name) && isOpenToAutoscaler(view.Cluster.Node(name))
	})
}

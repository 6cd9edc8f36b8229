package kit

import (
	"fmt"
	"slices"

	"github.com/ebb-autoscaler/ebb/pools"
)

// SelectLive returns, once each, the nodes' machines that are not being deleted
// already, and fails if a node is not the pool's. It matches by providerID,
// because the autoscaler makes up the name of a machine that has not registered.
func SelectLive[M comparable](id pools.ID, nodes []pools.Node, machines []M, instance func(M) pools.Instance) ([]M, error) {
	var live []M
	for _, node := range nodes {
		i := slices.IndexFunc(machines, func(m M) bool { return instance(m).ID == node.ProviderID })
		if i < 0 || node.ProviderID == "" {
			return nil, fmt.Errorf("%w: node %q is not in pool %q, which has no machine %q", pools.ErrInvalid, node.Name, id, node.ProviderID)
		}
		if m := machines[i]; instance(m).State != pools.InstanceDeleting && !slices.Contains(live, m) {
			live = append(live, m)
		}
	}
	return live, nil
}

// CheckShrink says why a pool's target cannot fall by so many machines, or returns nil.
func CheckShrink(id pools.ID, target, by, minimum int) error {
	if by > 0 && target-by < minimum {
		return fmt.Errorf("%w: pool %q has a target of %d, and %d fewer would take it below its minimum of %d",
			pools.ErrOutOfBounds, id, target, by, minimum)
	}
	return nil
}

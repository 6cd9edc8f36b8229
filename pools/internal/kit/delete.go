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

// CheckNamed refuses a deletion that names no node.
func CheckNamed(id pools.ID, nodes []pools.Node) error {
	if len(nodes) == 0 {
		return fmt.Errorf("%w: no nodes to delete from pool %q", pools.ErrInvalid, id)
	}
	return nil
}

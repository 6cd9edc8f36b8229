package yandex

import (
	"fmt"
	"slices"

	"github.com/yandex-cloud/go-genproto/yandex/cloud/compute/v1/instancegroup"
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// group is a node group with its instance group, as one read found them.
type group struct {
	spec *k8s.NodeGroup
	// compute is nil while the group has no instance group.
	compute  *instancegroup.InstanceGroup
	machines []machine

	scaling   scaling
	bounds    kit.Bounds
	badLabels error

	// requested is a size that the cloud has accepted and the instance group does not show yet.
	requested *int
	// deletions counts those that the cloud has accepted and not finished.
	deletions int
}

func (g *group) id() pools.ID {
	return pools.ID(g.spec.GetId())
}

// size is what a fixed_scale group's own settings ask for.
func (g *group) size() int {
	return int(g.spec.GetScalePolicy().GetFixedScale().GetSize())
}

// liveTarget is what the instance group is working towards.
func (g *group) liveTarget() int {
	return int(g.compute.GetManagedInstancesState().GetTargetSize())
}

// staying counts the machines that are not being deleted.
func (g *group) staying() int {
	return kit.Count(g.machines, func(m machine) bool { return m.State != pools.InstanceDeleting })
}

// target is the live target, with the changes that are on their way to it.
func (g *group) target() int {
	switch {
	case g.requested != nil:
		return *g.requested
	case g.isDeletionUnderway():
		return g.staying()
	case g.isResizeUnderway():
		return g.size()
	}
	return g.liveTarget()
}

// isDeletionUnderway reports whether an accepted deletion has yet to lower the live target.
func (g *group) isDeletionUnderway() bool {
	return g.deletions > 0 && g.liveTarget() > g.staying()
}

// isResizeUnderway reports whether anyone's change of size has yet to reach the live target.
func (g *group) isResizeUnderway() bool {
	if g.requested != nil {
		return true
	}
	status := g.spec.GetStatus()
	busy := status == k8s.NodeGroup_RECONCILING || status == k8s.NodeGroup_PROVISIONING
	// Each deletion may have left the size one above the live target.
	gap := g.size() - g.liveTarget()
	return busy && g.scaling != scaledByCloud && (gap < 0 || gap > g.deletions)
}

// hasStaleSize reports whether the size still counts machines that the instance group has given up.
func (g *group) hasStaleSize() bool {
	return g.size() > g.liveTarget() && g.halt() == "" && !g.isResizeUnderway() && !g.isDeletionUnderway()
}

// isUpgrading ignores the status RECONCILING, which every Update causes,
// whether or not it touches a machine.
func (g *group) isUpgrading() bool {
	return slices.ContainsFunc(g.machines, func(m machine) bool { return m.outdated })
}

// spansZones reports whether the cloud spreads the group's machines. To even
// them out, it might delete one that nobody has drained.
func (g *group) spansZones() bool {
	return len(g.spec.GetAllocationPolicy().GetLocations()) > 1
}

// halt says why the cloud would not act on a change of size now, or returns "".
func (g *group) halt() string {
	switch status := g.spec.GetStatus(); {
	case status != k8s.NodeGroup_RUNNING && status != k8s.NodeGroup_RECONCILING && status != k8s.NodeGroup_PROVISIONING:
		return fmt.Sprintf("its status is %s", status)
	case g.compute == nil:
		return "it has no instance group yet"
	case g.compute.GetStatus() != instancegroup.InstanceGroup_ACTIVE:
		return fmt.Sprintf("the status of its instance group is %s", g.compute.GetStatus())
	}
	return ""
}

func (g *group) machine(providerID string) (machine, bool) {
	i := slices.IndexFunc(g.machines, func(m machine) bool { return m.ID == providerID })
	if i < 0 {
		return machine{}, false
	}
	return g.machines[i], true
}

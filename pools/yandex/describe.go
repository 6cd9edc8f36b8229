package yandex

import (
	"fmt"

	"github.com/ebb-autoscaler/ebb/pools"
)

func (b *backend) describe(g *group) pools.Pool {
	pool := pools.Pool{
		ID:               g.id(),
		MinSize:          g.bounds.Min,
		MaxSize:          g.bounds.Max,
		TargetSize:       g.target(),
		MinimumLowerable: g.scaling == scaledByCloud || g.scaling == scaledWithinLabels,
		Deletion:         pools.RefusedDeletion(b.deletionObstacle(g)),
		Upgrading:        g.isUpgrading(),
		Debug:            fmt.Sprintf("%s (%s, instance group %s)", g.spec.GetName(), g.spec.GetStatus(), g.spec.GetInstanceGroupId()),
		Advice:           advice(g.scaling),
	}
	switch g.scaling {
	case scaledByCloud:
		pool.Scaling = pools.CloudAutoscaled
	case scaledByNobody:
		pool.Scaling, pool.MaxSize = pools.Fixed, pool.TargetSize
	}
	for _, m := range g.machines {
		pool.Instances = append(pool.Instances, m.Instance)
	}
	return pool
}

func (b *backend) deletionObstacle(g *group) pools.Obstacle {
	obstacle := func(cause, fix string) pools.Obstacle {
		return pools.Obstacle{Cause: fmt.Sprintf("Node group %s %s.", g.id(), cause), Fix: fix}
	}
	switch {
	case g.scaling == scaledByCloud:
		return obstacle("is resized by Yandex's own autoscaler, which alone may delete its machines",
			"Run Ebb as that autoscaler's companion, with no gRPC address.")
	case g.badLabels != nil:
		return obstacle("has labels that give no bounds: "+g.badLabels.Error(),
			fmt.Sprintf("Correct the group's labels %s and %s, or remove both.", minSizeLabel, maxSizeLabel))
	case !b.config.DeleteInstances:
		return obstacle("cannot lose a chosen machine through Managed Kubernetes: when its size is lowered, the cloud picks one",
			"Use an auto_scale group, or try --yandex-delete-instances on a test cluster: it deletes through the instance group, which Yandex does not document for node groups.")
	case g.spansZones():
		return obstacle("spans several zones, and the cloud might delete a second machine to even them out", "Use one node group for each zone.")
	case g.halt() != "":
		return obstacle("cannot be resized, because "+g.halt(), "Start or resume the group, or wait until it runs.")
	case g.isUpgrading():
		return obstacle("is having its machines replaced", "Wait until the update ends.")
	}
	return pools.Obstacle{}
}

func advice(s scaling) pools.Advice {
	advice := pools.Advice{
		DeletePermission:  fmt.Sprintf("%s and %s", roleComputeEditor, roleClusterEditor),
		MinimumPermission: string(roleClusterEditor),
	}
	const keep = "In Terraform, add ignore_changes = [%s] to the lifecycle block of the yandex_kubernetes_node_group."
	switch s {
	case scaledByCloud:
		advice.KeepMinimum = fmt.Sprintf(keep, "scale_policy[0].auto_scale[0].min")
	case scaledWithinLabels:
		advice.KeepMinimum = fmt.Sprintf(keep, `labels["`+minSizeLabel+`"], scale_policy[0].fixed_scale[0].size`)
	}
	return advice
}

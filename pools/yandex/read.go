package yandex

import (
	"context"
	"fmt"
	"slices"

	"github.com/yandex-cloud/go-genproto/yandex/cloud/compute/v1/instancegroup"
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// pageSize is the largest that the API accepts.
const pageSize = 1000

// Pools reads the cluster's node groups with their machines.
func (b *backend) Pools(ctx context.Context) ([]pools.Pool, error) {
	// Operations come first, so that the groups show the effect of those found finished.
	kit.Each(ctx, b.accepted.pools(), func(_ int, id pools.ID) error {
		b.pollOperations(ctx, id)
		return nil
	})
	specs, instanceGroups, err := b.listGroups(ctx)
	if err != nil {
		return nil, err
	}
	b.checkConfiguredBounds(specs)

	idOf := func(spec *k8s.NodeGroup) pools.ID { return pools.ID(spec.GetId()) }
	return kit.ReadPools(ctx, specs, idOf, func(spec *k8s.NodeGroup) (pools.Pool, error) {
		g, err := b.assemble(ctx, spec, instanceGroups[spec.GetInstanceGroupId()])
		if err != nil {
			return pools.Pool{}, err
		}
		return b.describe(g), nil
	})
}

// listGroups returns the cluster's node groups, and its folder's instance groups by ID.
func (b *backend) listGroups(ctx context.Context) ([]*k8s.NodeGroup, map[string]*instancegroup.InstanceGroup, error) {
	cluster, err := b.readCluster(ctx)
	if err != nil {
		return nil, nil, err
	}
	folder := cluster.GetFolderId()

	specs, err := kit.ListAll(func(token string) ([]*k8s.NodeGroup, string, error) {
		page, err := b.nodeGroups.List(ctx, &k8s.ListNodeGroupsRequest{FolderId: folder, PageSize: pageSize, PageToken: token})
		return page.GetNodeGroups(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, nil, callError("NodeGroupService.List", roleClusterViewer, err)
	}
	specs = slices.DeleteFunc(specs, func(spec *k8s.NodeGroup) bool { return spec.GetClusterId() != b.config.ClusterID })

	listed, err := kit.ListAll(func(token string) ([]*instancegroup.InstanceGroup, string, error) {
		page, err := b.instanceGroups.List(ctx, &instancegroup.ListInstanceGroupsRequest{FolderId: folder, PageSize: pageSize, PageToken: token})
		return page.GetInstanceGroups(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, nil, callError("InstanceGroupService.List", roleComputeViewer, err)
	}
	byID := make(map[string]*instancegroup.InstanceGroup, len(listed))
	for _, compute := range listed {
		byID[compute.GetId()] = compute
	}
	return specs, byID, nil
}

func (b *backend) readCluster(ctx context.Context) (*k8s.Cluster, error) {
	return b.cluster.Get(struct{}{}, func() (*k8s.Cluster, error) {
		cluster, err := b.clusters.Get(ctx, &k8s.GetClusterRequest{ClusterId: b.config.ClusterID})
		if err != nil {
			return nil, callError("ClusterService.Get of cluster "+b.config.ClusterID, roleClusterViewer, err)
		}
		return cluster, nil
	})
}

func (b *backend) readSpec(ctx context.Context, id pools.ID) (*k8s.NodeGroup, error) {
	spec, err := b.nodeGroups.Get(ctx, &k8s.GetNodeGroupRequest{NodeGroupId: string(id)})
	switch code := status.Code(err); {
	case code == codes.NotFound, code == codes.InvalidArgument, err == nil && spec.GetClusterId() != b.config.ClusterID:
		return nil, fmt.Errorf("%w: cluster %s has no node group %q", pools.ErrUnknownPool, b.config.ClusterID, id)
	case err != nil:
		return nil, callError("NodeGroupService.Get", roleClusterViewer, err)
	}
	return spec, nil
}

// readGroup reads one group afresh, for a write.
func (b *backend) readGroup(ctx context.Context, id pools.ID) (*group, error) {
	b.pollOperations(ctx, id)
	spec, err := b.readSpec(ctx, id)
	if err != nil {
		return nil, err
	}
	if spec.GetInstanceGroupId() == "" {
		return b.assemble(ctx, spec, nil)
	}
	compute, err := b.instanceGroups.Get(ctx, &instancegroup.GetInstanceGroupRequest{InstanceGroupId: spec.GetInstanceGroupId()})
	if err != nil && status.Code(err) != codes.NotFound {
		return nil, callError("InstanceGroupService.Get", roleComputeViewer, err)
	}
	return b.assemble(ctx, spec, compute)
}

// assemble reads a group's machines and lays the accepted changes over them.
func (b *backend) assemble(ctx context.Context, spec *k8s.NodeGroup, compute *instancegroup.InstanceGroup) (*group, error) {
	g := &group{spec: spec, compute: compute}
	if g.scaling, g.bounds, g.badLabels = b.config.scalingOf(spec); g.badLabels != nil {
		b.warnOnce(fmt.Sprintf("the labels of node group %s give no bounds: %v", g.id(), g.badLabels))
	}
	if compute == nil {
		if status := spec.GetStatus(); status == k8s.NodeGroup_PROVISIONING || status == k8s.NodeGroup_DELETING {
			return g, nil
		}
		// Reporting no machines would make the group's nodes look like nobody's.
		return nil, fmt.Errorf("the instance group %q of node group %s was not found", spec.GetInstanceGroupId(), g.id())
	}
	members, err := kit.ListAll(func(token string) ([]*instancegroup.ManagedInstance, string, error) {
		page, err := b.instanceGroups.ListInstances(ctx,
			&instancegroup.ListInstanceGroupInstancesRequest{InstanceGroupId: compute.GetId(), PageSize: pageSize, PageToken: token})
		return page.GetInstances(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, callError("InstanceGroupService.ListInstances", roleComputeViewer, err)
	}
	for _, member := range members {
		g.machines = append(g.machines, newMachine(member))
	}
	b.accepted.overlay(g)
	return g, nil
}

func (b *backend) checkConfiguredBounds(specs []*k8s.NodeGroup) {
	for name := range b.config.Bounds {
		i := slices.IndexFunc(specs, func(spec *k8s.NodeGroup) bool { return spec.GetId() == name || spec.GetName() == name })
		if i < 0 {
			b.warnOnce(fmt.Sprintf("bounds were given for node group %q, which cluster %s does not have", name, b.config.ClusterID))
		} else if specs[i].GetScalePolicy().GetAutoScale() != nil {
			b.warnOnce(fmt.Sprintf("the bounds given for node group %q are ignored, because Yandex's own autoscaler runs it", name))
		}
	}
}

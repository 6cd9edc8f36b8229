package yandex

import (
	"context"
	"fmt"
	"time"

	"github.com/yandex-cloud/go-genproto/yandex/cloud/compute/v1/instancegroup"
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

const (
	// madeUpNodeAnnotation is on a node that the autoscaler has made up for a machine that has none.
	madeUpNodeAnnotation = "k8s.io/cluster-autoscaler/fake-node-reason"
	// deletionRetryDelay is how long after one operation has ended another may try the same machine.
	deletionRetryDelay = time.Minute
)

// DeleteNodes deletes machines through the instance group, if
// [backendConfig.DeleteInstances] allows that. It deletes none if one of them is not in
// the group, or if the group would fall below its minimum.
func (b *backend) DeleteNodes(ctx context.Context, id pools.ID, nodes []pools.Node) error {
	defer b.writing.Lock(id)()
	g, err := b.await(ctx, id, func(g *group) bool { return !g.isResizeUnderway() })
	if err != nil {
		return err
	}
	doomed, err := kit.SelectLive(id, nodes, g.machines, func(m machine) pools.Instance { return m.Instance })
	if err != nil {
		return err
	}
	if len(doomed) > 0 {
		if err := b.checkDeletion(ctx, g, doomed, nodes); err != nil {
			return err
		}
	}
	// One call for each machine gives each a key of its own, however a repeat groups them.
	for _, m := range doomed {
		if err = b.deleteMachine(ctx, g, m); err != nil {
			break
		}
	}
	// A repeat with nothing left to delete may still have this to do.
	if b.deletionObstacle(g) == (pools.Obstacle{}) && !g.isResizeUnderway() {
		if err := b.alignSize(ctx, g); err != nil {
			b.config.Logger.Error(err, "Cannot lower a node group's size after a deletion, so the cloud may replace the machine", "pool", id)
		}
	}
	return err
}

func (b *backend) checkDeletion(ctx context.Context, g *group, doomed []machine, nodes []pools.Node) error {
	switch refusal := kit.CheckObstacle(b.deletionObstacle(g)); {
	case refusal != nil:
		return refusal
	case g.isResizeUnderway():
		return fmt.Errorf("node group %s cannot lose a machine until its instance group shows the size %d", g.id(), g.target())
	case g.staying() > g.target():
		// A machine may be counted out already, and deleting it would lower the target again.
		return fmt.Errorf("node group %s cannot lose a machine while the cloud takes it from %d to %d", g.id(), g.staying(), g.target())
	}
	if err := kit.CheckShrink(g.id(), g.target(), len(doomed), g.bounds.Min); err != nil {
		return err
	}
	return b.checkUnregistered(ctx, g.id(), nodes)
}

// checkUnregistered refuses to delete, as having no node, a machine that the
// cloud knows a node of. Yandex does not document its providerIDs, and if they
// differed from ours the autoscaler would delete every machine undrained.
func (b *backend) checkUnregistered(ctx context.Context, id pools.ID, nodes []pools.Node) error {
	madeUp := map[string]bool{}
	for _, node := range nodes {
		if node.Annotations[madeUpNodeAnnotation] != "" {
			madeUp[node.ProviderID] = true
		}
	}
	if len(madeUp) == 0 {
		return nil
	}
	known, err := kit.ListAll(func(token string) ([]*k8s.Node, string, error) {
		page, err := b.nodeGroups.ListNodes(ctx, &k8s.ListNodeGroupNodesRequest{NodeGroupId: string(id), PageSize: pageSize, PageToken: token})
		return page.GetNodes(), page.GetNextPageToken(), err
	})
	if err != nil {
		return callError("NodeGroupService.ListNodes", roleClusterViewer, err)
	}
	for _, node := range known {
		providerID := providerIDPrefix + node.GetCloudStatus().GetId()
		if status := node.GetStatus(); madeUp[providerID] && status != k8s.Node_PROVISIONING && status != k8s.Node_NOT_CONNECTED {
			return fmt.Errorf("%w: the autoscaler found no node with the providerID %q, but the cloud has that machine as node %q, with the status %s",
				pools.ErrInvalid, providerID, node.GetKubernetesStatus().GetId(), status)
		}
	}
	return nil
}

func (b *backend) deleteMachine(ctx context.Context, g *group, m machine) error {
	request := &instancegroup.DeleteInstancesRequest{InstanceGroupId: g.compute.GetId(), ManagedInstanceIds: []string{m.managedID}}
	call := "InstanceGroupService.DeleteInstances of " + m.ID
	for previous := ""; ; {
		key := newKey("delete", g.compute.GetId(), m.managedID, m.ID, previous)
		op, err := b.instanceGroups.DeleteInstances(key.attach(ctx), request)
		if err != nil {
			return callError(call, roleComputeEditor, err)
		}
		if !op.GetDone() || op.GetId() == previous || time.Since(op.GetModifiedAt().AsTime()) < deletionRetryDelay {
			if err := b.follow(g.id(), op, change{deleted: m.ID}); err != nil {
				return callError(call, roleComputeEditor, err)
			}
			return nil
		}
		// The key is spent on an operation that ended long ago. If that left the
		// machine in place, the next key is the one that follows from it.
		now, err := b.readGroup(ctx, g.id())
		if err != nil {
			return err
		}
		if m, found := now.machine(m.ID); !found || m.State == pools.InstanceDeleting {
			return nil
		}
		previous = op.GetId()
	}
}

// alignSize lowers a node group's size to the live target, if the cloud has not.
// It writes only a number that the instance group has already: any lower, and
// the cloud would pick another machine to delete.
func (b *backend) alignSize(ctx context.Context, before *group) error {
	g, err := b.await(ctx, before.id(), func(g *group) bool { return !g.isDeletionUnderway() })
	switch {
	case err != nil:
		return err
	case g.isDeletionUnderway():
		return fmt.Errorf("the instance group still has a target of %d", g.liveTarget())
	case g.size() != before.size() || g.size() <= g.liveTarget():
		// Either the cloud has done it, or someone has asked for another size.
		return nil
	}
	return b.setSize(ctx, g.id(), g.liveTarget())
}

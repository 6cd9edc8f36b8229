package upstream

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"

	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
	"github.com/ebb-autoscaler/ebb/pools/wire"
)

// groupTimeout keeps a group that hangs from using up the time of the whole read.
const groupTimeout = 10 * time.Second

// stockOptions are the autoscaler's defaults. They stand in for its flags when
// Ebb asks for a group's options on its own account.
var stockOptions = pools.Options{
	ScaleDownUtilizationThreshold:    0.5,
	ScaleDownGPUUtilizationThreshold: 0.5,
	ScaleDownUnneededTime:            10 * time.Minute,
	ScaleDownUnreadyTime:             20 * time.Minute,
	MaxNodeProvisionTime:             15 * time.Minute,
}

// Pools has the upstream refresh itself, then reads every group. Groups that
// fail are reported in a [pools.PartialError], beside the others.
func (b *Backend) Pools(ctx context.Context) ([]pools.Pool, error) {
	if _, err := b.client.Refresh(ctx, &protos.RefreshRequest{}); err != nil {
		return nil, err
	}
	reply, err := b.client.NodeGroups(ctx, &protos.NodeGroupsRequest{})
	if err != nil {
		return nil, err
	}
	idOf := func(group *protos.NodeGroup) pools.ID { return pools.ID(group.GetId()) }
	return kit.ReadEach(ctx, reply.GetNodeGroups(), idOf, func(group *protos.NodeGroup) (pools.Pool, error) { return b.readGroup(ctx, group) })
}

func (b *Backend) readGroup(ctx context.Context, group *protos.NodeGroup) (pools.Pool, error) {
	if group.GetId() == "" {
		return pools.Pool{}, errors.New("the upstream lists a group with no id")
	}
	ctx, cancel := context.WithTimeout(ctx, groupTimeout)
	defer cancel()

	size, err := b.client.NodeGroupTargetSize(ctx, &protos.NodeGroupTargetSizeRequest{Id: group.GetId()})
	if err != nil {
		return pools.Pool{}, err
	}
	machines, err := b.client.NodeGroupNodes(ctx, &protos.NodeGroupNodesRequest{Id: group.GetId()})
	if err != nil {
		return pools.Pool{}, err
	}
	pool := pools.Pool{
		ID:         pools.ID(group.GetId()),
		MinSize:    int(group.GetMinSize()),
		MaxSize:    int(group.GetMaxSize()),
		TargetSize: int(size.GetTargetSize()),
		Scaling:    b.scaling(ctx, pools.ID(group.GetId())),
		Debug:      group.GetDebug(),
	}
	for _, instance := range machines.GetInstances() {
		pool.Instances = append(pool.Instances, wire.DecodeInstance(instance))
	}
	return pool, nil
}

// scaling falls back on the last answer, because a group whose options
// cannot be read can still be scaled up.
func (b *Backend) scaling(ctx context.Context, id pools.ID) pools.Scaling {
	options, err := b.Options(ctx, id, stockOptions)

	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil || errors.Is(err, pools.ErrUnsupported) {
		b.allOrNothing[id] = options.ZeroOrMaxNodeScaling
	} else {
		logr.FromContextOrDiscard(ctx).V(1).Info("Cannot read a pool's options", "pool", id, "err", err)
	}
	if b.allOrNothing[id] {
		return pools.AllOrNothing
	}
	return pools.Autoscaled
}

package yandex

import (
	"context"
	"fmt"
	"strings"

	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/ebb-autoscaler/ebb/pools"
)

// update holds the settings of a node group that are to change. The rest are nil.
type update struct {
	size *int
	// autoScale is the group's policy with another minimum.
	autoScale *k8s.ScalePolicy_AutoScale
	// labels replace all of the group's, and differ from them in [minSizeLabel].
	labels map[string]string
}

// String says what changes. It is part of the idempotency key.
func (u update) String() string {
	var parts []string
	if u.size != nil {
		parts = append(parts, fmt.Sprintf("size=%d", *u.size))
	}
	if u.autoScale != nil {
		parts = append(parts, fmt.Sprintf("min_size=%d", u.autoScale.GetMinSize()))
	}
	if u.labels != nil {
		parts = append(parts, minSizeLabel+"="+u.labels[minSizeLabel])
	}
	return strings.Join(parts, ", ")
}

// request has a mask, without which the cloud would reset every field that it leaves out.
func (u update) request(id pools.ID) *k8s.UpdateNodeGroupRequest {
	mask := &fieldmaskpb.FieldMask{}
	request := &k8s.UpdateNodeGroupRequest{NodeGroupId: string(id), UpdateMask: mask}
	if u.size != nil {
		fixed := &k8s.ScalePolicy_FixedScale{Size: int64(*u.size)}
		request.ScalePolicy = &k8s.ScalePolicy{ScaleType: &k8s.ScalePolicy_FixedScale_{FixedScale: fixed}}
		mask.Paths = append(mask.Paths, "scale_policy.fixed_scale.size")
	}
	if u.autoScale != nil {
		request.ScalePolicy = &k8s.ScalePolicy{ScaleType: &k8s.ScalePolicy_AutoScale_{AutoScale: u.autoScale}}
		mask.Paths = append(mask.Paths, "scale_policy.auto_scale.min_size")
	}
	if u.labels != nil {
		request.Labels = u.labels
		mask.Paths = append(mask.Paths, "labels")
	}
	return request
}

func (b *backend) update(ctx context.Context, id pools.ID, u update) error {
	key, err := b.updateKey(ctx, id, u)
	if err != nil {
		return err
	}
	op, err := b.nodeGroups.Update(key.attach(ctx), u.request(id))
	if err == nil {
		err = b.follow(id, op, change{size: u.size})
	}
	if err != nil {
		return callError(fmt.Sprintf("NodeGroupService.Update of node group %s (%s)", id, u), roleClusterEditor, err)
	}
	return nil
}

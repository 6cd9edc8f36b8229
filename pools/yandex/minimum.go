package yandex

import (
	"context"
	"maps"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/ebb-autoscaler/ebb/pools"
)

// SetMinimum changes min_size of an auto_scale group, or the label
// ebb.dev/min-size of a fixed_scale one. Neither starts a machine, even above the
// current size.
func (b *backend) SetMinimum(ctx context.Context, id pools.ID, size int) error {
	defer b.writing.Lock(id)()
	g, err := b.readGroup(ctx, id)
	if err != nil {
		return err
	}
	if err := b.describe(g).CheckMinimum(size); err != nil {
		return err
	}
	if g.scaling == scaledByCloud {
		policy := proto.CloneOf(g.spec.GetScalePolicy().GetAutoScale())
		policy.MinSize = int64(size)
		return b.update(ctx, id, update{autoScale: policy})
	}
	u := update{labels: maps.Clone(g.spec.GetLabels())}
	u.labels[minSizeLabel] = strconv.Itoa(size)
	if g.hasStaleSize() {
		// Any update may apply the size again, which would bring a deleted machine back.
		u.size = new(g.liveTarget())
	}
	return b.update(ctx, id, u)
}

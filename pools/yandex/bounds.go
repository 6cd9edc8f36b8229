package yandex

import (
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// The cloud labels, not Kubernetes labels, that give a fixed_scale group to the autoscaler.
const (
	minSizeLabel = "ebb.dev/min-size"
	maxSizeLabel = "ebb.dev/max-size"
)

// scaling says who resizes a node group, and where its bounds are kept.
type scaling int

const (
	scaledByNobody scaling = iota
	scaledByCloud
	scaledWithinLabels
	scaledWithinConfig
)

// scalingOf returns an error, and scaledByNobody, if the group's labels make no sense.
func (c backendConfig) scalingOf(spec *k8s.NodeGroup) (scaling, kit.Bounds, error) {
	if auto := spec.GetScalePolicy().GetAutoScale(); auto != nil {
		return scaledByCloud, kit.Bounds{Min: int(auto.GetMinSize()), Max: int(auto.GetMaxSize())}, nil
	}
	for _, key := range []string{spec.GetId(), spec.GetName()} {
		if bounds, given := c.Bounds[key]; given {
			return scaledWithinConfig, bounds, nil
		}
	}
	minSize, hasMin := spec.GetLabels()[minSizeLabel]
	maxSize, hasMax := spec.GetLabels()[maxSizeLabel]
	switch {
	case !hasMin && !hasMax:
		return scaledByNobody, kit.Bounds{}, nil
	case !hasMin:
		minSize = "0"
	}
	bounds, err := kit.ParseBounds(kit.Size{Name: minSizeLabel, Text: minSize}, kit.Size{Name: maxSizeLabel, Text: maxSize})
	if err != nil {
		return scaledByNobody, kit.Bounds{}, err
	}
	return scaledWithinLabels, bounds, nil
}

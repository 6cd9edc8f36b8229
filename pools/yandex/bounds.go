package yandex

import (
	"fmt"
	"math"
	"strconv"

	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"
)

// The cloud labels, not Kubernetes labels, that give a fixed_scale group to the autoscaler.
const (
	minSizeLabel = "ebb.dev/min-size"
	maxSizeLabel = "ebb.dev/max-size"
)

// Bounds are the sizes between which the autoscaler may keep a fixed_scale group.
type Bounds struct {
	Min, Max int
}

// ParseBounds reads a minimum and a maximum.
func ParseBounds(minSize, maxSize string) (bounds Bounds, err error) {
	if bounds.Min, err = parseSize("minimum", minSize); err != nil {
		return Bounds{}, err
	}
	if bounds.Max, err = parseSize("maximum", maxSize); err != nil {
		return Bounds{}, err
	}
	return bounds, bounds.check()
}

func parseSize(name, text string) (int, error) {
	size, err := strconv.Atoi(text)
	// The autoscaler's protocol has 32 bits for a size.
	if err != nil || size > math.MaxInt32 {
		return 0, fmt.Errorf("the %s %q is not a number of nodes", name, text)
	}
	return size, nil
}

func (b Bounds) check() error {
	switch {
	case b.Min < 0:
		return fmt.Errorf("the minimum %d is negative", b.Min)
	case b.Min > b.Max:
		return fmt.Errorf("the minimum %d is above the maximum %d", b.Min, b.Max)
	}
	return nil
}

// scaling says who resizes a node group, and where its bounds are kept.
type scaling int

const (
	scaledByNobody scaling = iota
	scaledByCloud
	scaledWithinLabels
	scaledWithinConfig
)

// scalingOf returns an error, and scaledByNobody, if the group's labels make no sense.
func (c Config) scalingOf(spec *k8s.NodeGroup) (scaling, Bounds, error) {
	if auto := spec.GetScalePolicy().GetAutoScale(); auto != nil {
		return scaledByCloud, Bounds{Min: int(auto.GetMinSize()), Max: int(auto.GetMaxSize())}, nil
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
		return scaledByNobody, Bounds{}, nil
	case !hasMax:
		return scaledByNobody, Bounds{}, fmt.Errorf("%s is missing", maxSizeLabel)
	case !hasMin:
		minSize = "0"
	}
	bounds, err := ParseBounds(minSize, maxSize)
	if err != nil {
		return scaledByNobody, Bounds{}, err
	}
	return scaledWithinLabels, bounds, nil
}

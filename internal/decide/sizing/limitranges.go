package sizing

import (
	"cmp"
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// bounds are what LimitRanges allow for one resource.
type bounds struct {
	least, most int64
	// ratio is the largest limit for a request of 1000. Zero means any.
	ratio int64
}

// boundsOn merges the namespace's LimitRanges for containers or for pods.
func (f *fitting) boundsOn(kind corev1.LimitType, d dimension) bounds {
	b := bounds{most: math.MaxInt64}
	for _, limitRange := range cluster.InNamespace(f.cluster.LimitRanges, f.pod.Namespace) {
		for _, item := range limitRange.Spec.Limits {
			if item.Type != kind {
				continue
			}
			b.least = max(b.least, d.in(item.Min))
			if most, set := item.Max[d.name]; set {
				b.most = min(b.most, d.amount(most))
			}
			if ratio, set := item.MaxLimitRequestRatio[d.name]; set && (b.ratio == 0 || ratio.MilliValue() < b.ratio) {
				b.ratio = ratio.MilliValue()
			}
		}
	}
	return b
}

// leastUnder returns the smallest request that may go with a limit.
func (b bounds) leastUnder(limit int64) int64 {
	if b.ratio <= 0 {
		return b.least
	}
	least := (limit*1000 + b.ratio - 1) / b.ratio
	// The API server divides in floating point, which can put the exact ratio just over.
	if least > 0 && float64(limit)/float64(least)*1000 > float64(b.ratio) {
		least++
	}
	return max(b.least, least)
}

func (b bounds) allow(s size) bool {
	return s.request >= b.leastUnder(s.limit) && max(s.request, s.limit) <= b.most
}

// withinLimitRanges returns the nearest size that a container may have.
func (f *fitting) withinLimitRanges(i int, d dimension, wanted size) size {
	b, was := f.boundsOn(corev1.LimitTypeContainer, d), d.sizeOf(f.before[i])
	if b.allow(wanted) || wanted == was {
		return wanted
	}
	to := size{limit: min(wanted.limit, max(b.most, was.limit))}
	if f.class == corev1.PodQOSGuaranteed {
		to.limit = max(to.limit, b.least)
		to.request = to.limit
	} else {
		to.request = min(max(wanted.request, d.roundUp(b.leastUnder(to.limit))), b.most, cmp.Or(to.limit, b.most))
	}
	// A pod that is older than its LimitRange may have no size that is both allowed and safe.
	if !b.allow(to) || to.limit > max(wanted.limit, was.limit) || to.request < min(wanted.request, was.request) {
		to = was
	}
	f.note(i, d.because(LimitRange, "A LimitRange does not allow a request of %s.", d.format(wanted.request)))
	return to
}

package sizing

import (
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// totalOf returns what a whole pod is charged.
func (d dimension) totalOf(pod *corev1.Pod, options resourcehelper.PodResourcesOptions) size {
	return size{request: d.in(resourcehelper.PodRequests(pod, options)), limit: d.in(resourcehelper.PodLimits(pod, options))}
}

func (d dimension) chargeOf(pod *corev1.Pod) size {
	return d.totalOf(pod, resourcehelper.PodResourcesOptions{})
}

// checkTotals leaves a resource as it was in every container, if the pod as a whole may not have the new size.
// A raised memory limit stays where it can, since it ends an OOM loop and takes no room.
func (f *fitting) checkTotals(d dimension) {
	var changed []int
	for i := range f.before {
		if d.sizeOf(f.before[i]) != d.sizeOf(f.after[i]) {
			changed = append(changed, i)
		}
	}
	if len(changed) == 0 {
		return
	}
	reason, refused := f.refusal(d)
	if !refused {
		return
	}
	for _, i := range changed {
		limit, alone := d.sizeOf(f.after[i]).limit, d == memory && f.mayRaiseLimitAlone(i)
		if d.restore(f.after[i], f.before[i]); alone {
			d.resize(f.after[i], size{request: d.sizeOf(f.before[i]).request, limit: limit})
		}
		f.note(i, reason)
	}
	if _, refused := f.refusal(d); refused {
		for _, i := range changed {
			d.restore(f.after[i], f.before[i])
		}
	}
}

// mayRaiseLimitAlone reports whether a container's new memory limit can go with its old request.
func (f *fitting) mayRaiseLimitAlone(i int) bool {
	was, is := memory.sizeOf(f.before[i]), memory.sizeOf(f.after[i])
	if is.limit <= was.limit || f.class == corev1.PodQOSGuaranteed {
		return false
	}
	ofPod := size{request: memory.chargeOf(f.pod).request, limit: memory.chargeOf(f.sized).limit}
	return f.boundsOn(corev1.LimitTypeContainer, memory).allow(size{request: was.request, limit: is.limit}) &&
		f.boundsOn(corev1.LimitTypePod, memory).allow(ofPod)
}

func (f *fitting) refusal(d dimension) (_ Reason, refused bool) {
	was, is := d.chargeOf(f.pod), d.chargeOf(f.sized)
	if !f.boundsOn(corev1.LimitTypePod, d).allow(d.totalOf(f.sized, resourcehelper.PodResourcesOptions{ExcludeOverhead: true})) {
		return d.because(LimitRange, "A LimitRange does not allow the pod a total of %s.", d.format(is.request)), true
	}
	if quota := f.exceededQuota(d, was, is); quota != "" {
		return d.because(ResourceQuota, "ResourceQuota %s has no room to raise every replica.", quota), true
	}
	if is.request > was.request && !f.someNodeHolds(f.needFor(d)) {
		return d.because(NodeSize, "No node that the pod may run on has room for it with %s.", d.format(is.request)), true
	}
	return Reason{}, false
}

// exceededQuota names a quota that a raise would exceed, or returns "". A scoped quota is taken to apply.
func (f *fitting) exceededQuota(d dimension, was, is size) string {
	quotas := cluster.InNamespace(f.cluster.ResourceQuotas, f.pod.Namespace)
	if len(quotas) == 0 || is.request <= was.request && is.limit <= was.limit {
		return ""
	}
	more := f.growthOfAllReplicas(d, was, is)
	for _, quota := range quotas {
		exceeds := func(name corev1.ResourceName, growth int64) bool {
			hard, limited := quota.Spec.Hard[name]
			return limited && d.amount(quota.Status.Used[name])+growth > d.amount(hard)
		}
		if is.request > was.request && (exceeds(d.name, more.request) || exceeds("requests."+d.name, more.request)) ||
			is.limit > was.limit && exceeds("limits."+d.name, more.limit) {
			return quota.Name
		}
	}
	return ""
}

// growthOfAllReplicas counts those that are yet to be created too. Otherwise
// the first raises could use up the quota that the last replica needs to exist.
func (f *fitting) growthOfAllReplicas(d dimension, was, is size) size {
	var all size
	grow := func(from size, count int) {
		all.request += max(0, is.request-from.request) * int64(count)
		all.limit += max(0, is.limit-from.limit) * int64(count)
	}
	if f.pod.Status.Phase == "" {
		was = size{}
	}
	grow(was, 1)
	if len(f.owners) == 0 {
		return all
	}
	counted := 1
	for _, sibling := range f.cluster.PodsOf(f.owners[0]) {
		if cluster.IsActive(sibling) && sibling.Name != f.pod.Name {
			grow(d.chargeOf(sibling), 1)
			counted++
		}
	}
	if owner := f.cluster.Workload(f.owners[0]); owner != nil {
		grow(size{}, max(0, owner.Replicas-counted))
	}
	return all
}

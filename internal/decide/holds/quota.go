package holds

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"
)

// quotaAgainstSecond names a quota that would refuse a second pod like this
// one, or returns "". A scoped quota is taken to apply: being wrong keeps a
// node, and only while that quota is full.
func (c *Checker) quotaAgainstSecond(pod *corev1.Pod) string {
	var charges corev1.ResourceList
	for _, quota := range c.cluster.ResourceQuotas {
		if quota.Namespace != pod.Namespace {
			continue
		}
		if charges == nil {
			charges = c.quotaCharges(pod)
		}
		for name, limit := range quota.Spec.Hard {
			if charge, charged := charges[name]; charged {
				total := quota.Status.Used[name].DeepCopy()
				total.Add(charge)
				if total.Cmp(limit) > 0 {
					return quota.Name
				}
			}
		}
	}
	return ""
}

// quotaCharges returns what the pod's replacement would be charged, under each name that a quota may use.
func (c *Checker) quotaCharges(pod *corev1.Pod) corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	charges := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	charge := func(name corev1.ResourceName, amount resource.Quantity) {
		if amount.Cmp(charges[name]) > 0 {
			charges[name] = amount
		}
	}
	for _, version := range []*corev1.Pod{pod, {Spec: c.cluster.OwnerOf(pod).Template.Spec}} {
		for name, amount := range resourcehelpers.PodRequests(version, resourcehelpers.PodResourcesOptions{}) {
			charge(name, amount)
			charge("requests."+name, amount)
		}
		for name, amount := range resourcehelpers.PodLimits(version, resourcehelpers.PodResourcesOptions{}) {
			charge("limits."+name, amount)
		}
	}
	return charges
}

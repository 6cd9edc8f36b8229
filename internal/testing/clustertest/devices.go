package clustertest

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
)

const (
	// DeviceDriver publishes the test devices, which are all of DeviceClass.
	DeviceDriver = "gpu.example.com"
	// DeviceClass selects every test device.
	DeviceClass = "gpu"
)

// Device gives a node one device.
func (b *Builder) Device(node string) {
	if len(b.DeviceClasses) == 0 {
		b.DeviceClasses = append(b.DeviceClasses, &resourcev1.DeviceClass{ObjectMeta: Meta("", DeviceClass)})
	}
	b.ResourceSlices = append(b.ResourceSlices, &resourcev1.ResourceSlice{ObjectMeta: Meta("", node+"-devices"), Spec: resourcev1.ResourceSliceSpec{
		Driver: DeviceDriver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1}, Devices: []resourcev1.Device{{Name: "gpu-0"}},
	}})
}

// ClaimDevice gives a pod the device of its node, through a claim made from a template.
func (b *Builder) ClaimDevice(pod *corev1.Pod) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: Meta(pod.Namespace, pod.Name+"-gpu")}
	claim.OwnerReferences = OwnedBy("v1", "Pod", pod.Name)
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{
		Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: DeviceClass, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1},
	}}
	claim.Status = resourcev1.ResourceClaimStatus{
		ReservedFor: []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}},
		Allocation: &resourcev1.AllocationResult{
			NodeSelector: NodesWith(corev1.LabelHostname, pod.Spec.NodeName),
			Devices: resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{
				{Request: "gpu", Driver: DeviceDriver, Pool: pod.Spec.NodeName, Device: "gpu-0"},
			}},
		},
	}
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("gpu")}}
	pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "gpu", ResourceClaimName: &claim.Name}}
	b.ResourceClaims = append(b.ResourceClaims, claim)
	return claim
}

package yandex

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"strconv"

	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/nodetemplate"
)

// poolLabel is the node label whose value is the ID of the node's group.
const poolLabel = "yandex.cloud/node-group-id"

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// Template returns the node that the group's next machine would become.
func (b *backend) Template(ctx context.Context, id pools.ID) (*corev1.Node, error) {
	spec, err := b.readSpec(ctx, id)
	if err != nil {
		return nil, err
	}
	cluster, err := b.readCluster(ctx)
	if err != nil {
		return nil, err
	}
	template := spec.GetNodeTemplate()
	resources, disk := template.GetResourcesSpec(), template.GetBootDiskSpec().GetDiskSize()
	// There is no region, because Yandex's nodes have no such label.
	next := nodetemplate.Machine{
		Name:             "template-" + string(id),
		InstanceType:     template.GetPlatformId(),
		Zone:             firstZone(spec),
		CPU:              *resource.NewQuantity(resources.GetCores(), resource.DecimalSI),
		Memory:           *resource.NewQuantity(resources.GetMemory(), resource.BinarySI),
		EphemeralStorage: *resource.NewQuantity(disk, resource.BinarySI),
		MaxPods:          maxPods(cluster.GetIpAllocationPolicy().GetNodeIpv4CidrMaskSize()),
		GPUs:             resources.GetGpus(),
		Reserved:         reserved(resources, disk),
		Labels:           nodeLabels(spec),
	}
	for _, taint := range spec.GetNodeTaints() {
		effect, err := nodetemplate.ParseEffect(taint.GetEffect().String())
		if err != nil {
			return nil, fmt.Errorf("taint %q of node group %s: %w", taint.GetKey(), id, err)
		}
		next.Taints = append(next.Taints, corev1.Taint{Key: taint.GetKey(), Value: taint.GetValue(), Effect: effect})
	}
	return next.Node()
}

func firstZone(spec *k8s.NodeGroup) string {
	if locations := spec.GetAllocationPolicy().GetLocations(); len(locations) > 0 {
		return locations[0].GetZoneId()
	}
	return ""
}

// nodeLabels include those that Yandex's DaemonSets select, so that the autoscaler leaves room for their pods.
func nodeLabels(spec *k8s.NodeGroup) map[string]string {
	template := spec.GetNodeTemplate()
	labels := map[string]string{
		poolLabel:                                           spec.GetId(),
		"yandex.cloud/preemptible":                          strconv.FormatBool(template.GetSchedulingPolicy().GetPreemptible()),
		"yandex.cloud/pci-topology":                         "k8s",
		"beta.kubernetes.io/os":                             "linux",
		"node.kubernetes.io/kube-proxy-ds-ready":            "true",
		"node.kubernetes.io/masq-agent-ds-ready":            "true",
		"node.kubernetes.io/node-problem-detector-ds-ready": "true",
	}
	if zone := firstZone(spec); zone != "" {
		labels[corev1.LabelFailureDomainBetaZone] = zone
	}
	if template.GetResourcesSpec().GetGpus() > 0 && template.GetGpuSettings().GetGpuEnvironment() != k8s.GpuSettings_RUNC {
		labels["node.kubernetes.io/nvidia-device-plugin-ds-ready"] = "true"
	}
	maps.Copy(labels, spec.GetNodeLabels())
	return labels
}

// maxPods is half the addresses of a node's subnet, up to the kubelet's default.
func maxPods(maskSize int64) int64 {
	const defaultMaskSize, addressBits = 24, 32
	return min(nodetemplate.DefaultMaxPods, int64(1)<<max(addressBits-1-cmp.Or(maskSize, defaultMaskSize), 0))
}

// bracket is a share of the part of an amount that lies between the last bracket and upTo.
type bracket struct {
	upTo  float64
	share float64
}

// What Yandex documents that it reserves, in millicores and bytes.
var (
	cpuBrackets    = []bracket{{1000, 0.06}, {2000, 0.01}, {4000, 0.005}, {math.Inf(1), 0.0025}}
	memoryBrackets = []bracket{{4 * gibibyte, 0.25}, {8 * gibibyte, 0.2}, {16 * gibibyte, 0.1}, {128 * gibibyte, 0.06}, {math.Inf(1), 0.02}}
)

const evictionThreshold = 100 * mebibyte

func reserved(resources *k8s.ResourcesSpec, disk int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(shareOf(resources.GetCores()*1000, cpuBrackets), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(shareOf(resources.GetMemory(), memoryBrackets)+evictionThreshold, resource.BinarySI),
		// Yandex gives no figure. Too much room would buy nodes that a pod does not fit.
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(disk*6/10, resource.BinarySI),
	}
}

func shareOf(amount int64, brackets []bracket) int64 {
	var total, from float64
	for _, b := range brackets {
		total += b.share * max(min(float64(amount), b.upTo)-from, 0)
		from = b.upTo
	}
	return int64(math.Round(total))
}

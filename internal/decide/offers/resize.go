package offers

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/pools/cost"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
	// usableMemory is the share of a machine's memory that its kernel reports, where no node shows that.
	usableMemory = 0.95
)

// Like returns an offer of a pool for a machine like a node, but of another type, and perhaps spot.
func Like(v *decide.View, p *decide.Pool, model *decide.Node, t Type, spot bool) *decide.Offer {
	node, own := blankOf(model.Node), typeOf(v, model)
	if len(model.Status.Capacity) == 0 && own.Cores > 0 {
		// What the node reserves then shows against its type.
		node.Status.Capacity[corev1.ResourceCPU] = milli(millicores(own.Cores))
	}
	relabel(node, own, t)
	if spot && !cluster.IsSpot(node) {
		makeSpot(node, own.Cloud)
	}
	resize(node, own, t)
	offer := &decide.Offer{Pool: p, Model: model, Template: node}
	complete(v, offer)
	return offer
}

func makeSpot(node *corev1.Node, cloud ebbv1.Cloud) {
	switch {
	case cluster.KarpenterLabel(node) != "" || cloud == "":
		node.Labels[cluster.CapacityTypeLabel] = cluster.SpotCapacity
	case cloud == ebbv1.AWS:
		node.Labels["eks.amazonaws.com/capacityType"] = "SPOT"
	case cloud == ebbv1.Google:
		node.Labels["cloud.google.com/gke-spot"] = "true"
	}
	if cloud == ebbv1.Azure {
		const priority = "kubernetes.azure.com/scalesetpriority"
		node.Labels[priority] = "spot"
		if cluster.KarpenterLabel(node) == "" {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: priority, Value: "spot", Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

// typeLabel matches the keys by which Karpenter's providers and GKE describe a type.
var typeLabel = regexp.MustCompile(`^(?:karpenter\.k8s\.aws/instance|eks\.amazonaws\.com/instance|karpenter\.azure\.com/sku|kubernetes\.azure\.com/sku|karpenter\.kwok\.sh/instance|cloud\.google\.com/machine)-(.+)$`)

// familyTraits are the ends of those keys whose values are the same throughout a family.
var familyTraits = []string{"category", "family", "generation", "hypervisor", "cpu-manufacturer", "gpu-name", "gpu-manufacturer", "series", "version"}

// relabel changes the labels that describe a type, and drops those whose new values are not known.
func relabel(node *corev1.Node, own, t Type) {
	if t.Name == own.Name {
		return
	}
	known := t.traits()
	for key := range maps.Clone(node.Labels) {
		switch parts := typeLabel.FindStringSubmatch(key); {
		case key == corev1.LabelInstanceType:
			node.Labels[key] = t.Name
		case parts == nil, t.Family() == own.Family() && slices.Contains(familyTraits, parts[1]):
		case known[parts[1]] != "":
			node.Labels[key] = known[parts[1]]
		default:
			delete(node.Labels, key)
		}
	}
	node.Labels[corev1.LabelInstanceTypeStable] = t.Name
	if t.Architecture != "" {
		node.Labels[corev1.LabelArchStable], node.Status.NodeInfo.Architecture = t.Architecture, t.Architecture
	}
}

// traits returns the values that follow from a type's name and shape, by the end of their label's key.
func (t Type) traits() map[string]string {
	traits := map[string]string{"cpu": strconv.Itoa(int(t.Cores)), "memory": strconv.Itoa(int(t.MemoryGiB * 1024)), "name": t.Name}
	lineage, isOrdinary := t.lineage()
	switch {
	case !isOrdinary:
	case t.Cloud == ebbv1.AWS:
		traits["family"], traits["size"], _ = strings.Cut(t.Name, ".")
		traits["category"], traits["generation"] = t.Name[:1], strconv.Itoa(lineage.generation)
	case t.Cloud == ebbv1.Azure:
		traits["family"], traits["version"] = t.Family()[:1], strconv.Itoa(lineage.generation)
	case t.Cloud == ebbv1.Google:
		traits["family"] = t.Family()
	}
	return traits
}

// resize gives a node another type's resources. It reserves what the cloud does by default, and as much more as the node does now.
func resize(node *corev1.Node, own, t Type) {
	if t.Name == own.Name {
		return
	}
	capacity, allocatable := node.Status.Capacity, node.Status.Allocatable
	usable, ownPods := usableMemory, allocatable.Pods().Value()
	if own.MemoryGiB > 0 {
		usable = min(1, float64(capacity.Memory().Value())/gibibyte/own.MemoryGiB)
	}
	pods := podLimit(own, ownPods, t)
	usual, wanted := reservedOn(own, ownPods), reservedOn(t, pods)
	milliCPU, memory := millicores(t.Cores), int64(t.MemoryGiB*1024*usable)*mebibyte
	ownMilliCPU := capacity.Cpu().MilliValue()
	if own.Cores > 0 {
		ownMilliCPU = min(ownMilliCPU, millicores(own.Cores)) // A shared core shows as two.
	}
	wanted.milliCPU += max(0, ownMilliCPU-allocatable.Cpu().MilliValue()-usual.milliCPU)
	wanted.memory += max(0, capacity.Memory().Value()-allocatable.Memory().Value()-usual.memory)

	capacity[corev1.ResourceCPU], allocatable[corev1.ResourceCPU] = milli(milliCPU), milli(milliCPU-wanted.milliCPU)
	capacity[corev1.ResourceMemory], allocatable[corev1.ResourceMemory] = bytes(memory), bytes(memory-wanted.memory)
	capacity[corev1.ResourcePods], allocatable[corev1.ResourcePods] = count(int(pods)), count(int(pods))
	for name, amount := range allocatable {
		if cost.IsGPU(name) && own.GPUs > 0 {
			allocatable[name] = count(int(float64(amount.Value()) * t.GPUs / own.GPUs))
			capacity[name] = allocatable[name]
		}
	}
}

func milli(n int64) resource.Quantity {
	return *resource.NewMilliQuantity(max(n, 0), resource.DecimalSI)
}
func bytes(n int64) resource.Quantity { return *resource.NewQuantity(max(n, 0), resource.BinarySI) }

// podLimit keeps a node's own, unless that is the one which EKS gives its type for its network interfaces.
func podLimit(own Type, ownPods int64, t Type) int64 {
	isDefault := ownPods == addresses(own) || ownPods == eksPodLimit(own) || own.isBurstable() && ownPods < 110
	if own.Cloud != ebbv1.AWS || !isDefault {
		return ownPods
	}
	return eksPodLimit(t)
}

// addresses is how many pods the network interfaces of an ordinary AWS type serve.
func addresses(t Type) int64 {
	switch {
	case t.Cores <= 1:
		return 8
	case t.Cores <= 2:
		return 29
	case t.Cores <= 8:
		return 58
	case t.Cores <= 48:
		return 234
	}
	return 737
}

func eksPodLimit(t Type) int64 {
	if t.Cores < 30 {
		return min(addresses(t), 110)
	}
	return min(addresses(t), 250)
}

type reserve struct{ milliCPU, memory int64 }

// tier reserves a share of what a machine has up to some amount, beyond the tier before.
type tier struct{ upTo, share float64 }

var (
	cpuTiers       = []tier{{1, 0.06}, {2, 0.01}, {4, 0.005}, {math.Inf(1), 0.0025}}
	aksCPUTiers    = []tier{{1, 0.06}, {2, 0.04}, {4, 0.02}, {math.Inf(1), 0.01}}
	gkeMemoryTiers = []tier{{4, 0.25}, {8, 0.2}, {16, 0.1}, {128, 0.06}, {math.Inf(1), 0.02}}
)

func tiered(amount float64, tiers []tier) (sum float64) {
	from := 0.0
	for _, t := range tiers {
		sum, from = sum+t.share*max(0, min(amount, t.upTo)-from), t.upTo
	}
	return sum
}

// reservedOn is what EKS, AKS or GKE keep from pods by default.
func reservedOn(t Type, pods int64) reserve {
	const evictionThreshold = 100 * mebibyte
	switch t.Cloud {
	case ebbv1.AWS:
		return reserve{millicores(tiered(t.Cores, cpuTiers)), (255+11*pods)*mebibyte + evictionThreshold}
	case ebbv1.Azure:
		return reserve{millicores(tiered(t.Cores, aksCPUTiers)), min((50+20*pods)*mebibyte, int64(t.MemoryGiB*gibibyte/4)) + evictionThreshold}
	case ebbv1.Google:
		return reserve{millicores(tiered(t.Cores, cpuTiers)), int64(gibibyte*tiered(t.MemoryGiB, gkeMemoryTiers)) + evictionThreshold}
	}
	return reserve{}
}

func millicores(cores float64) int64 { return int64(math.Round(cores * 1000)) }

package machines

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/pools/cost"
)

const (
	// headroom is how many times the planned machines a new group may have, so that the autoscaler can grow it too.
	headroom = 2
	// longestStem is how much of a pool's name a new group's has room for.
	longestStem = 16
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func cloudOf(node *corev1.Node) ebbv1.Cloud {
	if list, _ := prices.Find(cluster.InstanceType(node)); list != nil {
		return list.Cloud
	}
	return ""
}

// groupName names the group that would launch an offer. A NodePool serves every type and zone.
func groupName(p *decide.Pool, offer *decide.Offer) string {
	stem := p.Name
	if len(stem) > longestStem {
		stem = stem[:longestStem-4] + digest(stem)
	}
	parts := []string{stem, cluster.InstanceType(offer.Template), offer.Zone()[max(0, len(offer.Zone())-2):]}
	if p.IsKarpenters() {
		parts = []string{p.Name, cluster.PlatformOf(offer.Template).Architecture}
	}
	if cluster.IsSpot(offer.Template) {
		parts = append(parts, "spot")
	}
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(strings.Join(parts, "-")), "-"), "-")
	if cloudOf(offer.Template) == ebbv1.Azure && !p.IsKarpenters() {
		// AKS allows twelve letters and digits.
		letters := strings.TrimLeft(strings.ReplaceAll(name, "-", ""), "0123456789")
		return letters[:min(len(letters), 7)] + digest(name)
	}
	return name
}

// digest has four characters that tell apart the names that were cut.
func digest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:2])
}

// groupsFor returns what has to be created for a pool's new machines.
func groupsFor(p *decide.Pool, launched []decide.Machine) (groups []ebbv1.NewGroup) {
	byGroup := map[string][]decide.Machine{}
	for _, machine := range launched {
		byGroup[machine.Pool.Name] = append(byGroup[machine.Pool.Name], machine)
	}
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		machines := byGroup[name]
		node := machines[0].Template
		group := ebbv1.NewGroup{Name: name, Machines: len(machines), Spot: cluster.IsSpot(node)}
		types, zones := sets.New[string](), sets.New[string]()
		for _, machine := range machines {
			types.Insert(cluster.InstanceType(machine.Template))
			zones.Insert(machine.Zone())
		}
		group.Types, group.Zones = sets.List(types), sets.List(zones.Delete(""))
		if p.IsKarpenters() {
			group.Manifest = nodePoolFor(p, group, node)
		} else {
			group.Node = &ebbv1.NewNode{Labels: node.Labels, Taints: node.Spec.Taints, Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable}
			group.Command, group.Manifest = nodeGroupFor(group, node)
		}
		groups = append(groups, group)
	}
	return groups
}

func operatorsLabels(node *corev1.Node) map[string]string {
	labels := maps.Clone(node.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !cluster.IsOperatorsLabel(key) })
	return labels
}

func toYAML[T nodePool | eksctlFile](object T) string {
	data, err := yaml.Marshal(object)
	utilruntime.Must(err) // It holds only strings and numbers.
	return string(data)
}

// nodePool is a NodePool with the parts of its template that Ebb does not read.
type nodePool struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        named `json:"metadata"`
	Spec            struct {
		Disruption struct {
			ConsolidationPolicy string `json:"consolidationPolicy"`
			ConsolidateAfter    string `json:"consolidateAfter"`
		} `json:"disruption"`
		Template struct {
			Metadata named `json:"metadata,omitzero"`
			Spec     struct {
				cluster.NodeClaimTemplateSpec `json:",inline"`
				Taints                        []corev1.Taint `json:"taints,omitempty"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type named struct {
	Name   string            `json:"name,omitempty"`
	Region string            `json:"region,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
}

func nodePoolFor(old *decide.Pool, group ebbv1.NewGroup, node *corev1.Node) string {
	pool := nodePool{Metadata: named{Name: group.Name}}
	pool.SetGroupVersionKind(cluster.NodePoolKind.GroupVersionKind)
	pool.Spec.Disruption.ConsolidationPolicy, pool.Spec.Disruption.ConsolidateAfter = cluster.WhenEmpty, "5m"
	template, capacityType := &pool.Spec.Template, cluster.OnDemandCapacity
	if labels := operatorsLabels(node); len(labels) > 0 {
		template.Metadata.Labels = labels
	}
	if group.Spot {
		capacityType = cluster.SpotCapacity
	}
	in := func(key string, values ...string) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
	}
	template.Spec.Taints = node.Spec.Taints
	template.Spec.NodeClassRef = cmp.Or(old.NodePool.Spec.Template.Spec.NodeClassRef, cluster.NodeClassRef{Group: "GROUP", Kind: "KIND", Name: "NODE_CLASS"})
	template.Spec.Requirements = []corev1.NodeSelectorRequirement{in(corev1.LabelInstanceTypeStable, group.Types...), in(cluster.CapacityTypeLabel, capacityType)}
	if len(group.Zones) > 0 {
		template.Spec.Requirements = append(template.Spec.Requirements, in(corev1.LabelTopologyZone, group.Zones...))
	}
	return toYAML(pool)
}

// eksctlFile is eksctl's, whose flags cannot give a group taints.
type eksctlFile struct {
	metav1.TypeMeta   `json:",inline"`
	Metadata          named         `json:"metadata"`
	ManagedNodeGroups []eksctlGroup `json:"managedNodeGroups"`
}

type eksctlGroup struct {
	Name              string            `json:"name"`
	InstanceTypes     []string          `json:"instanceTypes"`
	Spot              bool              `json:"spot,omitempty"`
	AvailabilityZones []string          `json:"availabilityZones,omitempty"`
	PrivateNetworking bool              `json:"privateNetworking"`
	MinSize           int               `json:"minSize"`
	DesiredCapacity   int               `json:"desiredCapacity"`
	MaxSize           int               `json:"maxSize"`
	Labels            map[string]string `json:"labels,omitempty"`
	Taints            []corev1.Taint    `json:"taints,omitempty"`
	PropagateASGTags  bool              `json:"propagateASGTags"`
}

// nodeGroupFor returns the command that creates an empty group, and the file that it reads, if any. Both are empty for another
// cloud, and for Windows and GPUs, whose images and drivers a node does not show.
func nodeGroupFor(group ebbv1.NewGroup, node *corev1.Node) (command, file string) {
	if cluster.PlatformOf(node).OS == string(corev1.Windows) || cost.GPUs(node.Status.Allocatable) > 0 {
		return "", ""
	}
	labels, most, pods := operatorsLabels(node), strconv.Itoa(headroom*group.Machines), node.Status.Allocatable.Pods().String()
	var pairs, taints []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	for _, taint := range node.Spec.Taints {
		if cluster.IsOperatorsLabel(taint.Key) {
			taints = append(taints, fmt.Sprintf("%s=%s:%s", taint.Key, taint.Value, taint.Effect))
		}
	}
	var args []string
	with := func(wanted bool, more ...string) {
		if wanted {
			args = append(args, more...)
		}
	}
	switch cloudOf(node) {
	case ebbv1.AWS:
		return text.Command("eksctl", "create", "nodegroup", "--config-file", group.Name+".yaml"), toYAML(eksctlFile{
			TypeMeta: metav1.TypeMeta{APIVersion: "eksctl.io/v1alpha5", Kind: "ClusterConfig"},
			Metadata: named{Name: cmp.Or(node.Labels["alpha.eksctl.io/cluster-name"], "CLUSTER"), Region: cluster.Region(node)},
			ManagedNodeGroups: []eksctlGroup{{
				Name: group.Name, InstanceTypes: group.Types, Spot: group.Spot, AvailabilityZones: group.Zones, PrivateNetworking: true,
				MaxSize: headroom * group.Machines, Labels: labels, Taints: node.Spec.Taints, PropagateASGTags: true,
			}},
		})
	case ebbv1.Azure:
		with(true, "az", "aks", "nodepool", "add", "--resource-group", "GROUP", "--cluster-name", "CLUSTER", "--name", group.Name, "--node-vm-size", group.Types[0],
			"--max-pods", pods, "--node-count", "0", "--enable-cluster-autoscaler", "--min-count", "0", "--max-count", most)
		// AKS labels a zone as region-1, and a node in none as 0.
		if zone, inZone := strings.CutPrefix(node.Labels[corev1.LabelTopologyZone], cluster.Region(node)+"-"); inZone {
			with(true, "--zones", zone)
		}
		with(group.Spot, "--priority", "Spot")
		with(len(pairs) > 0, append([]string{"--labels"}, pairs...)...)
		with(len(taints) > 0, "--node-taints", strings.Join(taints, ","))
	case ebbv1.Google:
		with(true, "gcloud", "container", "node-pools", "create", group.Name, "--cluster", "CLUSTER", "--machine-type", group.Types[0],
			"--max-pods-per-node", pods, "--num-nodes", "0", "--enable-autoscaling", "--min-nodes", "0", "--max-nodes", most)
		with(len(group.Zones) > 0, "--node-locations", strings.Join(group.Zones, ","))
		with(group.Spot, "--spot")
		with(len(pairs) > 0, "--node-labels", strings.Join(pairs, ","))
		with(len(taints) > 0, "--node-taints", strings.Join(taints, ","))
	default:
		return "", ""
	}
	return text.Command(args[0], args[1:]...), ""
}

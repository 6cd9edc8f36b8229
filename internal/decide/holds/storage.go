package holds

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/settings/scratch"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// localStorage holds a pod that keeps data on its node.
func (c *Checker) localStorage(s subject) []Hold {
	if s.isMarkedSafe() || !c.settings.AutoscalerProfile.SkipNodesWithLocalStorage {
		return nil
	}
	// The autoscaler does not trim these names, so neither does Ebb.
	expendable := strings.FieldsFunc(s.Annotations[safeToEvictVolumes], func(r rune) bool { return r == ',' })
	all := slices.Clone(expendable)
	var places []string
	for i := range s.Spec.Volumes {
		volume := &s.Spec.Volumes[i]
		if place := c.dataIn(s.Pod, volume); place != "" && !slices.Contains(expendable, volume.Name) {
			all, places = append(all, volume.Name), append(places, fmt.Sprintf("%s (%s)", volume.Name, place))
		}
	}
	if len(places) == 0 {
		return nil
	}
	h := Hold{
		Code: ebbv1.LocalStorage, Remedy: giveUpData,
		Message: fmt.Sprintf("Pod %s keeps data on its node, in %s %s.", s.name(), text.Plural(len(places), "volume", "volumes"), text.List(places)),
	}
	if operator, managed := operators.Of(c.cluster, s.Pod); managed {
		h.Fix = ebbv1.Fix{Advice: operator.Storage}
	} else {
		h.Fix = c.definition(s).Annotate("Keep that data on a persistent volume or, if it can be lost, say so", safeToEvictVolumes, strings.Join(all, ","))
	}
	return []Hold{h}
}

// dataIn says where a volume keeps data that would stay behind on the node, or returns "".
func (c *Checker) dataIn(pod *corev1.Pod, volume *corev1.Volume) string {
	hasMounts := func(c corev1.Container) bool { return len(c.VolumeMounts) > 0 }
	switch {
	case volume.HostPath != nil:
		return "host path " + volume.HostPath.Path
	case volume.EmptyDir == nil:
		return ""
	case volume.EmptyDir.Medium != corev1.StorageMediumMemory && !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), hasMounts):
		return "an emptyDir whose mounts are not shown" // A redacted dump may have lost them.
	}
	if mount := scratch.DataMount(pod, volume, c.settings.ScratchPaths); mount != "" {
		return "an emptyDir at " + mount
	}
	return ""
}

// sharedVolumes holds a pod whose replacement could not attach its volume while another pod keeps that here.
func (c *Checker) sharedVolumes(s subject) []Hold {
	var found []Hold
	for _, name := range cluster.LastingClaimNames(s.Pod) {
		claim, neighbours := c.cluster.Claim(s.Namespace, name), c.cluster.PodsOn(s.Spec.NodeName)
		i := slices.IndexFunc(neighbours, func(other *corev1.Pod) bool {
			return other.Namespace == s.Namespace && other.Name != s.Name && cluster.IsActive(other) && slices.Contains(cluster.LastingClaimNames(other), name)
		})
		if claim == nil || i < 0 || c.attachesToMany(claim) {
			continue
		}
		found = append(found, Hold{
			Code: ebbv1.SharedVolume, Remedy: unshareVolume, Object: ebbv1.ObjectOf("PersistentVolumeClaim", claim),
			Message: fmt.Sprintf("Pod %s shares volume %s with pod %s, and only one node can have it, so neither can start elsewhere while the other runs.", s.name(), name, neighbours[i].Name),
			Fix:     ebbv1.Fix{Advice: "Give each pod a volume of its own, or move the data to a new claim that is ReadWriteMany."},
		})
	}
	return found
}

// attachesToMany goes by the volume if it can, as the attach controller does.
func (c *Checker) attachesToMany(claim *corev1.PersistentVolumeClaim) bool {
	modes := claim.Spec.AccessModes
	if volume := c.cluster.Volume(claim.Spec.VolumeName); volume != nil {
		modes = volume.Spec.AccessModes
	}
	return slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
}

// volumesStoredOn holds a node for the bound volumes that would go with it, used or not.
func (c *Checker) volumesStoredOn(node *corev1.Node) []Hold {
	var found []Hold
	for _, volume := range c.localVolumes[node.Name] {
		ref := volume.Spec.ClaimRef
		claim := c.cluster.Claim(ref.Namespace, ref.Name)
		// During a drain, a volume outlives the claim of an evicted pod by a moment.
		if c.isEphemeral(ref, node) || claim == nil && marks.IsClaimed(node) {
			continue
		}
		fix := ebbv1.Fix{Advice: "Move the data or, if it is not needed, delete the claim. See what uses it", Command: text.Kubectl("-n", ref.Namespace, "describe", "pvc", text.Operand(ref.Name))}
		if claim != nil {
			if operator, managed := operators.Of(c.cluster, claim); managed {
				fix = ebbv1.Fix{Advice: operator.Storage}
			}
		}
		found = append(found, Hold{
			Code: ebbv1.LocalVolume, Remedy: moveVolume, Object: ebbv1.ObjectOf("PersistentVolume", volume), Fix: fix,
			Message: fmt.Sprintf("Volume %s, bound to claim %s/%s, is stored on this node and would be lost with it.", volume.Name, ref.Namespace, ref.Name),
		})
	}
	return found
}

// isEphemeral reports whether a claim was made for one pod, and goes with it.
func (c *Checker) isEphemeral(ref *corev1.ObjectReference, node *corev1.Node) bool {
	if claim := c.cluster.Claim(ref.Namespace, ref.Name); claim != nil && cluster.IsEphemeral(claim) {
		return true
	}
	return slices.ContainsFunc(c.cluster.PodsOn(node.Name), func(pod *corev1.Pod) bool {
		return pod.Namespace == ref.Namespace && slices.Contains(cluster.ClaimNames(pod), ref.Name) && !slices.Contains(cluster.LastingClaimNames(pod), ref.Name)
	})
}

func indexLocalVolumes(c *cluster.Cluster) map[string][]*corev1.PersistentVolume {
	index := map[string][]*corev1.PersistentVolume{}
	var hosts map[string][]*corev1.Node
	for _, volume := range c.PersistentVolumes {
		bound := volume.Spec.ClaimRef != nil && volume.Status.Phase != corev1.VolumeReleased
		if !bound || volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
			continue
		}
		if hosts == nil {
			hosts = indexHosts(c.Nodes)
		}
		required := volume.Spec.NodeAffinity.Required
		// A driver for local disks has a topology key of its own, whose value is
		// the node's name. That is what tells its volumes from zonal ones.
		candidates := nodesNamedIn(required, hosts)
		if len(candidates) == 0 && (volume.Spec.Local != nil || volume.Spec.HostPath != nil) {
			candidates = sets.New(c.Nodes...)
		}
		for node := range candidates {
			if matches, err := schedulinghelpers.MatchNodeSelectorTerms(node, required); matches || err != nil {
				index[node.Name] = append(index[node.Name], volume)
			}
		}
	}
	return index
}

func indexHosts(nodes []*corev1.Node) map[string][]*corev1.Node {
	hosts := map[string][]*corev1.Node{}
	for _, node := range nodes {
		for _, name := range []string{node.Name, node.Labels[corev1.LabelHostname]} {
			hosts[name] = append(hosts[name], node)
		}
	}
	delete(hosts, "")
	return hosts
}

func nodesNamedIn(selector *corev1.NodeSelector, hosts map[string][]*corev1.Node) sets.Set[*corev1.Node] {
	named := sets.New[*corev1.Node]()
	for _, term := range selector.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if requirement.Operator != corev1.NodeSelectorOpIn {
				continue
			}
			for _, value := range requirement.Values {
				named.Insert(hosts[value]...)
			}
		}
	}
	return named
}

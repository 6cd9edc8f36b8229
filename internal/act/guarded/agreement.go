package guarded

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Some controllers write to every node or pod all the time. If any new version
// counted as a change, no drain would end beside them, and no undo would land.

// nodesAgree reports whether a node is still as it was seen, but for heartbeats and other tools' labels and annotations.
func nodesAgree(seen, live *corev1.Node) bool {
	isRead := func(label string) bool {
		return cluster.IsReadAnnotation(label) || strings.Contains(label, "kubernetes.io/")
	}
	return metadataAgrees(seen, live) && !slices.ContainsFunc(changedKeys(seen.Labels, live.Labels), isRead) &&
		equality.Semantic.DeepEqual(seen.Spec, live.Spec) && equality.Semantic.DeepEqual(seen.Status.Allocatable, live.Status.Allocatable) &&
		cluster.IsNodeReady(seen) == cluster.IsNodeReady(live) && marks.MaintenanceSign(seen) == marks.MaintenanceSign(live)
}

// podsAgree is the same for a pod, any of whose labels a selector may read.
func podsAgree(seen, live *corev1.Pod) bool {
	return metadataAgrees(seen, live) && maps.Equal(seen.Labels, live.Labels) && seen.Spec.NodeName == live.Spec.NodeName &&
		seen.Status.Phase == live.Status.Phase && cluster.IsPodReady(seen) == cluster.IsPodReady(live)
}

func metadataAgrees(seen, live cluster.Object) bool {
	return seen.GetUID() == live.GetUID() && seen.GetGeneration() == live.GetGeneration() &&
		seen.GetDeletionTimestamp().Equal(live.GetDeletionTimestamp()) &&
		equality.Semantic.DeepEqual(seen.GetOwnerReferences(), live.GetOwnerReferences()) &&
		!slices.ContainsFunc(changedKeys(seen.GetAnnotations(), live.GetAnnotations()), cluster.IsReadAnnotation)
}

func changedKeys(before, after map[string]string) []string {
	var changed []string
	for key, was := range before {
		if is, kept := after[key]; !kept || is != was {
			changed = append(changed, key)
		}
	}
	for key := range after {
		if _, had := before[key]; !had {
			changed = append(changed, key)
		}
	}
	return changed
}

// mayDependOn reports whether a node's label could decide if the pod's replacement fits there. The pod may be nil.
func mayDependOn(seen *cluster.Cluster, pod *corev1.Pod, label string) bool {
	if pod == nil {
		return false
	}
	specs := []*corev1.PodSpec{&pod.Spec}
	if owner := seen.OwnerOf(marks.AsOwned(pod)); owner != nil {
		specs = append(specs, &owner.Template.Spec)
	}
	for _, claim := range cluster.ClaimNames(pod) {
		volume := seen.VolumeOf(pod.Namespace, claim)
		if volume == nil || volume.Spec.NodeAffinity != nil && selectorReads(volume.Spec.NodeAffinity.Required, label) {
			return true
		}
	}
	return slices.ContainsFunc(specs, func(spec *corev1.PodSpec) bool { return specReads(spec, label) }) ||
		slices.ContainsFunc(seen.Pods, func(other *corev1.Pod) bool { return repelsBy(&other.Spec, label) })
}

func specReads(spec *corev1.PodSpec, label string) bool {
	_, selects := spec.NodeSelector[label]
	spreads := slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == label })
	// A device may be tied to nodes by any label.
	if selects || spreads || len(spec.ResourceClaims) > 0 || repelsBy(spec, label) {
		return true
	}
	affinity := spec.Affinity
	return affinity != nil && (affinity.NodeAffinity != nil && selectorReads(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, label) ||
		affinity.PodAffinity != nil && termsRead(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, label))
}

func repelsBy(spec *corev1.PodSpec, label string) bool {
	return spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil && termsRead(spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, label)
}

func termsRead(terms []corev1.PodAffinityTerm, label string) bool {
	return slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == label })
}

func selectorReads(selector *corev1.NodeSelector, label string) bool {
	return selector != nil && slices.ContainsFunc(selector.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == label })
	})
}

package churn

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// spread is how a ReplicaSet's pods lie over the domains of one topology.
type spread struct {
	key string
	// maxSkew is 0 if the owner has asked for no spread. The pods must then only go on spanning domains.
	maxSkew int
	// left counts the pods by domain, without those that are to go first. fullest is the largest count with them.
	left    map[string]int
	fullest int
}

// sparedBySpreads returns those of a ReplicaSet's pods that a scale-in may take first. It may take any
// few of them, so each is judged as if the earlier ones in its domain had gone, and none elsewhere.
func sparedBySpreads(v *decide.View, replicaSet *cluster.Workload, pods []*corev1.Pod) (spared []*corev1.Pod) {
	spreads, known := spreadsOf(replicaSet, pods[0])
	siblings := v.BoundPodsOf(replicaSet.Ref, "")
	if !known || len(siblings) < 2 {
		return nil
	}
	for _, s := range spreads {
		s.count(v, siblings)
	}
	for _, pod := range pods {
		labels := v.Node(pod.Spec.NodeName).Labels
		if slices.ContainsFunc(spreads, func(s *spread) bool { return !s.spares(labels[s.key]) }) {
			continue
		}
		for _, s := range spreads {
			s.take(labels[s.key])
		}
		spared = append(spared, pod)
	}
	return spared
}

// spreadsOf returns false if a spread counts other pods than the workload's own.
func spreadsOf(replicaSet *cluster.Workload, pod *corev1.Pod) ([]*spread, bool) {
	spreads := []*spread{{key: corev1.LabelHostname}, {key: corev1.LabelTopologyZone}}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if !selectsOnlySiblings(constraint.LabelSelector, replicaSet) {
			return nil, false
		}
		spreads = append(spreads, &spread{key: constraint.TopologyKey, maxSkew: int(constraint.MaxSkew)})
	}
	// Pods that keep apart want as even a spread as there can be.
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			spreads = append(spreads, &spread{key: term.TopologyKey, maxSkew: 1})
		}
		for _, term := range affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			spreads = append(spreads, &spread{key: term.PodAffinityTerm.TopologyKey, maxSkew: 1})
		}
	}
	return spreads, true
}

// selectsOnlySiblings reports whether a selector asks for every label by which the workload knows its pods.
func selectsOnlySiblings(selector *metav1.LabelSelector, replicaSet *cluster.Workload) bool {
	own := replicaSet.Selector()
	if selector == nil || own == nil || len(own.MatchExpressions) > 0 {
		return false
	}
	for key, value := range own.MatchLabels {
		if key != appsv1.DefaultDeploymentUniqueLabelKey && selector.MatchLabels[key] != value {
			return false
		}
	}
	return true
}

func (s *spread) count(v *decide.View, pods []*corev1.Pod) {
	s.left = map[string]int{}
	for _, pod := range pods {
		if n := v.Node(pod.Spec.NodeName); n != nil {
			s.left[n.Labels[s.key]]++
		}
	}
	for _, count := range s.left {
		s.fullest = max(s.fullest, count)
	}
}

func (s *spread) spares(domain string) bool {
	if s.maxSkew > 0 {
		return s.fullest-(s.left[domain]-1) <= s.maxSkew
	}
	return s.left[domain] > 1 || len(s.left) > 2
}

func (s *spread) take(domain string) {
	if s.left[domain]--; s.left[domain] == 0 {
		delete(s.left, domain)
	}
}

package simulator

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
)

// The spread and affinity filters begin by testing selectors against every pod
// in the cluster, which would take most of a plan's time. So they are shown
// only the pods that a selector could match, and only the nodes that bear on
// the counts. They still do all the matching, and reach the same answers.

type label struct{ key, value string }

// anyLabel files a selector that requires no particular label.
var anyLabel = label{}

// requiredLabels returns labels of which a pod must have one to match the selector.
func requiredLabels(selector *metav1.LabelSelector) []label {
	if selector == nil {
		return nil
	}
	if len(selector.MatchLabels) > 0 {
		key := slices.Min(slices.Collect(maps.Keys(selector.MatchLabels)))
		return []label{{key, selector.MatchLabels[key]}}
	}
	for _, requirement := range selector.MatchExpressions {
		if requirement.Operator == metav1.LabelSelectorOpIn {
			labels := make([]label, len(requirement.Values))
			for i, value := range requirement.Values {
				labels[i] = label{requirement.Key, value}
			}
			return labels
		}
	}
	return []label{anyLabel}
}

func antiAffinityTerms(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		return affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// labelsSoughtBy returns the labels of the pods that this one's own rules could count.
func labelsSoughtBy(pod *corev1.Pod) []label {
	terms := antiAffinityTerms(pod)
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		terms = slices.Concat(terms, affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	var sought []label
	for _, term := range terms {
		sought = append(sought, requiredLabels(term.LabelSelector)...)
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		switch {
		case constraint.WhenUnsatisfiable != corev1.DoNotSchedule:
		case constraint.LabelSelector == nil:
			sought = append(sought, anyLabel)
		default:
			sought = append(sought, requiredLabels(constraint.LabelSelector)...)
		}
	}
	return sought
}

// podIndex finds pods, and their nodes, by label.
type podIndex map[label]map[fwk.PodInfo]*Node

func (x podIndex) set(l label, pod fwk.PodInfo, node *Node, present bool) {
	switch {
	case !present:
		if delete(x[l], pod); len(x[l]) == 0 {
			delete(x, l)
		}
	case x[l] == nil:
		x[l] = map[fwk.PodInfo]*Node{pod: node}
	default:
		x[l][pod] = node
	}
}

// matching returns the pods that are filed under any of the labels, or under none in particular.
func (x podIndex) matching(labels map[string]string) map[fwk.PodInfo]*Node {
	if len(x) == 0 {
		return nil
	}
	found := map[fwk.PodInfo]*Node{}
	maps.Copy(found, x[anyLabel])
	for key, value := range labels {
		maps.Copy(found, x[label{key, value}])
	}
	return found
}

// relevance indexes the pods of a snapshot.
type relevance struct {
	// carrying has the pods by their own labels, for the keys that have been asked about.
	carrying podIndex
	keys     sets.Set[string]
	// repelling has the pods by the labels that their required anti-affinity selects, and avoiding by those of the preferred.
	repelling, avoiding podIndex
}

func newRelevance() relevance {
	return relevance{carrying: podIndex{}, keys: sets.New[string](), repelling: podIndex{}, avoiding: podIndex{}}
}

func (r relevance) update(pod fwk.PodInfo, node *Node, present bool) {
	for key := range r.keys {
		if value, ok := pod.GetPod().Labels[key]; ok {
			r.carrying.set(label{key, value}, pod, node, present)
		}
	}
	for _, term := range antiAffinityTerms(pod.GetPod()) {
		for _, l := range requiredLabels(term.LabelSelector) {
			r.repelling.set(l, pod, node, present)
		}
	}
	for _, preferred := range preferredAntiAffinityTerms(pod.GetPod()) {
		for _, l := range requiredLabels(preferred.PodAffinityTerm.LabelSelector) {
			r.avoiding.set(l, pod, node, present)
		}
	}
}

func (r relevance) podsCarrying(l label, nodes []*Node) map[fwk.PodInfo]*Node {
	if !r.keys.Has(l.key) {
		r.keys.Insert(l.key)
		for _, node := range nodes {
			for _, pod := range node.info.Pods {
				r.update(pod, node, true)
			}
		}
	}
	return r.carrying[l]
}

// nodesRepelling returns the nodes with a pod whose anti-affinity could select this one.
func (r relevance) nodesRepelling(pod *corev1.Pod) []fwk.NodeInfo {
	var nodes []fwk.NodeInfo
	for node := range sets.New(slices.Collect(maps.Values(r.repelling.matching(pod.Labels)))...) {
		nodes = append(nodes, node.info)
	}
	return nodes
}

// narrowedNode is a node that lists only some of its pods.
type narrowedNode struct {
	fwk.NodeInfo
	pods []fwk.PodInfo
}

func (n *narrowedNode) GetPods() []fwk.PodInfo { return n.pods }

// narrowTo has the snapshot show what is relevant to one pod, until the returned function is called.
func (s *snapshot) narrowTo(pod *corev1.Pod) (widen func()) {
	s.subject = pod
	sought := labelsSoughtBy(pod)
	if len(sought) == 0 || slices.Contains(sought, anyLabel) {
		return func() { s.subject = nil }
	}
	relevant := map[fwk.PodInfo]*Node{}
	for _, l := range sought {
		maps.Copy(relevant, s.relevance.podsCarrying(l, s.nodes))
	}
	shown := sets.New[*Node]()
	for other, node := range relevant {
		node.narrowed.pods = append(node.narrowed.pods, other)
		shown.Insert(node)
	}
	shown.Insert(s.witnesses(pod, len(shown))...)
	s.listed = make([]fwk.NodeInfo, 0, len(shown))
	for node := range shown {
		s.listed = append(s.listed, &node.narrowed)
	}
	return func() {
		s.subject, s.listed = nil, s.whole
		for node := range shown {
			node.narrowed.pods = node.narrowed.pods[:0]
		}
	}
}

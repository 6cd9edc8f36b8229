package holds

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const templateHash = appsv1.DefaultDeploymentUniqueLabelKey

// hashSelector is a selector that looks at the label which a release takes off a pod.
type hashSelector struct {
	labels.Selector
	// object has the selector, which applies in namespace, or in any if that is empty.
	object, namespace string
}

// selectorByHash names a Service or a NetworkPolicy that would treat the pod differently once it is released, or returns "".
func (c *Checker) selectorByHash(pod *corev1.Pod) string {
	for _, selector := range c.hashSelectors() {
		if (selector.namespace == "" || selector.namespace == pod.Namespace) && selector.Matches(labels.Set(pod.Labels)) != selector.Matches(withoutHash(pod.Labels)) {
			return selector.object
		}
	}
	return ""
}

// budgetSelectsByHash reports whether releasing the pod would change which budgets select it.
func (c *Checker) budgetSelectsByHash(pod *corev1.Pod) bool {
	released := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: withoutHash(pod.Labels)}}
	return !slices.Equal(c.cluster.PDBsFor(pod), c.cluster.PDBsFor(released))
}

func withoutHash(all labels.Set) labels.Set {
	rest := labels.Merge(all, nil)
	delete(rest, templateHash)
	return rest
}

func findHashSelectors(c *cluster.Cluster) []hashSelector {
	var found []hashSelector
	for _, service := range c.Services {
		if _, byHash := service.Spec.Selector[templateHash]; byHash {
			found = append(found, hashSelector{labels.SelectorFromSet(service.Spec.Selector), ebbv1.ObjectOf("Service", service).String(), service.Namespace})
		}
	}
	for _, policy := range c.NetworkPolicies {
		for _, peer := range peersOf(policy) {
			if !cluster.SelectsBy(peer.PodSelector, templateHash) {
				continue
			}
			namespace := policy.Namespace
			if peer.NamespaceSelector != nil {
				namespace = metav1.NamespaceAll
			}
			if selector, err := metav1.LabelSelectorAsSelector(peer.PodSelector); err == nil {
				found = append(found, hashSelector{selector, ebbv1.ObjectOf("NetworkPolicy", policy).String(), namespace})
			}
		}
	}
	return found
}

// peersOf returns the pods that a policy applies to, and those that it lets them talk to.
func peersOf(policy *networkingv1.NetworkPolicy) []networkingv1.NetworkPolicyPeer {
	peers := []networkingv1.NetworkPolicyPeer{{PodSelector: &policy.Spec.PodSelector}}
	for _, rule := range policy.Spec.Ingress {
		peers = append(peers, rule.From...)
	}
	for _, rule := range policy.Spec.Egress {
		peers = append(peers, rule.To...)
	}
	return peers
}

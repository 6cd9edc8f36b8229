package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// The spread filter counts matching pods in each domain, and takes a domain
// that it has not seen to have none. So of the nodes without a matching pod it
// needs only enough to learn whether some domain is empty, and whether there
// are minDomains of them.

// domainsOf groups the nodes by their value of a label.
func (s *snapshot) domainsOf(key string) [][]*Node {
	domains, known := s.domains[key]
	if known {
		return domains
	}
	position := map[string]int{}
	for _, node := range s.nodes {
		value, labelled := node.Object().Labels[key]
		if !labelled {
			continue
		}
		if _, seen := position[value]; !seen {
			position[value], domains = len(domains), append(domains, nil)
		}
		domains[position[value]] = append(domains[position[value]], node)
	}
	s.domains[key] = domains
	return domains
}

// witnesses returns one node from each of enough domains for a pod's spread
// constraints, given how many nodes have pods that they could count.
func (s *snapshot) witnesses(pod *corev1.Pod, hard []corev1.TopologySpreadConstraint, occupied int) []*Node {
	if len(hard) == 0 {
		return nil
	}
	rules := s.admissionOf(pod).nodeRules
	var found []*Node
	for _, constraint := range hard {
		counts := func(node *Node) bool {
			return hasEveryKey(node.Object(), hard) && rules.include(node.Object(), constraint)
		}
		wanted := max(occupied+1, int(ptr.Deref(constraint.MinDomains, 1)))
		for _, domain := range s.domainsOf(constraint.TopologyKey) {
			i := slices.IndexFunc(domain, counts)
			if i < 0 {
				continue
			}
			// The next pod is likely to have the same rules.
			domain[0], domain[i] = domain[i], domain[0]
			found = append(found, domain[0])
			if wanted--; wanted == 0 {
				break
			}
		}
	}
	return found
}

func hardSpreadsOf(pod *corev1.Pod) []corev1.TopologySpreadConstraint {
	return slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
}

func hasEveryKey(node *corev1.Node, constraints []corev1.TopologySpreadConstraint) bool {
	return !slices.ContainsFunc(constraints, func(c corev1.TopologySpreadConstraint) bool {
		_, labelled := node.Labels[c.TopologyKey]
		return !labelled
	})
}

// include applies a constraint's node inclusion policies.
func (r nodeRules) include(node *corev1.Node, c corev1.TopologySpreadConstraint) bool {
	const honor, ignore = corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore
	return (ptr.Deref(c.NodeAffinityPolicy, honor) != honor || r.selects(node)) &&
		(ptr.Deref(c.NodeTaintsPolicy, ignore) != honor || r.tolerates(node))
}

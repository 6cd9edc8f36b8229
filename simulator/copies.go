package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// IsOnePerNode reports whether placing a copy of the pod closes that node to further copies and
// changes the answer for no other. One [Trial] then finds the nodes for any number of copies.
func (s *Simulator) IsOnePerNode(pod *corev1.Pod) bool {
	affinity := s.snapshot.parser.affinityOf(pod)
	terms, ownNamespace := affinity.terms.RequiredAntiAffinityTerms, s.snapshot.parser.namespaceLabels[pod.Namespace]
	repelsItself := slices.ContainsFunc(terms, func(term fwk.AffinityTerm) bool { return term.Matches(pod, ownNamespace) })
	reachesFurther := slices.ContainsFunc(terms, func(term fwk.AffinityTerm) bool { return term.TopologyKey != corev1.LabelHostname })
	return repelsItself && !reachesFurther && len(affinity.seeks) == 0 && len(hardSpreadsOf(pod)) == 0 && !s.mayClaim(pod) &&
		len(s.snapshot.domainsOf(corev1.LabelHostname)) == len(s.Nodes())
}

// mayClaim reports whether a pod may take a volume or a device, which other nodes could have used too.
func (s *Simulator) mayClaim(pod *corev1.Pod) bool {
	for container := range containersOf(pod) {
		for name := range container.Resources.Requests {
			if s.devices.extended.GetDeviceClass(name) != nil {
				return true
			}
		}
	}
	return len(pod.Spec.ResourceClaims) > 0 ||
		slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

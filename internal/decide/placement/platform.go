package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// Causes for which a pod might not start on a node that the scheduler accepts.
const (
	otherOS           simulator.Cause = "OtherOS"
	otherArchitecture simulator.Cause = "OtherArchitecture"
	lacksDriver       simulator.Cause = "LacksDriver"
	serverless        simulator.Cause = "Serverless"
)

// cannotStart says why a pod's replacement might not start on a node, or returns "".
func (s *Simulation) cannotStart(m *mover, to *site) simulator.Cause {
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	switch was := m.origin.platform; {
	case to.serverless:
		return serverless
	case differ(was.OS, to.platform.OS):
		return otherOS
	case differ(was.Architecture, to.platform.Architecture) && !s.runsOn(m, to.platform):
		return otherArchitecture
	case s.missingDriver(m, to) != "":
		return lacksDriver
	}
	return ""
}

// runsOn reports whether a pod's own rules, or other pods, show that it runs on another architecture.
func (s *Simulation) runsOn(m *mover, platform cluster.Platform) bool {
	if namesArchitecture(&m.replacement.Spec, platform.Architecture) {
		return true
	}
	isUnproven := func(c corev1.Container) bool { return !s.provenImages().Has(imageOn{c.Image, platform}) }
	return !slices.ContainsFunc(m.replacement.Spec.Containers, isUnproven) && !slices.ContainsFunc(m.replacement.Spec.InitContainers, isUnproven)
}

func namesArchitecture(spec *corev1.PodSpec, architecture string) bool {
	// GKE taints its Arm nodes, and its users name the architecture in a toleration.
	tolerates := func(t corev1.Toleration) bool { return t.Key == corev1.LabelArchStable && t.Value == architecture }
	if spec.NodeSelector[corev1.LabelArchStable] == architecture || slices.ContainsFunc(spec.Tolerations, tolerates) {
		return true
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return false
	}
	var terms []corev1.NodeSelectorTerm
	if required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = slices.Clone(required.NodeSelectorTerms)
	}
	for _, preferred := range spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	return slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == corev1.LabelArchStable && r.Operator == corev1.NodeSelectorOpIn && slices.Contains(r.Values, architecture)
		})
	})
}

type imageOn struct {
	image    string
	platform cluster.Platform
}

func (s *Simulation) findProvenImages() sets.Set[imageOn] {
	proven := sets.New[imageOn]()
	for i := range s.sites {
		n := &s.sites[i]
		for _, pod := range s.Cluster.PodsOn(n.Name) {
			if !cluster.IsPodReady(pod) {
				continue
			}
			for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				proven.Insert(imageOn{container.Image, n.platform})
			}
		}
	}
	return proven
}

// missingDriver returns a CSI driver that the pod needs and the node lacks, or "".
func (s *Simulation) missingDriver(m *mover, to *site) string {
	for _, driver := range m.drivers {
		if !s.hasDriver(to, driver) {
			return driver
		}
	}
	return ""
}

func (s *Simulation) hasDriver(n *site, driver string) bool {
	name := n.Name
	if n.offer != nil && n.offer.Model != nil {
		name = n.offer.Model.Name
	}
	registered := s.Cluster.CSINode(name)
	return registered != nil && slices.ContainsFunc(registered.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == driver })
}

// driversOf returns the CSI drivers behind a pod's volumes. It leaves out those that
// the pod's own node does not list: a dump may lack them, or the volume may be in-tree.
func (s *Simulation) driversOf(pod *corev1.Pod, origin *site) []string {
	var drivers []string
	for _, volume := range pod.Spec.Volumes {
		if volume.CSI != nil {
			drivers = append(drivers, volume.CSI.Driver)
		}
	}
	for _, claim := range cluster.ClaimNames(pod) {
		switch volume := s.Cluster.VolumeOf(pod.Namespace, claim); {
		case volume == nil:
		case volume.Spec.CSI != nil:
			drivers = append(drivers, volume.Spec.CSI.Driver)
		default:
			drivers = append(drivers, volume.Annotations[migratedTo])
		}
	}
	return slices.DeleteFunc(drivers, func(driver string) bool { return !s.hasDriver(origin, driver) })
}

// migratedTo names the CSI driver that has taken over an in-tree volume.
const migratedTo = "pv.kubernetes.io/migrated-to"

// mayStray is strayFor for a drain, whose pods are mostly steered.
func (s *Simulation) mayStray(m *mover) *site {
	if m.unbound || s.isSteered(m) {
		return nil
	}
	return s.strayFor(m)
}

// strayFor returns a node on which the scheduler, left to itself, could put a replacement that cannot start there.
func (s *Simulation) strayFor(m *mover) *site {
	if !s.hasMixedNodes && len(m.drivers) == 0 {
		return nil
	}
	var trial *simulator.Trial
	for simulated := range s.screenOf(m).Nodes() {
		if to := &s.sites[simulated.Index()]; s.cannotStart(m, to) != "" {
			if trial == nil {
				trial = s.simulator.Try(m.replacement)
			}
			if trial.Fits(simulated) {
				return to
			}
		}
	}
	return nil
}

package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// workloadZone names the pods of one controller in one zone.
type workloadZone struct{ namespace, kind, name, zone string }

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// workloadZoneOf is false for a pod that adds to no workload's presence in a zone.
func workloadZoneOf(pod *corev1.Pod, node *Node) (workloadZone, bool) {
	owner, zone := metav1.GetControllerOfNoCopy(pod), zoneOf(node.Object())
	if owner == nil || zone == "" || pod.DeletionTimestamp != nil {
		return workloadZone{}, false
	}
	return workloadZone{pod.Namespace, owner.Kind, owner.Name, zone}, true
}

// isDown is false for a simulated replacement, which has no conditions.
func isDown(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse
	})
}

func (s *snapshot) countInZone(pod *corev1.Pod, node *Node, delta int) {
	if key, counts := workloadZoneOf(pod, node); counts && !isDown(pod) {
		if s.inZone[key] += delta; s.inZone[key] == 0 {
			delete(s.inZone, key)
		}
	}
}

// podsIn counts a workload's pods in a zone that serve or, as this drain's replacements, are about to.
func (m *move) podsIn(zone workloadZone) (all, departed int) {
	all = m.snapshot.inZone[zone]
	for _, left := range m.departed {
		if key, counts := workloadZoneOf(left.Pod, left.Node); counts && key == zone {
			if departed++; isDown(left.Pod) {
				all++
			}
		}
	}
	return all, departed
}

// keepZones keeps the last pod that a workload has outside one zone from going there too.
func (m *move) keepZones() {
	own, counts := workloadZoneOf(m.pod, m.from)
	if !counts {
		return
	}
	if staying, _ := m.podsIn(own); staying > 1 || staying == 1 && m.from.find(m.pod) == nil {
		return
	}
	var rest workloadZone
	for _, nodes := range m.snapshot.domainsOf(corev1.LabelTopologyZone) {
		other := own
		other.zone = zoneOf(nodes[0].Object())
		if pods, _ := m.podsIn(other); other == own || pods == 0 {
			continue
		}
		if rest.zone != "" {
			return
		}
		rest = other
	}
	if pods, departed := m.podsIn(rest); pods > departed {
		m.require(SingleZone, func(to *corev1.Node) bool { return zoneOf(to) != rest.zone && zoneOf(to) != "" })
	}
}

package simulator

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Causes that the scheduler would overlook. [Preferences.Worsened] returns them.
const (
	SoftSpread       Cause = "SoftSpread"
	SoftAntiAffinity Cause = "SoftAntiAffinity"
	SoftNodeAffinity Cause = "SoftNodeAffinity"
	// SingleZone is a workload that spans zones, and no longer would.
	SingleZone Cause = "SingleZone"
)

// Placement is a pod on a node.
type Placement struct {
	Pod  *corev1.Pod
	Node *Node
}

// Preferences compare destinations with a pod's own node, by what the scheduler
// only scores. They are valid until a pod other than that one comes or goes.
type Preferences struct {
	rules []softRule
	// shunned has the domains that the pod's own preferred anti-affinity would keep it from.
	shunned []domainCounts
}

type softRule struct {
	cause  Cause
	allows func(to *corev1.Node) bool
}

// Preferences returns those that bear on a pod's move from a node. The pods that
// have left it in the same drain count as being there still, so that all of its
// moves are judged against the cluster as it was before the first.
func (s *Simulator) Preferences(pod *corev1.Pod, from *Node, departed []Placement) *Preferences {
	m := &move{Simulator: s, pod: pod, from: from, departed: departed}
	m.keepZones()
	m.keepNodeAffinity()
	m.keepApart()
	m.keepOthersApart()
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.ScheduleAnyway {
			m.keepSpread(constraint)
		}
	}
	return &m.preferences
}

// Worsened returns a rule that would be less true with the pod on the node, and not met. Otherwise it returns "".
func (p *Preferences) Worsened(to *Node) Cause {
	for _, rule := range p.rules {
		if !rule.allows(to.Object()) {
			return rule.cause
		}
	}
	return ""
}

// WantsApart reports whether some node would go against the pod's preferred anti-affinity.
func (p *Preferences) WantsApart() bool { return len(p.shunned) > 0 }

// IsApart reports whether the node meets all of the pod's preferred anti-affinity.
func (p *Preferences) IsApart(to *Node) bool {
	return !slices.ContainsFunc(p.shunned, func(c domainCounts) bool { return c.at(to.Object()) > 0 })
}

// domainCounts counts pods by their nodes' value of one label.
type domainCounts struct {
	key  string
	pods map[string]int
}

func newDomainCounts(key string) domainCounts { return domainCounts{key, map[string]int{}} }

func (c domainCounts) add(node *Node) {
	if value, labelled := node.Object().Labels[c.key]; labelled {
		c.pods[value]++
	}
}

func (c domainCounts) at(node *corev1.Node) int {
	if value, labelled := node.Labels[c.key]; labelled {
		return c.pods[value]
	}
	return 0
}

// move is a pod that is about to leave a node.
type move struct {
	*Simulator
	pod         *corev1.Pod
	from        *Node
	departed    []Placement
	preferences Preferences
}

func (m *move) require(cause Cause, allows func(to *corev1.Node) bool) {
	m.preferences.rules = append(m.preferences.rules, softRule{cause, allows})
}

func isSamePod(a, b *corev1.Pod) bool { return a.Name == b.Name && a.Namespace == b.Namespace }

// wasNeighbour reports whether another pod was on the same node when its drain began.
func (m *move) wasNeighbour(other Placement) bool {
	return other.Node == m.from || slices.ContainsFunc(m.departed, func(left Placement) bool { return isSamePod(left.Pod, other.Pod) })
}

func (m *move) isAnother(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !isSamePod(pod, m.pod)
}

// othersLike yields the other pods that a selector matches.
func (m *move) othersLike(chosen *selector) iter.Seq[Placement] {
	return func(yield func(Placement) bool) {
		for other, node := range m.snapshot.podsMatching(chosen) {
			if m.isAnother(other.Pod) && !yield(Placement{other.Pod, node}) {
				return
			}
		}
	}
}

func (m *move) keepNodeAffinity() {
	affinity := m.pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		return
	}
	// Terms that do not parse prefer nothing.
	if terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err == nil {
		before := terms.Score(m.from.Object())
		m.require(SoftNodeAffinity, func(to *corev1.Node) bool { return terms.Score(to) >= before })
	}
}

// keepApart lets a pod join no more of the pods that it avoids than it leaves behind.
// Those that leave with it were beside it already, so they count only as a second choice.
func (m *move) keepApart() {
	affinity := m.snapshot.parser.affinityOf(m.pod)
	if affinity.isBroken {
		return // The scheduler skips such terms too.
	}
	for i, term := range affinity.terms.PreferredAntiAffinityTerms {
		all, staying := newDomainCounts(term.TopologyKey), newDomainCounts(term.TopologyKey)
		for other := range m.othersLike(affinity.avoids[i]) {
			if term.Matches(other.Pod, m.snapshot.parser.namespaceLabels[other.Pod.Namespace]) {
				if all.add(other.Node); !m.wasNeighbour(other) {
					staying.add(other.Node)
				}
			}
		}
		m.preferences.shunned = append(m.preferences.shunned, all)
		m.requireNoMore(staying)
	}
}

// keepOthersApart is keepApart for the preferences of the pods that stay.
func (m *move) keepOthersApart() {
	var byKey []domainCounts
	for info, node := range maps.Collect(m.snapshot.avoiding.selecting(m.pod)) {
		if !m.isAnother(info.GetPod()) || m.wasNeighbour(Placement{info.GetPod(), node}) {
			continue
		}
		for _, term := range info.GetPreferredAntiAffinityTerms() {
			if !term.Matches(m.pod, m.snapshot.parser.namespaceLabels[m.pod.Namespace]) {
				continue
			}
			i := slices.IndexFunc(byKey, func(c domainCounts) bool { return c.key == term.TopologyKey })
			if i < 0 {
				i, byKey = len(byKey), append(byKey, newDomainCounts(term.TopologyKey))
			}
			byKey[i].add(node)
		}
	}
	for _, counts := range byKey {
		m.requireNoMore(counts)
	}
}

func (m *move) requireNoMore(avoided domainCounts) {
	before := avoided.at(m.from.Object())
	m.require(SoftAntiAffinity, func(to *corev1.Node) bool { return avoided.at(to) <= before })
}

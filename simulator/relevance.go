package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
)

// The spread and affinity filters begin by testing selectors against every pod
// and namespace in the cluster, which would take most of a plan's time. So they
// are shown only the pods that a selector matches, their namespaces, and the nodes
// that bear on the counts. They match those again, and reach the same answers.

// excerpt is the part of a snapshot that bears on one pod.
type excerpt struct {
	// nodes have the pods that its rules count, and repelling those whose anti-affinity selects it.
	nodes, repelling []fwk.NodeInfo
	namespaces       sets.Set[string]
	// counters go with its hard spreads. One that is not nil stands for pods that the nodes leave out.
	counters []*spreadCounter
	basis    basis
}

// narrowedNode is a node that lists only some of its pods.
type narrowedNode struct {
	fwk.NodeInfo
	// of is the excerpt that the rest belongs to.
	of              *excerpt
	isListed        bool
	pods, repelling []fwk.PodInfo
}

func (n *narrowedNode) GetPods() []fwk.PodInfo                         { return n.pods }
func (n *narrowedNode) GetPodsWithRequiredAntiAffinity() []fwk.PodInfo { return n.repelling }

// excerptFor returns what is relevant to one pod. It ends the use of the last excerpt, whose lists it takes over.
func (s *snapshot) excerptFor(pod *corev1.Pod) *excerpt {
	affinity, hard := s.parser.affinityOf(pod), hardSpreadsOf(pod)
	e := &excerpt{namespaces: sets.New(pod.Namespace), counters: make([]*spreadCounter, len(hard))}
	sought := slices.Concat(affinity.seeks, affinity.repels)
	for i, constraint := range hard {
		// The filter counts no pod for an empty selector.
		if chosen := s.parser.spreadOf(pod, constraint); !chosen.labels.Empty() {
			if e.counters[i] = s.counterOf(pod, constraint, chosen); e.counters[i] == nil {
				sought = append(sought, chosen)
			}
		}
	}
	e.basis = s.basisOf(pod, sought, e.counters)
	for _, chosen := range sought {
		for other, node := range s.podsMatching(chosen) {
			listed := e.list(node)
			if listed.pods = withPod(listed.pods, other); other.Pod.Namespace != pod.Namespace {
				e.namespaces.Insert(other.Pod.Namespace)
			}
		}
	}
	for _, node := range s.witnesses(pod, hard, len(e.nodes)) {
		e.list(node)
	}
	for other, node := range s.repelling.selecting(pod) {
		narrowed := e.narrow(node)
		if len(narrowed.repelling) == 0 {
			e.repelling = append(e.repelling, narrowed)
		}
		narrowed.repelling = withPod(narrowed.repelling, other)
	}
	return e
}

func (e *excerpt) narrow(node *Node) *narrowedNode {
	n := &node.narrowed
	if n.of != e {
		n.of, n.isListed, n.pods, n.repelling = e, false, n.pods[:0], n.repelling[:0]
	}
	return n
}

func (e *excerpt) list(node *Node) *narrowedNode {
	n := e.narrow(node)
	if !n.isListed {
		n.isListed, e.nodes = true, append(e.nodes, n)
	}
	return n
}

// withPod adds a pod once, however many rules lead to it.
func withPod(pods []fwk.PodInfo, pod fwk.PodInfo) []fwk.PodInfo {
	if slices.Contains(pods, pod) {
		return pods
	}
	return append(pods, pod)
}

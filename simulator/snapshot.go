package simulator

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"
)

// snapshot is the scheduler's view of the nodes and their pods.
type snapshot struct {
	// The scheduler's own empty snapshot answers for pod groups, which the
	// default profile does not use.
	fwk.SharedLister

	nodes  []*Node
	byName map[string]*Node
	// claimUsers counts the pods that mount each PersistentVolumeClaim.
	claimUsers map[string]int
	inZone     map[workloadZone]int
	room       *room
	parser     *parser
	pods       podIndex
	// repelling has the pods by whom their required anti-affinity selects, and avoiding by the preferred.
	repelling, avoiding ruleIndex
	counters            spreadCounters
	// crowd is the most pods that a spread counts one by one. More get a counter.
	crowd int
	// admissions are by the encoded rules, and domains by topology key.
	admissions     map[string]*admission
	domains        map[string][][]*Node
	comparesTaints bool

	// relabelled is when the labels of a node last changed.
	now, relabelled moment

	whole []fwk.NodeInfo
	// shown is nil unless the snapshot is narrowed to one pod.
	shown *excerpt
}

func newSnapshot(objects []*corev1.Node, namespaces []*corev1.Namespace) *snapshot {
	s := &snapshot{
		SharedLister:   cache.NewEmptySnapshot(),
		claimUsers:     map[string]int{},
		inZone:         map[workloadZone]int{},
		parser:         newParser(namespaces),
		pods:           newPodIndex(),
		repelling:      newRuleIndex(),
		avoiding:       newRuleIndex(),
		counters:       newSpreadCounters(),
		crowd:          defaultCrowd,
		admissions:     map[string]*admission{},
		domains:        map[string][][]*Node{},
		comparesTaints: utilfeature.DefaultFeatureGate.Enabled(features.TaintTolerationComparisonOperators),
	}
	s.setNodes(objects)
	return s
}

// setNodes replaces the list of nodes, and returns the names that are new. Those that stay keep their pods.
// The caller must have dropped the admissions and the counters.
func (s *snapshot) setNodes(objects []*corev1.Node) (added []string) {
	if s.room == nil || !slices.EqualFunc(s.nodes, objects, func(node *Node, object *corev1.Node) bool { return node.Name() == object.Name }) {
		added = s.reindex(objects)
	}
	for i, object := range objects {
		if s.nodes[i].Object() != object {
			s.setObject(s.nodes[i], object)
		}
	}
	return added
}

func (s *snapshot) reindex(objects []*corev1.Node) (added []string) {
	before, staying := s.byName, sets.New[string]()
	for _, object := range objects {
		if staying.Insert(object.Name); before[object.Name] == nil {
			added = append(added, object.Name)
		}
	}
	for _, node := range s.nodes {
		if !staying.Has(node.Name()) {
			for _, pod := range slices.Collect(node.residents()) {
				s.remove(pod, node)
			}
		}
	}
	clear(s.domains)
	s.nodes, s.whole, s.byName, s.room = nil, nil, make(map[string]*Node, len(objects)), newRoom(objects)
	// Scans go through the nodes in order, so they and their amounts lie side by side.
	fresh, width := make([]Node, len(added)), len(s.room.dimensions)
	amounts := make(Amounts, 2*width*len(objects))
	for i, object := range objects {
		node := before[object.Name]
		if node == nil {
			node, fresh = &fresh[0], fresh[1:]
			node.info = framework.NewNodeInfo()
			node.narrowed.NodeInfo = node.info
		}
		node.index, node.room, node.capacity, amounts = i, amounts[:width:width], amounts[width:2*width:2*width], amounts[2*width:]
		s.room.measure(node)
		s.nodes, s.whole, s.byName[object.Name] = append(s.nodes, node), append(s.whole, node.info), node
	}
	return added
}

func (s *snapshot) setObject(node *Node, object *corev1.Node) {
	previous := node.Object()
	if previous != nil && !maps.Equal(previous.Labels, object.Labels) {
		clear(s.domains)
		s.now++
		s.relabelled = s.now
		for pod := range node.Pods() {
			s.countInZone(pod, node, -1)
			defer s.countInZone(pod, node, +1) // By then the node has its new labels.
		}
	}
	node.info.SetNode(object)
	s.room.measure(node)
	s.counters.nodeChanged(node, previous)
	for _, a := range s.admissions {
		a.forget(node)
	}
}

func (s *snapshot) add(pod *resident, node *Node) {
	node.info.AddPodInfo(pod)
	s.changed(pod, node, +1)
}

func (s *snapshot) remove(pod *resident, node *Node) {
	// Callers pass only a pod that they found on the node or put there.
	runtime.Must(node.info.RemovePod(logr.Discard(), pod.GetPod()))
	restorePorts(node, pod.GetPod())
	s.changed(pod, node, -1)
}

// restorePorts gives a node's pods the host ports that they shared with one
// that has left. The scheduler keeps them as a set, and not as a count.
func restorePorts(node *Node, left *corev1.Pod) {
	if len(schedutil.GetHostPorts(left)) == 0 {
		return
	}
	for pod := range node.Pods() {
		for _, port := range schedutil.GetHostPorts(pod) {
			node.info.UsedPorts.Add(port.HostIP, string(port.Protocol), port.HostPort)
		}
	}
}

func (s *snapshot) changed(info *resident, node *Node, delta int) {
	pod, present := info.Pod, delta > 0
	s.now++
	s.pods.update(info, node, present, s.now)
	s.repelling.update(info.affinity.repels, info, node, present, s.now)
	s.avoiding.update(info.affinity.avoids, info, node, present, s.now)
	s.counters.podChanged(info, node, delta)
	s.room.measure(node)
	s.countInZone(pod, node, delta)
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			s.claimUsers[framework.GetNamespacedName(pod.Namespace, claim.ClaimName)] += delta
		}
	}
}

func nodesWith(pods func(fwk.NodeInfo) []fwk.PodInfo, among []fwk.NodeInfo) []fwk.NodeInfo {
	return slices.DeleteFunc(slices.Clone(among), func(node fwk.NodeInfo) bool { return len(pods(node)) == 0 })
}

func (s *snapshot) mayRepel() []fwk.NodeInfo {
	if s.shown == nil {
		return s.whole
	}
	return s.shown.repelling
}

// The rest is the scheduler's lister contract.

func (s *snapshot) NodeInfos() fwk.NodeInfoLister       { return s }
func (s *snapshot) StorageInfos() fwk.StorageInfoLister { return s }
func (s *snapshot) IsPVCUsedByPods(key string) bool     { return s.claimUsers[key] > 0 }

func (s *snapshot) List() ([]fwk.NodeInfo, error) {
	if s.shown == nil {
		return s.whole, nil
	}
	return s.shown.nodes, nil
}

func (s *snapshot) Get(name string) (fwk.NodeInfo, error) {
	node, ok := s.byName[name]
	if !ok {
		return nil, fmt.Errorf("no node %q", name)
	}
	return node.info, nil
}

func (s *snapshot) HavePodsWithAffinityList() ([]fwk.NodeInfo, error) {
	return nodesWith(fwk.NodeInfo.GetPodsWithAffinity, s.whole), nil
}

func (s *snapshot) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return nodesWith(fwk.NodeInfo.GetPodsWithRequiredAntiAffinity, s.mayRepel()), nil
}

func (s *snapshot) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return nodesWith(fwk.NodeInfo.GetPodsWithRequiredNonHostScopedAntiAffinity, s.mayRepel()), nil
}

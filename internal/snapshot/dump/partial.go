package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Below these numbers a mismatch may come from listing the kinds seconds apart, or from writing a cluster by hand.
const (
	manyPods     = 10
	manyNodes    = 10
	severalNodes = 3
)

// signOfPartial says why the objects cannot be a whole cluster, or returns "".
// everyNamespace says that the dump is known to cover all namespaces.
func signOfPartial(o *cluster.Objects, everyNamespace bool) string {
	if len(o.Nodes) == 0 {
		return "the dump has no nodes"
	}
	sign := cmp.Or(lacksCountedPods(o), lacksPodsOfVolumes(o), lacksNodes(o))
	// What a cluster usually runs is weaker evidence, and yields to any sign that -A was given.
	if sign == "" && !everyNamespace && !accountsForNamespaces(o) {
		sign = lacksUsualPods(o)
	}
	if sign == "" {
		return ""
	}
	return "the dump is partial: " + sign
}

func isLargeShare(missing, all int) bool { return missing >= manyPods && 4*missing > all }

// headcount compares the pods of one namespace with what its objects' status says.
type headcount struct {
	// counted and found go by the kind of the pods' controller, and not by its
	// name, so that a rollout between two lists changes nothing.
	counted, found map[string]int
	// deployed and inPDBs count some of the same pods again.
	deployed, inPDBs int
}

func headcounts(o *cluster.Objects) map[string]*headcount {
	counts := map[string]*headcount{}
	in := func(object metav1.Object) *headcount {
		if counts[object.GetNamespace()] == nil {
			counts[object.GetNamespace()] = &headcount{counted: map[string]int{}, found: map[string]int{}}
		}
		return counts[object.GetNamespace()]
	}
	for _, set := range o.ReplicaSets {
		in(set).counted[cluster.ReplicaSetKind.Kind] += int(set.Status.Replicas)
	}
	for _, set := range o.StatefulSets {
		in(set).counted[cluster.StatefulSetKind.Kind] += int(set.Status.Replicas)
	}
	for _, set := range o.DaemonSets {
		in(set).counted[cluster.DaemonSetKind.Kind] += int(set.Status.CurrentNumberScheduled)
	}
	for _, controller := range o.ReplicationControllers {
		in(controller).counted[cluster.ReplicationControllerKind.Kind] += int(controller.Status.Replicas)
	}
	for _, deployment := range o.Deployments {
		in(deployment).deployed += int(deployment.Status.Replicas)
	}
	for _, pdb := range o.PDBs {
		in(pdb).inPDBs += int(pdb.Status.CurrentHealthy)
	}
	for _, pod := range o.Pods {
		owner, _ := cluster.ControllerOf(pod)
		in(pod).found[owner.Kind]++
	}
	for _, h := range counts {
		h.counted[cluster.ReplicaSetKind.Kind] = max(h.counted[cluster.ReplicaSetKind.Kind], h.deployed)
	}
	return counts
}

func (h *headcount) compare() (counted, missing int) {
	for kind, n := range h.counted {
		counted += n
		missing += max(0, n-h.found[kind])
	}
	if len(h.found) == 0 {
		// PDBs may overlap, so they only speak where there is no pod at all.
		counted = max(counted, h.inPDBs)
		return counted, counted
	}
	// A pod without an owner may have lost it to whoever trimmed the dump.
	return counted, max(0, missing-h.found[""])
}

func lacksCountedPods(o *cluster.Objects) string {
	var counted, missing, inAbsent int
	short, absent := sets.New[string](), sets.New[string]()
	for namespace, h := range headcounts(o) {
		all, lacked := h.compare()
		counted, missing = counted+all, missing+lacked
		if lacked > 0 {
			short.Insert(namespace)
		}
		if lacked > 0 && len(h.found) == 0 {
			absent.Insert(namespace)
			inAbsent += lacked
		}
	}
	switch {
	case isLargeShare(missing, counted):
		return fmt.Sprintf("it lacks %d of the %d pods that its controllers and budgets count, in %s", missing, counted, someNamespaces(short))
	case inAbsent >= manyPods:
		return fmt.Sprintf("it has no pod in %s, where its controllers and budgets count %d", someNamespaces(absent), inAbsent)
	}
	return ""
}

func someNamespaces(names sets.Set[string]) string {
	return text.Plural(len(names), "namespace ", "namespaces ") + text.Some(sets.List(names), 3)
}

func lacksPodsOfVolumes(o *cluster.Objects) string {
	claiming := sets.New[string]()
	for _, pod := range o.Pods {
		if slices.ContainsFunc(pod.Spec.Volumes, mayAttach) {
			claiming.Insert(pod.Spec.NodeName)
		}
	}
	var using, unexplained int
	for _, node := range o.Nodes {
		if len(node.Status.VolumesInUse) == 0 || !cluster.IsNodeReady(node) {
			continue
		}
		if using++; !claiming.Has(node.Name) {
			unexplained++
		}
	}
	if unexplained < severalNodes || 2*unexplained <= using {
		return ""
	}
	return fmt.Sprintf("%d nodes have volumes in use, and it has no pod that uses them", unexplained)
}

func mayAttach(v corev1.Volume) bool {
	return v.Projected == nil && v.Secret == nil && v.ConfigMap == nil && v.DownwardAPI == nil && v.EmptyDir == nil && v.HostPath == nil
}

func lacksNodes(o *cluster.Objects) string {
	present, absent := sets.New[string](), sets.New[string]()
	for _, node := range o.Nodes {
		present.Insert(node.Name)
	}
	var placed, stranded int
	for _, pod := range o.Pods {
		if pod.Spec.NodeName == "" || !cluster.IsActive(pod) {
			continue
		}
		if placed++; !present.Has(pod.Spec.NodeName) {
			absent.Insert(pod.Spec.NodeName)
			stranded++
		}
	}
	if len(absent) < severalNodes || !isLargeShare(stranded, placed) {
		return ""
	}
	return fmt.Sprintf("%d of its %d pods run on nodes that it lacks (%s)", stranded, placed, text.Some(sets.List(absent), 3))
}

// accountsForNamespaces reports whether the dump lists the namespaces, and has something in each that somebody made.
func accountsForNamespaces(o *cluster.Objects) bool {
	known := namespacesInUse(o).Insert(permanentNamespaces...).Insert(corev1.NamespaceNodeLease)
	return slices.ContainsFunc(o.Namespaces, func(n *corev1.Namespace) bool { return n.Name == metav1.NamespaceSystem }) &&
		!slices.ContainsFunc(o.Namespaces, func(n *corev1.Namespace) bool { return !known.Has(n.Name) })
}

func namespacesInUse(o *cluster.Objects) sets.Set[string] {
	namespaces := sets.New[string]()
	for _, kind := range cluster.AllKinds {
		for _, object := range kind.Items(o) {
			namespaces.Insert(object.GetNamespace())
		}
	}
	return namespaces.Delete("")
}

// lacksUsualPods judges a dump by what real nodes run: a network, a proxy and DNS, and then some work.
func lacksUsualPods(o *cluster.Objects) string {
	const cause = ", as when kubectl runs without -A or with a selector"
	namespaces, occupied, hasAgents := sets.New[string](), sets.New[string](), false
	for _, pod := range o.Pods {
		namespaces.Insert(pod.Namespace)
		occupied.Insert(pod.Spec.NodeName)
		hasAgents = hasAgents || cluster.GoesWithNode(pod)
	}
	var usual, bare int
	for _, node := range o.Nodes {
		if !runsSystemPods(node) {
			continue
		}
		if usual++; !occupied.Has(node.Name) {
			bare++
		}
	}
	hasSystem := namespaces.Has(metav1.NamespaceSystem)
	switch {
	case len(o.Pods) == 0 && (usual > 1 || len(o.Nodes) >= manyNodes):
		return fmt.Sprintf("it has %d nodes and no pods%s", len(o.Nodes), cause)
	case usual <= 1:
		return ""
	case len(namespaces) == 1 && !hasSystem, usual >= manyNodes && len(namespacesInUse(o)) == 1:
		return "all its pods are in " + someNamespaces(namespaces) + cause
	case !hasSystem && !hasAgents:
		return "it has no pod of kube-system or of a DaemonSet" + cause
	case bare >= severalNodes && 2*bare > usual:
		return fmt.Sprintf("%d of its %d nodes have no pod, not even a DaemonSet's%s", bare, len(o.Nodes), cause)
	}
	return ""
}

// runsSystemPods reports whether a node is a working machine that needs pods for its network.
// Simulated and hand-written nodes have no kubelet's version, and k3s and EKS Auto Mode build the network in.
func runsSystemPods(node *corev1.Node) bool {
	version := node.Status.NodeInfo.KubeletVersion
	return cluster.IsNodeReady(node) && strings.HasPrefix(version, "v1.") && !strings.Contains(version, "+k3s") &&
		node.Labels["eks.amazonaws.com/compute-type"] != "auto" && node.Labels["type"] != "virtual-kubelet"
}

package dump

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// shop is a cluster whose every node runs a proxy, a pod in default and two in shop.
type shop struct{ cluster.Objects }

var shopNamespaces = []string{"default", "kube-node-lease", "kube-public", "kube-system", "shop"}

func newShop(nodes int32) *shop {
	s := &shop{}
	for _, name := range shopNamespaces {
		s.Namespaces = append(s.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for i := range nodes {
		node := fmt.Sprintf("n%02d", i)
		s.Nodes = append(s.Nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}, Status: corev1.NodeStatus{
			NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: "v1.34.1"},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}})
		s.run("kube-system", "DaemonSet", "proxy", node)
		s.run("default", "ReplicaSet", "blog", node)
		s.run("shop", "ReplicaSet", "web", node)
		s.run("shop", "ReplicaSet", "web", node)
	}
	web := metav1.ObjectMeta{Namespace: "shop", Name: "web"}
	s.DaemonSets = []*appsv1.DaemonSet{{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "proxy"}, Status: appsv1.DaemonSetStatus{CurrentNumberScheduled: nodes}}}
	s.Deployments = []*appsv1.Deployment{{ObjectMeta: web, Status: appsv1.DeploymentStatus{Replicas: 2 * nodes}}}
	s.ReplicaSets = []*appsv1.ReplicaSet{
		{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "blog"}, Status: appsv1.ReplicaSetStatus{Replicas: nodes}},
		{ObjectMeta: web, Status: appsv1.ReplicaSetStatus{Replicas: 2 * nodes}},
	}
	s.PDBs = []*policyv1.PodDisruptionBudget{{ObjectMeta: web, Status: policyv1.PodDisruptionBudgetStatus{CurrentHealthy: 2 * nodes}}}
	return s
}

func (s *shop) run(namespace, kind, owner, node string) {
	s.Pods = append(s.Pods, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: fmt.Sprintf("%s-%03d", owner, len(s.Pods)),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: owner, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main"}}},
	})
}

// kinds keeps the nodes, the pods and the named kinds.
func (s *shop) kinds(names ...string) *shop {
	kept := &shop{}
	for _, name := range append(names, "Node", "Pod") {
		for _, object := range kindNamed(name).Items(&s.Objects) {
			kindNamed(name).Add(&kept.Objects, object)
		}
	}
	return kept
}

func (s *shop) podsWhere(keep func(*corev1.Pod) bool) *shop {
	s.Pods = slices.DeleteFunc(s.Pods, func(pod *corev1.Pod) bool { return !keep(pod) })
	return s
}

func (s *shop) podsIn(namespaces ...string) *shop {
	return s.podsWhere(func(pod *corev1.Pod) bool { return slices.Contains(namespaces, pod.Namespace) })
}

func (s *shop) eachNode(change func(*corev1.Node)) *shop {
	for _, node := range s.Nodes {
		change(node)
	}
	return s
}

func (s *shop) with(change func(*shop)) *shop {
	change(s)
	return s
}

func (s *shop) list(tb testing.TB) string {
	tb.Helper()
	var out strings.Builder
	require.NoError(tb, Write(&out, s.Objects, JSON))
	return out.String()
}

// items returns a namespace's objects of a kind as an array, with no types, as client-go decodes them.
func (s *shop) items(tb testing.TB, kind, namespace string) string {
	tb.Helper()
	items := []cluster.Object{}
	if known := kindNamed(kind); known != nil {
		items = slices.DeleteFunc(known.Items(&s.Objects), func(o cluster.Object) bool { return o.GetNamespace() != namespace })
	}
	data, err := json.MarshalIndent(items, "", "  ")
	require.NoError(tb, err)
	return string(data)
}

func (s *shop) typedList(tb testing.TB, kind, namespace string) string {
	tb.Helper()
	version := "v1"
	if known := kindNamed(kind); known != nil {
		version = known.GroupVersion().String()
	}
	return fmt.Sprintf(`{"kind": "%sList", "apiVersion": %q, "metadata": {}, "items": %s}`+"\n", kind, version, s.items(tb, kind, namespace))
}

func TestPartialObjectsAreRefused(t *testing.T) {
	withDisks := func(node *corev1.Node) { node.Status.VolumesInUse = []corev1.UniqueVolumeName{"disk"} }
	onTwoNodes := func(pod *corev1.Pod) bool { return pod.Spec.NodeName < "n02" }
	for name, tc := range map[string]struct {
		dump *shop
		want string
	}{
		"no -A":                 {newShop(3).kinds().podsIn("default"), "all its pods are in namespace default, as when kubectl runs without -A"},
		"no -A, and no pods":    {newShop(3).kinds().podsIn(), "it has 3 nodes and no pods"},
		"no -A, but namespaces": {newShop(3).kinds("Namespace").podsIn("default"), "all its pods are in namespace default"},
		"many made-up nodes":    {newShop(10).kinds().podsIn().eachNode(func(n *corev1.Node) { n.Status = corev1.NodeStatus{} }), "it has 10 nodes and no pods"},
		"only kube-system":      {newShop(10).kinds().podsIn("kube-system"), "all its pods are in namespace kube-system"},
		"a label":               {newShop(3).kinds().podsIn("default", "shop"), "no pod of kube-system or of a DaemonSet"},
		"a field":               {newShop(6).kinds().podsWhere(onTwoNodes), "4 of its 6 nodes have no pod"},
		"counted pods":          {newShop(6).podsWhere(onTwoNodes), "it lacks 16 of the 24 pods that its controllers and budgets count, in namespaces default, kube-system and shop"},
		"only Deployments":      {newShop(9).kinds("Deployment").podsWhere(onTwoNodes), "it lacks 14 of the 18 pods"},
		"only budgets":          {newShop(5).kinds("PodDisruptionBudget").podsIn("default", "kube-system"), "it lacks 10 of the 10 pods"},
		"a small namespace":     {newShop(10).podsIn("shop", "kube-system"), "it has no pod in namespace default, where its controllers and budgets count 10"},
		"volumes":               {newShop(3).kinds().eachNode(withDisks), "3 nodes have volumes in use"},
		"some nodes":            {newShop(6).with(func(s *shop) { s.Nodes = s.Nodes[:3] }), "12 of its 24 pods run on nodes that it lacks (n03, n04 and n05)"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readText(tc.dump.list(t))
			require.ErrorContains(t, err, "standard input: the dump is partial: ")
			require.ErrorContains(t, err, tc.want)
			require.ErrorContains(t, err, FetchCommand())

			_, err = ReadWorkloads([]string{Stdin}, strings.NewReader(tc.dump.list(t)))
			require.NoError(t, err)
		})
	}
}

func TestWholeClustersAreRead(t *testing.T) {
	kubelet := func(version string) func(*corev1.Node) {
		return func(node *corev1.Node) { node.Status.NodeInfo.KubeletVersion = version }
	}
	eachPod := func(change func(*corev1.Pod)) *shop {
		return newShop(12).podsWhere(func(pod *corev1.Pod) bool { change(pod); return true })
	}
	for name, dump := range map[string]*shop{
		"everything":         newShop(12),
		"two namespaces":     newShop(12).kinds().podsIn("default", "kube-system"),
		"new and small":      newShop(3).kinds().podsIn("kube-system"),
		"new, as a snapshot": newShop(12).kinds("Namespace").podsIn("kube-system").with(func(s *shop) { s.Namespaces = s.Namespaces[:4] }),
		"scaled to zero":     newShop(12).kinds("Deployment").podsIn("kube-system").with(func(s *shop) { s.Deployments[0].Status.Replicas = 0 }),
		"by hand":            newShop(3).podsIn().eachNode(kubelet("")).kinds("Deployment"),
		"kwok":               newShop(12).kinds().podsIn("default").eachNode(kubelet("kwok-v0.7.0")),
		"k3s":                newShop(12).kinds().podsIn("default").eachNode(kubelet("v1.34.1+k3s1")),
		"EKS Auto Mode": newShop(12).kinds().podsIn("shop").eachNode(func(n *corev1.Node) {
			n.Labels = map[string]string{"eks.amazonaws.com/compute-type": "auto"}
		}),
		"system pods elsewhere": eachPod(func(p *corev1.Pod) { p.Namespace = strings.Replace(p.Namespace, "kube-system", "openshift-dns", 1) }).kinds(),
		"scaled between lists":  newShop(12).with(func(s *shop) { s.ReplicaSets[1].Status.Replicas += 12 }),
		"rolled between lists":  newShop(12).with(func(s *shop) { s.ReplicaSets[1].Name = "web-new" }),
		"a node just deleted":   newShop(3).with(func(s *shop) { s.Nodes = s.Nodes[:2] }),
		"owners trimmed":        eachPod(func(p *corev1.Pod) { p.OwnerReferences = nil }),
		"volumes and their pods": eachPod(func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
		}).eachNode(func(n *corev1.Node) { n.Status.VolumesInUse = []corev1.UniqueVolumeName{"disk"} }),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Len(t, mustRead(t, dump.list(t)).Pods, len(dump.Pods))
		})
	}
}

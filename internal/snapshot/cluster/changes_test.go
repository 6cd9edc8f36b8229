package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// churn deletes one object and replaces another by an edited copy, in the list and in the mirror.
func churn[T cluster.Object](objects *[]T, kind string, mirror *cluster.Mirror, random *rand.Rand, edit func(T)) {
	all := slices.Clone(*objects)
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	all[1] = all[1].DeepCopyObject().(T)
	edit(all[1])
	mirror.Delete(cluster.KindNamed(kind), cache.MetaObjectToName(all[0]))
	mirror.Put(cluster.KindNamed(kind), all[1])
	*objects = all[1:]
}

func TestAMirrorsClusterIsLikeANewOneAndLeavesTheLastAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	b := ct.Large(ct.Mixed, 20, 1)
	mirror := cluster.NewMirror(b.Cluster())
	for round := range 8 {
		last, lastAfresh := mirror.Cluster(), b.Cluster()
		added := b.App(fmt.Sprint("b", round), "1", b.Nodes[0].Name, "")
		mirror.Put(cluster.KindNamed("PodDisruptionBudget"), b.PDB(added, 1))
		mirror.Put(cluster.KindNamed("Deployment"), added.Deployment)
		mirror.Put(cluster.KindNamed("ReplicaSet"), added.ReplicaSet)
		for _, pod := range added.Pods {
			mirror.Put(cluster.KindNamed("Pod"), pod)
		}
		for range 1 + round%3 {
			churn(&b.Pods, "Pod", mirror, random, func(pod *corev1.Pod) { pod.Spec.NodeName, pod.OwnerReferences = b.Nodes[round].Name, nil })
			churn(&b.ReplicaSets, "ReplicaSet", mirror, random, func(set *appsv1.ReplicaSet) { *set.Spec.Replicas++ })
		}
		churn(&b.PDBs, "PodDisruptionBudget", mirror, random, func(pdb *policyv1.PodDisruptionBudget) { pdb.Spec.Selector = &metav1.LabelSelector{} })

		require.Equal(t, b.Cluster(), mirror.Cluster())
		require.Equal(t, lastAfresh, last)
	}
}

func TestAMirrorShowsEachEventAtOnce(t *testing.T) {
	nodes, name := cluster.KindNamed("Node"), cache.ObjectName{Name: "n1"}
	version := func(v string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name.Name, ResourceVersion: v}}
	}
	// Every order of events, with and without a Cluster between any two of them.
	for script := range 1 << 8 {
		mirror := cluster.NewMirror(cluster.New(cluster.Objects{}))
		for step := range 4 {
			var want []*corev1.Node
			if script>>(2*step)&1 == 1 {
				want = append(want, version(fmt.Sprint(step)))
				mirror.Put(nodes, want[0])
				require.Same(t, want[0], mirror.Get(nodes, name))
			} else {
				mirror.Delete(nodes, name)
				require.Nil(t, mirror.Get(nodes, name))
			}
			if script>>(2*step)&2 == 2 {
				require.Equal(t, want, mirror.Cluster().Nodes)
			}
		}
	}
}

func TestPDBsAreFoundHoweverTheySelect(t *testing.T) {
	b := &ct.Builder{}
	web := b.App("web", "1", "n1")
	for name, selector := range map[string]*metav1.LabelSelector{
		"all":        {},
		"expression": {MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpExists}}},
		"labels":     {MatchLabels: map[string]string{"app": "web", "pod-template-hash": "v1"}},
		"half":       {MatchLabels: map[string]string{"app": "api", "pod-template-hash": "v1"}},
		"broken":     {MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: "Near"}}},
		"none":       nil,
	} {
		pdb := b.PDB(web, 1)
		pdb.Name, pdb.Spec.Selector = name, selector
	}
	b.PDB(web, 1).Namespace = "other"

	var names []string
	for _, pdb := range b.Cluster().PDBsFor(web.Pods[0]) {
		names = append(names, pdb.Name)
	}
	assert.Equal(t, []string{"all", "expression", "labels"}, names)
}

func TestEachPodFindsItsOwnPDBAmongAChartsReleases(t *testing.T) {
	for _, rewrite := range []func(*ct.Builder){ct.WithHelmLabels, ct.WithExpressionPDBs} {
		b := ct.Large(ct.Mixed, 20, 1)
		rewrite(b)
		// A value that is written twice must not find its PDB twice.
		twice := metav1.LabelSelectorRequirement{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: []string{"app0", "app1", "app0"}}
		b.PDBs[0].Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{twice}}
		c := b.Cluster()
		for _, pod := range c.Pods {
			want := slices.DeleteFunc(slices.Clone(c.PDBs), func(pdb *policyv1.PodDisruptionBudget) bool {
				selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
				require.NoError(t, err)
				return pdb.Namespace != pod.Namespace || !selector.Matches(labels.Set(pod.Labels))
			})
			require.ElementsMatch(t, want, c.PDBsFor(pod))
		}
	}
}

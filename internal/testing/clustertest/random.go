package clustertest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Pinned is the label on every pod of a [Random] cluster that must not move.
const Pinned = "pinned"

// Random returns a small cluster with every kind of placement rule and several
// kinds of hold. Its pods may break their rules where they stand, as real ones do.
func Random(seed uint64) *Builder {
	g := generator{Builder: &Builder{}, Rand: rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // it has to repeat
	for i := range 3 + g.IntN(8) {
		g.addNode(fmt.Sprint("n", i))
	}
	for i := range 2 + g.IntN(len(g.Nodes)+2) {
		nodes := make([]string, 1+g.IntN(3))
		for j := range nodes {
			nodes[j] = pick(g, g.Nodes...).Name
		}
		app := g.App(fmt.Sprint("app", i), pick(g, "100m", "250m", "500m", "1", "2"), nodes...)
		g.addRule(app)
		g.addHold(app)
	}
	return g.Builder
}

type generator struct {
	*Builder
	*rand.Rand
}

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) addNode(name string) {
	node := g.Node(name)
	node.Labels[cluster.PoolLabel], node.Labels[corev1.LabelTopologyZone] = pick(g, "general", "general", "other"), pick(g, "a", "b", "c")
	switch g.IntN(12) {
	case 0:
		node.Spec.Unschedulable = true
	case 1:
		node.Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
	case 2:
		node.Status.Conditions[0].Status = corev1.ConditionFalse
	}
	g.DaemonPod("100m", name)
}

func (g generator) addRule(app App) {
	topology := pick(g, corev1.LabelHostname, corev1.LabelTopologyZone)
	switch g.IntN(12) {
	case 0, 1:
		app.With(Spread(g.selector(app), topology))
	case 2, 3:
		app.With(Apart(g.selector(app), topology))
	case 4:
		app.With(Near(g.selector(app), topology))
	case 5:
		app.With(HostPort(pick[int32](g, 80, 443)))
	case 6:
		app.With(Selects(corev1.LabelTopologyZone, pick(g, "a", "b")))
	case 7:
		g.Volume(app.Deployment.Name, corev1.LabelTopologyZone, pick(g, "a", "b"))
		app.With(Mounts(app.Deployment.Name))
	case 8:
		app.With(PrefersApart(app.Selector(), topology))
	case 9:
		app.With(PrefersSpread(app.Selector(), topology))
	}
}

// selector covers each way in which a selector can be written.
func (g generator) selector(app App) *metav1.LabelSelector {
	other := pick(g, g.Deployments...).Name
	expression := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: operator, Values: values}}}
	}
	return pick(g, app.Selector(), app.Selector(),
		&metav1.LabelSelector{MatchLabels: map[string]string{"app": other, "pod-template-hash": "v1"}},
		expression(metav1.LabelSelectorOpIn, app.Deployment.Name, other),
		expression(metav1.LabelSelectorOpNotIn, other),
		&metav1.LabelSelector{},
		nil,
	)
}

func (g generator) addHold(app App) {
	pod := app.Pods[0]
	switch g.IntN(20) {
	case 0:
		pod.Annotations["karpenter.sh/do-not-disrupt"] = "true"
	case 1:
		pod.OwnerReferences = nil
	case 2:
		EmptyDir("files", "/data")(&pod.Spec)
	case 3:
		g.PDB(app, *app.Deployment.Spec.Replicas).Spec.MinAvailable = nil
		for _, covered := range app.Pods {
			covered.Labels[Pinned] = "true"
		}
	default:
		return
	}
	pod.Labels[Pinned] = "true"
}

// Crowded returns twelve nodes whose spare room is a quarter of each, in pieces too small for their larger pods.
func Crowded(seed uint64) *Builder {
	b, random := &Builder{}, rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // it has to repeat
	sizes := []int{1700, 1300, 900, 500, 300}
	nodesOf := map[int][]string{}
	for i := range 12 {
		node := b.Node(fmt.Sprint("n", i))
		for left := 3200; left >= slices.Min(sizes); {
			if size := sizes[random.IntN(len(sizes))]; size <= left {
				nodesOf[size], left = append(nodesOf[size], node.Name), left-size
			}
		}
	}
	for _, size := range sizes {
		b.App(fmt.Sprint("app-", size), fmt.Sprint(size, "m"), nodesOf[size]...)
	}
	return b
}

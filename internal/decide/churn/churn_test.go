package churn_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/churn"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// fixture has the nodes n0 to n5, and demand that has been falling for hours.
type fixture struct {
	*ct.Builder
	t        *testing.T
	settings *settings.Settings
	state    *state.State
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Builder: &ct.Builder{}, t: t, settings: settings.Default(), state: &state.State{}}
	for i := range 6 {
		f.Node(fmt.Sprint("n", i))
	}
	f.Demand(time.Hour, 40, 30, 23)
	return f
}

func (f *fixture) view() *decide.View {
	in, err := decide.InputFrom(f.Cluster(), cluster.DefaultNamespace, f.settings, ct.Now)
	require.NoError(f.t, err)
	in.State = f.state
	return decide.NewView(in)
}

func markNext(node *corev1.Node, namespace string) {
	taint := marks.NextTaint
	taint.Value = namespace
	marks.SetTaint(node, taint, true)
}

// switches each turn all marks off.
var switches = map[string]func(*fixture){
	"still demand":    func(f *fixture) { f.ConfigMaps = nil; f.Demand(time.Hour, 23) },
	"a pause":         func(f *fixture) { f.state.Paused = &ebbv1.Pause{} },
	"a paused pool":   func(f *fixture) { f.state.EditPool("general", func(p *state.Pool) { p.Paused = &ebbv1.Pause{} }) },
	"a disabled pool": func(f *fixture) { f.state.SwitchPool("general", false) },
	"disconnected":    func(f *fixture) { f.state.Disconnected = &ebbv1.Disconnection{} },
	"a dry run":       func(f *fixture) { f.settings.DryRun = true },
	"emptyByScaleIn":  func(f *fixture) { f.settings.NodeOptimization.EmptyByScaleIn = false },
}

func TestAhead(t *testing.T) {
	ahead := func(t *testing.T, edit func(*fixture)) []string {
		f := newFixture(t)
		// No node can go yet, and n3 has the fewest pods.
		f.App("web", "3", "n0", "n1", "n2", "n3", "n4", "n5")
		f.App("api", "1", "n0", "n1", "n2", "n4", "n5")
		edit(f)
		v := f.view()
		plan, err := planner.Plan(v, planner.Options{})
		require.NoError(t, err)
		return churn.Ahead(v, plan)
	}
	assert.Equal(t, []string{"n3"}, ahead(t, func(*fixture) {}))
	assert.Equal(t, []string{"n4"}, ahead(t, func(f *fixture) { markNext(f.Nodes[4], cluster.DefaultNamespace) }), "the choice lasts")
	assert.Equal(t, []string{"n0"}, ahead(t, func(f *fixture) { f.Pod("bare", "0", "n3") }), "a held node would not go")
	assert.Empty(t, ahead(t, func(f *fixture) { f.Nodes[0].Spec.Unschedulable, f.Nodes[1].Spec.Unschedulable = true, true }), "four nodes are too few")
	for name, off := range switches {
		assert.Empty(t, ahead(t, off), name)
	}
}

func TestFirstToScaleIn(t *testing.T) {
	zoneB := func(f *fixture, nodes ...int) {
		for _, i := range nodes {
			f.Nodes[i].Labels[corev1.LabelTopologyZone] = "b"
		}
	}
	// web-0 and web-1 are on the next node.
	first := func(t *testing.T, edit func(*fixture, ct.App)) (names []string) {
		f := newFixture(t)
		markNext(f.Nodes[0], cluster.DefaultNamespace)
		app := f.App("web", "1", "n0", "n0", "n1", "n2")
		app.ReplicaSet.Spec.Selector = app.Selector()
		edit(f, app)
		for pod := range churn.FirstToScaleIn(f.view()) {
			names = append(names, pod.Name)
		}
		slices.Sort(names)
		return names
	}
	both, one := []string{"web-0", "web-1"}, []string{"web-0"}
	for name, test := range map[string]struct {
		edit func(*fixture, ct.App)
		want []string
	}{
		"next": {func(*fixture, ct.App) {}, both},
		"draining": {func(f *fixture, _ ct.App) {
			marks.Claim{Namespace: cluster.DefaultNamespace, By: ebbv1.NodeOptimization, Pool: "general"}.Take(f.Nodes[0], ct.Now)
		}, both},
		"marked already":     {func(_ *fixture, app ct.App) { marks.LowerDeletionCost(app.Pods[0], cluster.DefaultNamespace) }, both},
		"another Ebb's next": {func(f *fixture, _ ct.App) { markNext(f.Nodes[0], "trial") }, nil},
		"another Ebb's cost": {func(_ *fixture, app ct.App) { marks.LowerDeletionCost(app.Pods[0], "trial") }, nil},
		"a sibling's cost":   {func(_ *fixture, app ct.App) { app.Pods[3].Annotations[corev1.PodDeletionCost] = "0" }, nil},
		"the template's cost": {func(_ *fixture, app ct.App) {
			metav1.SetMetaDataAnnotation(&app.ReplicaSet.Spec.Template.ObjectMeta, corev1.PodDeletionCost, "1")
		}, nil},
		"a StatefulSet": {func(f *fixture, app ct.App) { f.StatefulSet(app) }, nil},
		"a rollout": {func(f *fixture, app ct.App) {
			f.App("web-new", "1", "n3").ReplicaSet.OwnerReferences = app.ReplicaSet.OwnerReferences
		}, nil},
		"the last on a second node": {func(_ *fixture, app ct.App) { app.Pods[3].Spec.NodeName = "n1" }, one},
		"the last in a second zone": {func(f *fixture, _ ct.App) { zoneB(f, 0) }, one},
		"an even spread": {func(f *fixture, app ct.App) {
			zoneB(f, 0, 1)
			app.Pods[2].Spec.NodeName, app.Pods[1].Spec.NodeName = "n3", "n1"
			app.With(ct.Spread(app.Selector(), corev1.LabelTopologyZone))
		}, one},
		"the emptiest zone of a spread": {func(f *fixture, app ct.App) {
			zoneB(f, 2)
			f.Nodes[0].Labels[corev1.LabelTopologyZone] = "c"
			app.Pods[1].Spec.NodeName = "n1"
			app.With(ct.PrefersSpread(app.Selector(), corev1.LabelTopologyZone))
		}, nil},
		"a spread with other workloads": {func(_ *fixture, app ct.App) {
			app.With(ct.Spread(&metav1.LabelSelector{MatchLabels: map[string]string{"tier": "front"}}, corev1.LabelTopologyZone))
		}, nil},
		"apart, while others share a node": {func(_ *fixture, app ct.App) {
			app.Pods[1].Spec.NodeName = "n1"
			app.With(ct.PrefersApart(app.Selector(), corev1.LabelHostname))
		}, nil},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, first(t, test.edit)) })
	}
	for name, off := range switches {
		assert.Empty(t, first(t, func(f *fixture, _ ct.App) { off(f) }), name)
	}
}

package advice_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/texttest"
)

const annotation = ` --type=merge -p '{"spec":{"template":{"metadata":{"annotations":{"k":"v"}}}}}'`

func TestAChangeIsMadeWhereThePodIsDefined(t *testing.T) {
	const stale = "Do, and then replace its pods one at a time, as it will not: kubectl -n default "
	for name, tc := range map[string]struct {
		arrange        func(*ct.Builder, ct.App)
		edit, annotate string
	}{
		"a Deployment": {
			func(*ct.Builder, ct.App) {},
			"Do: kubectl -n default edit deployment/web", "Do: kubectl -n default patch deployment/web" + annotation,
		},
		"whose ReplicaSet a dump lacks": {
			func(b *ct.Builder, _ ct.App) { b.ReplicaSets = nil },
			"Do: kubectl -n default edit deployment/web", "Do: kubectl -n default patch deployment/web" + annotation,
		},
		"a StatefulSet that updates on delete": {
			func(b *ct.Builder, app ct.App) {
				b.StatefulSet(app).Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
			},
			stale + "edit statefulset/web", stale + "patch statefulset/web" + annotation,
		},
		"a CronJob": {
			func(b *ct.Builder, app ct.App) {
				b.Job(app).OwnerReferences = ct.OwnedBy("batch/v1", "CronJob", "nightly")
			},
			"Do, for its later runs: kubectl -n default edit cronjob/nightly",
			"Do, with the annotation k=v on its pods, for its later runs: kubectl -n default edit cronjob/nightly",
		},
		"a Job": {
			func(b *ct.Builder, app ct.App) { b.Job(app) },
			"Do, in whatever creates the Job. A running Job cannot be changed so.",
			"Do, with the annotation k=v on its pods, in whatever creates the Job. A running Job cannot be changed so.",
		},
		"a bare pod": {
			func(_ *ct.Builder, app ct.App) { app.Pods[0].OwnerReferences = nil },
			"Do, in whatever creates the pod. A running pod cannot be changed so.", "Do: kubectl -n default annotate pod web-0 --overwrite k=v",
		},
		"an owner that looks like a flag": {
			func(_ *ct.Builder, app ct.App) {
				app.Pods[0].OwnerReferences = ct.OwnedBy("v1", "--server=https:", "/example.com")
			},
			"Do: kubectl -n default edit _--server=https://example.com",
			"Do, with the annotation k=v on its pods: kubectl -n default edit _--server=https://example.com",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := &ct.Builder{}
			app := b.App("web", "1", "n1")
			tc.arrange(b, app)
			definition := advice.For(b.Cluster(), app.Pods[0])

			annotate := definition.Annotate("Do", "k", "v")

			assert.Equal(t, tc.edit, definition.Edit("Do").String())
			assert.Equal(t, tc.annotate, annotate.String())
			texttest.AssertFix(t, annotate)
		})
	}
}

func TestWhatAnOperatorOwnsIsLeftToIt(t *testing.T) {
	b := &ct.Builder{}
	app := b.App("web", "1", "n1")
	app.Deployment.OwnerReferences = ct.OwnedBy("example.com/v1", "Shop", "main")
	app.ReplicaSet.Spec.Template.Annotations = map[string]string{"k": "v"}
	definition := advice.For(b.Cluster(), app.Pods[0])

	annotate := definition.Annotate("Do", "k", "v")

	assert.Nil(t, annotate.Manifest)
	for _, fix := range []ebbv1.Fix{annotate, definition.Edit("Do"), definition.Unmark("Do", false, "k")} {
		assert.Contains(t, fix.Advice, "Shop default/main")
		assert.NotContains(t, fix.String(), "kubectl")
	}
}

func TestAMarkerIsTakenOffWhereItWasPut(t *testing.T) {
	b := &ct.Builder{}
	app := b.App("web", "1", "n1")
	unmark := func(key string) string { return advice.For(b.Cluster(), app.Pods[0]).Unmark("Do", true, key).String() }
	assert.Equal(t, "Do: kubectl -n default label pod web-0 k-", unmark("k"))

	app.ReplicaSet.Spec.Template.Labels["k"] = "v"
	assert.Equal(t, `Do: kubectl -n default patch deployment/web --type=merge -p '{"spec":{"template":{"metadata":{"labels":{"k":null}}}}}'`, unmark("k"))

	app.ReplicaSet.Spec.Selector = app.Selector()
	assert.Contains(t, unmark("app"), "a selector cannot change")
}

package main

import (
	"context"
	"errors"
	"log"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

var (
	general = rig.Pool{Name: "general", Size: 12, Min: 1, Zones: []string{"a", "b", "c"}}
	batch   = rig.Pool{Name: "batch", Size: 4, Min: 4, Taints: []corev1.Taint{{Key: "batch", Effect: corev1.TaintEffectNoSchedule}}}
)

// The workloads of the built-in cluster. These can move, though the autoscaler would take their emptyDirs for data.
var (
	agent = rig.App{Name: "log-agent", MilliCPU: 100}
	web   = rig.App{Name: "web", MilliCPU: 500, Edit: spec(
		ct.EmptyDir("tmp", "/tmp"), ct.PrefersSpread(metav1.SetAsLabelSelector(map[string]string{"app": "web"}), corev1.LabelTopologyZone))}
	api    = rig.App{Name: "api", MilliCPU: 750, Edit: spec(ct.MeshProxy)}
	mail   = rig.App{Name: "mail", MilliCPU: 250}
	worker = rig.App{Name: "worker", MilliCPU: 550, Pool: batch.Name, Edit: spec(func(pod *corev1.PodSpec) {
		pod.Tolerations = []corev1.Toleration{{Key: "batch", Operator: corev1.TolerationOpExists}}
	})}
	// An add-on with one replica and no requests.
	certManager = rig.App{Name: "cert-manager"}
)

// Each of these holds its node, for a different reason.
var (
	postgres   = rig.App{Name: "postgres", MilliCPU: 200}
	export     = rig.App{Name: "nightly-export", MilliCPU: 200}
	prometheus = rig.App{Name: "prometheus", MilliCPU: 200, Edit: spec(ct.EmptyDir("db", "/prometheus"))}
	ledger     = rig.App{Name: "ledger", MilliCPU: 200}
)

func spec(edits ...func(*corev1.PodSpec)) func(*corev1.PodTemplateSpec) {
	return func(template *corev1.PodTemplateSpec) {
		for _, edit := range edits {
			edit(&template.Spec)
		}
	}
}

// createBuiltIn starts the rest of the control plane and fills it with 16
// nodes that are about 60% requested. That is above the autoscaler's
// threshold, so on its own it would remove none.
func createBuiltIn(ctx context.Context, r *rig.Rig) error {
	if err := errors.Join(r.StartKubelets(), r.StartControllers(ctx)); err != nil {
		return err
	}
	if err := r.AddPools(ctx, rig.Namespace, general, batch); err != nil {
		return err
	}

	var tasks errgroup.Group
	deploy := func(app rig.App, nodes ...string) { tasks.Go(func() error { return r.Deploy(ctx, app, nodes...) }) }
	deploy(web, slices.Repeat(general.Nodes(), 2)...)
	deploy(api, general.Nodes()...)
	deploy(mail, slices.Repeat(general.Nodes(), 2)...)
	deploy(worker, slices.Repeat(batch.Nodes(), 4)...)
	deploy(prometheus, "general-0")
	deploy(ledger, "general-1")
	deploy(certManager, "general-2")
	if err := tasks.Wait(); err != nil {
		return err
	}
	if err := errors.Join(
		r.RunStatefulSet(ctx, postgres), r.RunJob(ctx, export),
		r.Protect(ctx, web, 1), r.Protect(ctx, postgres, 1), r.Protect(ctx, ledger, 0),
		r.CreateDaemonSet(ctx, agent), r.WaitForPods(ctx, agent, general.Size+batch.Size),
	); err != nil {
		return err
	}
	for _, app := range []rig.App{postgres, export, prometheus, ledger} {
		pods, err := r.Pods(ctx, app)
		if err != nil {
			return err
		}
		log.Printf("  %s must not move, and runs on %s", app.Name, pods[0].Spec.NodeName)
	}
	return nil
}

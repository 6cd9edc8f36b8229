package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"os"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// sizingReport holds the figures of the second act alone.
type sizingReport struct {
	report
	// Resized counts the pods that the audit log shows a resize for.
	Resized int `json:"resized"`
	// Restarts counts Ebb's evictions and the container restarts up to the last resize.
	// The real autoscaler may drain a node meanwhile, once the cuts take it under its threshold.
	Restarts int `json:"restarts"`
}

// hasSecondAct is false for a dump, which says nothing of what its pods use.
func (d *demo) hasSecondAct() bool { return d.dump == nil && !d.autoscalerOnly }

// secondAct sizes the built-in cluster's pods to their use, and frees the nodes that this leaves spare.
func (d *demo) secondAct(ctx context.Context, first *report) (_ *sizingReport, err error) {
	log.Println("\nAct two: the pods use a third of what they request. Stand-ins play the metrics API and the kubelets' part in a resize")
	r := &sizingReport{report: report{Autoscaler: first.Autoscaler, before: first.after}}
	if d.history, err = d.rig.Watch(ctx); err != nil {
		return nil, err
	}
	earlier, err := d.rig.Audit()
	if err != nil {
		return nil, err
	}
	if r.Resized, r.Restarts, err = d.resize(ctx); err != nil {
		return nil, err
	}
	r.Restarts -= len(earlier.By(rig.UserEbb).Evictions())
	log.Printf("Pods resized in place: %d. Restarts: %d", r.Resized, r.Restarts)

	if r.Planned, err = d.planAndResume(ctx); err != nil {
		return nil, err
	}
	unsettled := d.follow(ctx)
	if err := r.finish(context.WithoutCancel(ctx), d.rig, d.history); err != nil {
		return nil, errors.Join(unsettled, err)
	}
	r.Evictions -= first.Evictions
	return r, errors.Join(unsettled, r.print(os.Stdout))
}

const sizingOn rig.Settings = "sizing: {automaticallyOptimize: true}"

// planAndResume shows the plan that drains will follow, before it lets them start.
func (d *demo) planAndResume(ctx context.Context) (planned int, err error) {
	settings, err := rig.MergeSettings(d.live, rig.FastSizing, sizingOn)
	if err != nil {
		return 0, err
	}
	if planned, err = d.showPlan(ctx, settings); err != nil {
		return 0, err
	}
	return planned, d.ebb.WriteSettings(settings)
}

// resize returns how many pods were resized, and all of Ebb's evictions and the container restarts so far.
func (d *demo) resize(ctx context.Context) (resized, restarts int, err error) {
	kubelets := d.rig.StartResizes(ctx)
	kubelets.Answer(mail, rig.ResizeDeferred)
	kubelets.Answer(prometheus, rig.ResizeInfeasible)
	metrics, err := d.rig.StartMetrics(ctx)
	if err != nil {
		return 0, 0, err
	}
	metrics.UseAThird(web, api, mail, worker, prometheus)
	settings, err := rig.MergeSettings(d.live, rig.FastSizing, sizingOn, noDrains)
	if err != nil {
		return 0, 0, err
	}
	if err := errors.Join(d.ebb.WriteSettings(settings), d.ebb.WaitForWebhook(ctx)); err != nil {
		return 0, 0, err
	}
	deferred := func(pod *corev1.Pod) bool { return cluster.PodCondition(pod, corev1.PodResizePending) != nil }
	if err := d.rig.WaitForEachPod(ctx, mail, "deferred", deferred); err != nil {
		return 0, 0, err
	}
	log.Printf("The kubelets apply resizes late, defer those of %s for a while, and call that of %s infeasible", mail.Name, prometheus.Name)
	kubelets.Answer(mail, rig.ResizeLate)
	if err := d.rig.WaitForCuts(ctx, web, api, mail, worker); err != nil {
		return 0, 0, err
	}
	requests, err := d.rig.Audit()
	pods := map[string]bool{}
	for _, request := range requests {
		if request.Subresource == "resize" && request.Code == http.StatusOK {
			pods[request.Name] = true
		}
	}
	return len(pods), len(requests.By(rig.UserEbb).Evictions()) + kubelets.ContainerRestarts(), err
}

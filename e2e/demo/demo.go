package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/e2e/clone"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// noDrains lets Ebb register its webhook and resize pods, and move none.
const noDrains rig.Settings = "{nodeOptimization: {enabled: false}, evictor: {enabled: false}}"

type demo struct {
	options
	// dump is nil for the built-in cluster.
	dump *cluster.Objects
	// groups are those to create beside the dump's.
	groups []kwok.Group
	// waiting and live are Ebb's settings before and during the run.
	waiting, live rig.Settings

	// dir holds the files of the run.
	dir        string
	rig        *rig.Rig
	ebb        *rig.Ebb
	autoscaler *rig.Autoscaler
	history    *rig.History
	jobPods    []corev1.Pod
}

// newDemo reads the user's files, so that a mistake shows before the long build.
func newDemo(o options) (*demo, error) {
	d := &demo{options: o}
	if o.cluster != "" {
		objects, err := dump.Read([]string{o.cluster}, nil)
		if err != nil {
			return nil, err
		}
		d.dump = &objects
	}
	var own []byte
	var err error
	if o.config != "" {
		if own, err = os.ReadFile(o.config); err != nil {
			return nil, err
		}
	}
	pieces := []rig.Settings{rig.Settings(own), rig.FastSettings, rig.Settings(fmt.Sprint("dryRun: ", o.autoscalerOnly))}
	if o.machines != "" {
		if d.groups, err = groupsIn(o.machines); err != nil {
			return nil, err
		}
		pieces = append(pieces, "replacement: {enabled: true}")
	}
	if o.jobTime == 0 {
		// No container runs, so no Job ends by itself.
		pieces = append(pieces, "nodeOptimization: {maxWaitForJobs: 0s}")
	}
	if d.live, err = rig.MergeSettings(pieces...); err != nil {
		return nil, err
	}
	d.waiting, err = rig.MergeSettings(d.live, noDrains)
	return d, err
}

func (d *demo) run(ctx context.Context, dir string) (err error) {
	d.dir = dir
	binaries, err := rig.Build(ctx, d.binaries, os.Stderr)
	if err != nil {
		return err
	}
	log.Println("Starting etcd, the API server, the scheduler, the controller manager and kwok")
	if d.rig, err = rig.StartAPIServer(ctx, binaries, dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.rig.Close()) }()
	ctx, cancel := context.WithTimeoutCause(ctx, d.timeout, fmt.Errorf("the cluster has not settled in %s", d.timeout))
	defer cancel()
	if err := d.populate(ctx); err != nil {
		return err
	}
	if err := d.addGroups(ctx); err != nil {
		return err
	}
	if err := d.rehearse(ctx, binaries.AutoscalerKind); err != nil {
		return err
	}
	return d.rig.CheckRights(ctx)
}

func (d *demo) populate(ctx context.Context) error {
	if d.dump == nil {
		log.Println("Creating the built-in cluster")
		return createBuiltIn(ctx, d.rig)
	}
	log.Printf("Loading %d nodes and %d pods from %s", len(d.dump.Nodes), len(d.dump.Pods), d.cluster)
	if len(d.dump.ResourceClaims) > 0 {
		log.Println("Device claims are not loaded, so pods that have one cannot move")
	}
	return clone.Into(ctx, d.rig, *d.dump)
}

// rehearse reports on a cluster that did not settle too, and then fails.
func (d *demo) rehearse(ctx context.Context, kind rig.AutoscalerKind) (err error) {
	r := &report{Autoscaler: kind}
	if r.before, err = takeInventory(ctx, d.rig); err != nil {
		return err
	}
	if d.history, err = d.rig.Watch(ctx); err != nil {
		return err
	}
	if d.jobPods, err = d.runningJobPods(ctx); err != nil {
		return err
	}
	if err := d.startEbb(ctx); err != nil {
		return err
	}
	if r.Planned, err = d.showPlan(ctx, d.live); err != nil {
		return err
	}
	if err := d.switchOn(ctx, kind); err != nil {
		return err
	}
	unsettled := d.follow(ctx)
	if errors.Is(ctx.Err(), context.Canceled) {
		return unsettled
	}
	if err := r.finish(context.WithoutCancel(ctx), d.rig, d.history); err != nil {
		return errors.Join(unsettled, err)
	}
	if err = errors.Join(unsettled, r.print(os.Stdout)); err == nil && d.rollouts > 0 {
		r.Rollouts, err = d.rollOut(ctx)
	}
	if err == nil && d.hasSecondAct() {
		r.Sizing, err = d.secondAct(ctx, r)
	}
	return errors.Join(err, r.save(d.report))
}

// startEbb returns once plans count on steering, if the settings ask for that.
func (d *demo) startEbb(ctx context.Context) error {
	configured, err := settings.Parse(cmp.Or(d.config, "the demo's settings"), []byte(d.live))
	if err != nil {
		return err
	}
	address, err := d.rig.ReserveAddress(ctx)
	if err != nil {
		return err
	}
	d.ebb, err = d.rig.StartEbb(ctx, rig.EbbOptions{Settings: d.waiting, Flags: rig.WebhookFlags(address, address)})
	if err != nil || !configured.Steering || configured.DryRun {
		return err
	}
	return d.ebb.WaitForSteering(ctx)
}

// showPlan prints the plan under the given settings, and returns how many nodes it removes.
func (d *demo) showPlan(ctx context.Context, given rig.Settings) (int, error) {
	file := filepath.Join(d.dir, "plan-settings.yaml")
	if err := os.WriteFile(file, []byte(given), 0o600); err != nil {
		return 0, err
	}
	flags := []string{"--config=" + file}
	if d.dump != nil {
		flags = append(flags, "-f", d.cluster)
	}
	table, err := d.ebb.PlanTable(ctx, flags...)
	if err != nil {
		return 0, err
	}
	fmt.Printf("\n$ ebb plan\n%s\n", table)
	plan, err := d.ebb.Plan(ctx, flags...)
	if err != nil {
		return 0, err
	}
	return plan.Summary.Remove, nil
}

func (d *demo) switchOn(ctx context.Context, kind rig.AutoscalerKind) (err error) {
	switch {
	case !d.autoscalerOnly:
		log.Printf("Running Ebb and the %s autoscaler, with their timers cut to seconds", kind)
	case kind == rig.RealAutoscaler:
		log.Println("Running the real autoscaler alone, with its timers cut to seconds")
	default:
		log.Println("Running the stand-in alone. It removes only empty nodes, where the real autoscaler also drains those under 50%")
	}
	if err := d.ebb.WriteSettings(d.live); err != nil {
		return err
	}
	d.autoscaler, err = d.rig.StartAutoscaler(ctx, d.ebb.Address, rig.AutoscalerOptions{})
	return err
}

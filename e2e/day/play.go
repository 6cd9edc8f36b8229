package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const (
	// speed is how many times faster than life the day and the timers run. The control plane does not.
	speed = 60
	// warmUp lets the pool grow to the peak before anything is counted.
	warmUp = 90 * time.Second

	// daySettings have the default timers, divided by the speed, and of a second at least.
	daySettings rig.Settings = `
apiVersion: ebb.dev/v1
kind: Settings
nodeOptimization: {interval: 1s, minNodeAge: 10s, settleTime: 1s, waitBeforeRemoving: 5s, backOff: 10s, breaker: {buyBacks: 0}}
autoscalerProfile: {scale-down-delay-after-add: 10s, scale-down-unneeded-time: 10s}
`
	autoscalerDelay = 10 * time.Minute / speed
)

func play(ctx context.Context, o options, dir string) (_ *figures, err error) {
	binaries, err := rig.Build(ctx, o.binaries, os.Stderr)
	if err != nil {
		return nil, err
	}
	r, err := rig.Start(ctx, binaries, dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Crashes(), r.Close()) }()
	apps, count := newDay(o.nodes, o.seed), o.hours*int(time.Hour/step)
	log.Printf("Growing the pool for %d Deployments", len(apps))
	if err := setUp(ctx, r, o.settings, apps); err != nil {
		return nil, err
	}
	select {
	case <-time.After(warmUp):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m, err := startMeter(ctx, r)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	for i := range count {
		if err := scale(ctx, r, apps, i); err != nil {
			return nil, err
		}
		elapsed := time.Duration(i+1) * step
		if err := m.runUntil(ctx, started.Add(elapsed/speed)); err != nil {
			return nil, err
		}
		if elapsed%time.Hour == 0 {
			log.Printf("Hour %d: %d nodes", elapsed/time.Hour, m.nodes)
		}
	}
	return m.figures(binaries.AutoscalerKind, fewestNodeHours(apps, count))
}

func setUp(ctx context.Context, r *rig.Rig, settings rig.Settings, apps []app) error {
	pool := rig.Pool{Name: "general", Size: 1, Min: 1, Max: 1000, Allocatable: machine.resources()}
	if err := errors.Join(r.AddPools(ctx, rig.Namespace, pool), r.CreateDaemonSet(ctx, agent.app("agent"))); err != nil {
		return err
	}
	address, err := r.ReserveAddress(ctx)
	if err != nil {
		return err
	}
	ebb, err := r.StartEbb(ctx, rig.EbbOptions{Settings: settings, Flags: rig.WebhookFlags(address, address)})
	if err != nil {
		return err
	}
	if _, err := r.StartAutoscaler(ctx, ebb.Address, rig.AutoscalerOptions{UnneededTime: autoscalerDelay, DelayAfterAdd: autoscalerDelay}); err != nil {
		return err
	}
	for _, a := range apps {
		if err := r.CreateDeployment(ctx, a.app(a.name), int(a.replicas[0])); err != nil {
			return err
		}
	}
	return nil
}

// scale gives each Deployment its replicas for a step.
func scale(ctx context.Context, r *rig.Rig, apps []app, i int) error {
	for _, a := range apps {
		if i == 0 || a.replicas[i] == a.replicas[i-1] {
			continue
		}
		patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, a.replicas[i])
		if _, err := r.Client.AppsV1().Deployments(metav1.NamespaceDefault).Patch(ctx, a.name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return fmt.Errorf("scaling %s: %w", a.name, err)
		}
	}
	return nil
}

func (s size) resources() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(s.milliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(s.memoryMiB<<20, resource.BinarySI),
	}
}

func (s size) app(name string) rig.App {
	return rig.App{Name: name, Edit: func(template *corev1.PodTemplateSpec) { template.Spec.Containers[0].Resources.Requests = s.resources() }}
}

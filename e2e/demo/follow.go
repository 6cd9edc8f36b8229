package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"time"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

const (
	narrationInterval = 250 * time.Millisecond
	// quietLoops is enough of the autoscaler's loops for a node's unneeded
	// time and a cooldown to pass.
	quietLoops = 6
	// stallLimit is how long work may remain with nothing happening.
	stallLimit = 3 * time.Minute
)

// follow tells what happens until the cluster has settled.
func (d *demo) follow(ctx context.Context) error {
	settled := make(chan error, 1)
	go func() { settled <- d.waitUntilSettled(ctx) }()
	started, told := time.Now(), 0
	narrate := func() {
		for _, event := range d.history.Events()[told:] {
			log.Printf("%7s  %s %s", time.Since(started).Round(time.Second), event.Subject, event.Kind)
			told++
		}
	}
	for {
		select {
		case err := <-settled:
			narrate()
			// A timeout says more than whichever wait it happened to cut short.
			return cmp.Or(context.Cause(ctx), err)
		case <-time.After(narrationInterval):
			narrate()
		}
	}
}

// waitUntilSettled returns after a quiet spell at whose end no work remains.
func (d *demo) waitUntilSettled(ctx context.Context) error {
	if err := d.endJobs(ctx); err != nil {
		return err
	}
	lastEvent := time.Now()
	for {
		events := len(d.history.Events())
		if err := d.autoscaler.WaitForLoops(ctx, quietLoops); err != nil {
			return err
		}
		if len(d.history.Events()) > events {
			lastEvent = time.Now()
			continue
		}
		work, err := d.remainingWork(ctx)
		switch {
		case err != nil:
			return err
		case work == "" && len(d.history.Events()) == events:
			return nil
		case time.Since(lastEvent) > stallLimit:
			return fmt.Errorf("nothing has happened for %s, yet %s", stallLimit, work)
		}
	}
}

// remainingWork names one thing that is still to happen, or returns "".
func (d *demo) remainingWork(ctx context.Context) (string, error) {
	nodes, err := d.rig.Nodes(ctx)
	if err != nil {
		return "", err
	}
	for i := range nodes {
		node := &nodes[i]
		if step := rig.StepOf(node); step != rig.Unclaimed && !d.autoscalerOnly {
			return fmt.Sprintf("%s is at step %s", node.Name, step), nil
		}
		if rig.HasTaint(node, rig.ToBeDeletedTaint) {
			return "the autoscaler is deleting " + node.Name, nil
		}
	}
	if d.autoscalerOnly {
		return "", nil
	}
	if stored, err := (state.Store{Client: d.rig.Client, Namespace: rig.Namespace}).Get(ctx); err != nil || stored.Replacement != nil {
		return "a replacement is under way", err
	}
	plan, err := d.ebb.Plan(ctx)
	if err != nil || plan.Summary.Remove == 0 {
		return "", err
	}
	return fmt.Sprintf("the plan removes %d more", plan.Summary.Remove), nil
}

// Command demo shows Ebb and an autoscaler removing spare nodes from a real
// control plane: a small built-in cluster, or a copy of any dump.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

type options struct {
	binaries       rig.Overrides
	cluster        string
	config         string
	report         string
	machines       string
	rollouts       int
	largest        bool
	autoscalerOnly bool
	keep           bool
	jobTime        time.Duration
	timeout        time.Duration
}

func parseFlags() (options, error) {
	o := options{binaries: rig.OverridesFromEnv()}
	flag.StringVar(&o.binaries.Ebb, "ebb", o.binaries.Ebb, "the ebb `binary` (default: build it)")
	flag.StringVar(&o.cluster, "cluster", "", "rehearse this `dump`, a file or a folder (default: a built-in cluster)")
	flag.StringVar(&o.config, "config", "", "Ebb's settings `file`; the demo replaces its timers and dryRun")
	flag.StringVar(&o.machines, "machines", "", "create the node groups in this `file`, which ebb machines -o json wrote, and let Ebb move pods to them")
	flag.StringVar(&o.report, "report", "", "write the figures to this `file`, as JSON")
	flag.IntVar(&o.rollouts, "rollouts", 0, "then restart `n` Deployments of all sizes, one after another")
	flag.BoolVar(&o.largest, "largest", false, "have --rollouts restart the largest Deployments")
	flag.BoolVar(&o.autoscalerOnly, "autoscaler-only", false, "keep Ebb in dry run, to measure the autoscaler alone")
	flag.BoolVar(&o.keep, "keep", false, "keep the logs, as after a failure")
	flag.DurationVar(&o.jobTime, "job-time", 0, "have the running Jobs end after this long (default: never)")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "give up if the cluster has not settled by then")
	flag.Parse()
	if flag.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; name a dump with --cluster", flag.Arg(0))
	}
	return o, nil
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("demo: ", err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	o, err := parseFlags()
	if err != nil {
		return err
	}
	d, err := newDemo(o)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "ebb-demo-")
	if err != nil {
		return err
	}
	err = d.run(ctx, dir)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	} else if err != nil {
		o.keep = true
	}
	if o.keep {
		log.Println("The logs are in", dir)
		return err
	}
	return errors.Join(err, os.RemoveAll(dir))
}

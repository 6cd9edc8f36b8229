// Command chaos injects faults at random while workloads scale and roll, and
// fails if Ebb breaks a promise.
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

	"github.com/ebb-autoscaler/ebb/e2e/chaos/storm"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

type options struct {
	storm.Options
	binaries rig.Overrides
	keep     bool
}

func parseFlags() (options, error) {
	o := options{binaries: rig.OverridesFromEnv()}
	flag.StringVar(&o.binaries.Ebb, "ebb", o.binaries.Ebb, "the ebb `binary` (default: build it)")
	flag.Uint64Var(&o.Seed, "seed", 1, "seed of every random choice")
	flag.IntVar(&o.Drains, "drains", 40, "go on until this many drains are complete")
	flag.IntVar(&o.Kills, "kills", 10, "kill Ebb this many times")
	flag.IntVar(&o.ConcurrentDrains, "concurrent-drains", 1, "how many nodes may drain at a time")
	flag.IntVar(&o.Scale, "scale", 1, "how many times as many nodes and workloads the waves have")
	flag.DurationVar(&o.Timeout, "timeout", time.Hour, "fail if those counts are not reached by then")
	flag.BoolVar(&o.keep, "keep", false, "keep the logs, as after a failure")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.Drains < 1 || o.ConcurrentDrains < 1 || o.Scale < 1 || o.Kills < 0 || o.Timeout <= 0:
		return o, errors.New("--drains, --concurrent-drains, --scale and --timeout must be above 0, and --kills not below")
	}
	return o, nil
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("chaos: ", err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	o, err := parseFlags()
	if err != nil {
		return err
	}
	if o.Binaries, err = rig.Build(ctx, o.binaries, os.Stderr); err != nil {
		return err
	}
	if o.Dir, err = os.MkdirTemp("", "ebb-chaos-"); err != nil {
		return err
	}
	o.Progress = log.Printf
	err = runAndReport(ctx, o.Options)
	switch {
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	case err != nil:
		o.keep = true
	}
	if !o.keep {
		return errors.Join(err, os.RemoveAll(o.Dir))
	}
	log.Println("The logs are in", o.Dir)
	return err
}

func runAndReport(ctx context.Context, options storm.Options) error {
	report, err := storm.Run(ctx, options)
	if err != nil {
		return err
	}
	fmt.Print("\n", report)
	return report.Err()
}

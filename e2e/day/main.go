// Command day plays a day of rising and falling replicas to Ebb and an autoscaler
// on a real control plane, 60 times faster than life, and prints what it cost.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"syscall"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

type options struct {
	binaries rig.Overrides
	nodes    int64
	seed     uint32
	hours    int
	settings rig.Settings
}

func parseFlags() (options, error) {
	o := options{binaries: rig.OverridesFromEnv()}
	flag.StringVar(&o.binaries.Ebb, "ebb", o.binaries.Ebb, "the ebb `binary` (default: build it)")
	flag.Int64Var(&o.nodes, "nodes", 20, "how many machines the peak fills")
	flag.IntVar(&o.hours, "hours", 24, "end the day after so many hours, each of which takes a minute")
	seed := flag.Uint64("seed", 1, "picks the workloads")
	config := flag.String("config", "", "a settings `file` to lay over the day's own")
	flag.Parse()
	if flag.NArg() > 0 || o.nodes < 1 || o.hours < 1 || o.hours > 24 || *seed > math.MaxUint32 {
		return o, errors.New("want only flags, at least 1 node, 1 to 24 hours and a seed of 32 bits")
	}
	o.seed = uint32(*seed)
	var own []byte
	var err error
	if *config != "" {
		if own, err = os.ReadFile(*config); err != nil {
			return o, err
		}
	}
	o.settings, err = rig.MergeSettings(daySettings, rig.Settings(own))
	return o, err
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("day: ", err)
	}
}

func run() error {
	o, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "ebb-day-")
	if err != nil {
		return err
	}
	result, err := play(ctx, o, dir)
	if err != nil {
		return fmt.Errorf("%w; the logs are in %s", err, dir)
	}
	return errors.Join(json.NewEncoder(os.Stdout).Encode(result), os.RemoveAll(dir))
}

package storm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/e2e/promises"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const (
	timers rig.Settings = `
nodeOptimization:
  backOff: 2s
  drainTimeout: 15s
  settleTime: 0s
  waitBeforeRemoving: 0s
  handOverTimeout: 45s
  breaker: {buyBacks: 0}
evictor: {interval: 5s}
replacement: {enabled: true, launchTimeout: 15s, backOff: 1s}
pools: [{name: general, hourlyPrice: 1}, {name: batch, hourlyPrice: 1}, {name: dear, hourlyPrice: 1}, {name: cheap, hourlyPrice: 0.5}]
autoscalerProfile:
  scale-down-unneeded-time: 3s
`
	// unneededTime gives Ebb a chance at the nodes that the real autoscaler would drain itself.
	unneededTime = 3 * time.Second
	// settleLimit outlasts a drain and a hand-over that both time out.
	settleLimit = 3 * time.Minute
)

// No minimum is 0, so the autoscaler has no right to a pool's last node either.
var (
	general = rig.Pool{Name: "general", Size: 5, Min: 1, Max: 14}
	batch   = rig.Pool{Name: "batch", Size: 4, Min: 3, Max: 14}
	dear    = rig.Pool{Name: "dear", Size: 1, Min: 1, Max: 8}
	cheap   = rig.Pool{Name: "cheap", Size: 1, Min: 1, Max: 8}

	prices = map[string]float64{general.Name: 1, batch.Name: 1, dear.Name: 1, cheap.Name: 0.5}
)

// stage is the cluster and the programs that a run acts on.
type stage struct {
	rig        *rig.Rig
	watcher    *promises.Watcher
	autoscaler *rig.Autoscaler
	settings   rig.Settings
	// leaseDuration grows with the scale, since a busier API server answers later.
	leaseDuration time.Duration
	// webhookService is where the API server reaches either Ebb.
	webhookService string
	// The survivor runs from start to end and serves the autoscaler. The victim is killed.
	survivor, victim *sidecar
	// survivorIdentity is how the Lease names the survivor, and lastKilled a dead victim.
	survivorIdentity, lastKilled string

	closers []func() error
}

func (s *stage) set(ctx context.Context, o Options) (err error) {
	maxDrains := max(1, o.ConcurrentDrains)
	s.leaseDuration = time.Duration(2+o.Scale) * time.Second
	if err := s.startCluster(ctx, o, maxDrains); err != nil {
		return err
	}
	concurrency := rig.Settings(fmt.Sprintf("nodeOptimization: {maxConcurrentDrains: %d, maxAwaitingRemoval: %d}", maxDrains, 10*o.Scale+maxDrains-1))
	if s.settings, err = rig.MergeSettings(rig.FastSettings, timers, concurrency); err != nil {
		return err
	}
	survivors, survivorErr := s.rig.ReserveAddress(ctx)
	victims, victimErr := s.rig.ReserveAddress(ctx)
	if err := errors.Join(survivorErr, victimErr); err != nil {
		return err
	}
	if s.webhookService, err = s.rig.StartService(ctx, survivors, victims); err != nil {
		return err
	}
	if s.survivor, err = s.startSidecar(ctx, rig.UserEbb, survivors); err != nil {
		return err
	}
	if s.survivorIdentity, err = s.leader(ctx); err != nil {
		return err
	}
	if s.victim, err = s.startSidecar(ctx, rig.UserSecondEbb, victims); err != nil {
		return err
	}
	return errors.Join(s.command(ctx, "pool", "enable", general.Name), s.startAutoscaler(ctx, o.Scale))
}

// command runs one of Ebb's commands as an operator.
func (s *stage) command(ctx context.Context, args ...string) error {
	_, err := s.rig.RunEbb(ctx, append(args, "--kubeconfig="+s.rig.Kubeconfig(rig.UserTest))...)
	return err
}

func (s *stage) startCluster(ctx context.Context, o Options, maxDrains int) error {
	tap, err := promises.NewTap(o.Dir, o.Binaries.APIServer)
	if err != nil {
		return err
	}
	o.Binaries.APIServer = tap.APIServer()
	if s.rig, err = rig.Start(ctx, o.Binaries, o.Dir); err != nil {
		return err
	}
	s.closers = append(s.closers, s.rig.Close)
	scaled := func(pool rig.Pool) rig.Pool {
		pool.Max *= o.Scale
		return pool
	}
	if err := s.rig.AddPools(ctx, rig.Namespace, scaled(general), scaled(batch), dear, cheap); err != nil {
		return err
	}
	if err := createWorkloads(ctx, s.rig, o.Scale); err != nil {
		return err
	}
	if s.watcher, err = promises.Watch(ctx, tap, promises.Terms{MaxDrains: maxDrains, Prices: prices}); err != nil {
		return err
	}
	s.closers = append(s.closers, s.watcher.Close)
	return nil
}

func (s *stage) startAutoscaler(ctx context.Context, scale int) error {
	address, err := s.rig.ReserveAddress(ctx)
	if err != nil {
		return err
	}
	stop, err := s.watcher.Relay(ctx, address, s.survivor.Address)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, stop)
	options := rig.AutoscalerOptions{UnneededTime: unneededTime}
	if scale > 1 {
		// Ebb stands back while the autoscaler drains a node, which it would do all the time. So it takes only empty ones.
		options.Flags = []string{"--scale-down-utilization-threshold=0.1", fmt.Sprint("--max-scale-down-parallelism=", 10*scale)}
	}
	s.autoscaler, err = s.rig.StartAutoscaler(ctx, address, options)
	return err
}

func (s *stage) close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// leader waits until the Lease has a holder, dead or alive, and returns it.
func (s *stage) leader(ctx context.Context) (holder string, err error) {
	err = s.rig.WaitFor(ctx, "a leader", func(ctx context.Context) error {
		lease, err := s.rig.Client.CoordinationV1().Leases(rig.Namespace).Get(ctx, "ebb", metav1.GetOptions{})
		if err != nil {
			return err
		}
		if holder = ptr.Deref(lease.Spec.HolderIdentity, ""); holder == "" {
			return errors.New("the Lease is free")
		}
		return nil
	})
	return holder, err
}

func (s *stage) waitForSurvivorToLead(ctx context.Context) error {
	return s.rig.WaitFor(ctx, "the surviving Ebb to lead", func(ctx context.Context) error {
		holder, err := s.leader(ctx)
		if err == nil && holder != s.survivorIdentity {
			return fmt.Errorf("%s holds the Lease", holder)
		}
		return err
	})
}

// nodesWhere waits out any restart of the API server.
func (s *stage) nodesWhere(ctx context.Context, match func(*corev1.Node) bool) (names []string, err error) {
	var nodes []corev1.Node
	err = s.rig.WaitFor(ctx, "the list of nodes", func(ctx context.Context) (err error) {
		nodes, err = s.rig.Nodes(ctx)
		return err
	})
	for i := range nodes {
		if match(&nodes[i]) {
			names = append(names, nodes[i].Name)
		}
	}
	return names, err
}

// awaitNodes returns no names if none matches within workPatience.
func (s *stage) awaitNodes(ctx context.Context, match func(*corev1.Node) bool) (names []string, err error) {
	_, err = await(ctx, workPatience, func(ctx context.Context) (found bool, err error) {
		names, err = s.nodesWhere(ctx, match)
		return len(names) > 0, err
	})
	return names, err
}

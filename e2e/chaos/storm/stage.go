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
	if err := s.startCluster(ctx, o.Binaries, o.Dir, maxDrains); err != nil {
		return err
	}
	concurrency := rig.Settings(fmt.Sprintf("nodeOptimization: {maxConcurrentDrains: %d}", maxDrains))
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
	return s.startAutoscaler(ctx)
}

func (s *stage) startCluster(ctx context.Context, binaries rig.Binaries, dir string, maxDrains int) error {
	tap, err := promises.NewTap(dir, binaries.APIServer)
	if err != nil {
		return err
	}
	binaries.APIServer = tap.APIServer()
	if s.rig, err = rig.Start(ctx, binaries, dir); err != nil {
		return err
	}
	s.closers = append(s.closers, s.rig.Close)
	if err := s.rig.AddPools(ctx, rig.Namespace, general, batch, dear, cheap); err != nil {
		return err
	}
	if err := createWorkloads(ctx, s.rig); err != nil {
		return err
	}
	if s.watcher, err = promises.Watch(ctx, tap, promises.Terms{MaxDrains: maxDrains, Prices: prices}); err != nil {
		return err
	}
	s.closers = append(s.closers, s.watcher.Close)
	return nil
}

func (s *stage) startAutoscaler(ctx context.Context) error {
	address, err := s.rig.ReserveAddress(ctx)
	if err != nil {
		return err
	}
	stop, err := s.watcher.Relay(ctx, address, s.survivor.Address)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, stop)
	s.autoscaler, err = s.rig.StartAutoscaler(ctx, address, rig.AutoscalerOptions{UnneededTime: unneededTime})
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

// awaitNodes returns no names if none matches within the limit.
func (s *stage) awaitNodes(ctx context.Context, limit time.Duration, match func(*corev1.Node) bool) (names []string, err error) {
	_, err = await(ctx, limit, func(ctx context.Context) (found bool, err error) {
		names, err = s.nodesWhere(ctx, match)
		return len(names) > 0, err
	})
	return names, err
}

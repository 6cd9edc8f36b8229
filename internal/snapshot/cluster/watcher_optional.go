package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/cache"
)

type source struct {
	kind      Kind
	hasSynced cache.InformerSynced
	hasFailed atomic.Bool
}

// optionalSources follow the [TrafficKinds], the [SizingKinds] and NodePools, which Ebb may have no right to read.
type optionalSources struct {
	builtIn   []*source
	vpas      polled[*VPA]
	nodePools polled[*NodePool]
}

// followOptionalKinds must be called before the factory starts.
func (w *Watcher) followOptionalKinds(ctx context.Context) error {
	log := logr.FromContextOrDiscard(ctx).V(1)
	for _, kind := range slices.Concat(TrafficKinds, SizingKinds) {
		if kind.Kind == VPAKind.Kind {
			continue
		}
		followed := &source{kind: kind}
		generic, err := w.factory.ForResource(kind.GroupVersionResource())
		if err == nil {
			err = generic.Informer().SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
				followed.hasFailed.Store(true)
				log.Info("Cannot follow an optional kind", "resource", kind.Resource, "cause", err.Error())
			})
		}
		if err != nil {
			return fmt.Errorf("watching %s: %w", kind.Resource, err)
		}
		if followed.hasSynced, err = w.follow(kind, generic.Informer(), func() {}); err != nil {
			return err
		}
		w.optional.builtIn = append(w.optional.builtIn, followed)
	}
	go w.optional.vpas.follow(ctx, w.client, VPAKind, vpaPoll)
	go w.optional.nodePools.follow(ctx, w.client, NodePoolKind, nodePoolPoll)
	return nil
}

// areSettled keeps a drain that is resumed from taking kinds that are still loading for forbidden ones.
func (s *optionalSources) areSettled() bool {
	isLoading := func(s *source) bool { return !s.hasSynced() && !s.hasFailed.Load() }
	return s.nodePools.isSettled.Load() && !slices.ContainsFunc(s.builtIn[:len(TrafficKinds)], isLoading)
}

// state returns the custom resources, which the mirror lacks, and the resources that have not been read.
func (s *optionalSources) state() (custom Objects) {
	for _, source := range s.builtIn {
		if !source.hasSynced() {
			custom.Unread = append(custom.Unread, source.kind.Resource)
		}
	}
	custom.VPAs, custom.NodePools = s.vpas.latest(VPAKind, &custom.Unread), s.nodePools.latest(NodePoolKind, &custom.Unread)
	return custom
}

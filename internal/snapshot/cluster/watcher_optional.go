package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// vpaPoll is the time between lists of VPAs. Unlike a watch, a list takes the coming and going of their definition in its stride.
const vpaPoll = 30 * time.Second

type source struct {
	kind      Kind
	hasSynced cache.InformerSynced
	hasFailed atomic.Bool
}

// optionalSources follow the [TrafficKinds] and [SizingKinds], which Ebb may have no right to read.
type optionalSources struct {
	builtIn []*source
	// vpas is nil while they cannot be read.
	vpas atomic.Pointer[[]*VPA]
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
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, vpaPoll)
		defer cancel()
		vpas, err := fetchVPAs(ctx, w.client)
		if err != nil {
			log.Info("Cannot follow an optional kind", "resource", VPAKind.Resource, "cause", err.Error())
			w.optional.vpas.Store(nil)
			return
		}
		slices.SortFunc(vpas, ByName)
		w.optional.vpas.Store(&vpas)
	}, vpaPoll)
	return nil
}

// trafficIsSettled keeps a drain that is resumed from taking kinds that are still loading for forbidden ones.
func (s *optionalSources) trafficIsSettled() bool {
	return !slices.ContainsFunc(s.builtIn[:len(TrafficKinds)], func(s *source) bool { return !s.hasSynced() && !s.hasFailed.Load() })
}

// state returns the VPAs, which the mirror lacks, and the resources that have not been read.
func (s *optionalSources) state() (vpas []*VPA, unread []string) {
	for _, source := range s.builtIn {
		if !source.hasSynced() {
			unread = append(unread, source.kind.Resource)
		}
	}
	if listed := s.vpas.Load(); listed != nil {
		return *listed, unread
	}
	return nil, append(unread, VPAKind.Resource)
}

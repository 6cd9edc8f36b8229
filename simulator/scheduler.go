package simulator

import (
	"context"
	"errors"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodevolumelimits"
	"k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
)

// newScheduler builds the default profile on top of the simulated cluster.
func newScheduler(objects Objects, nodes *snapshot, claims *devices) (framework.Framework, error) {
	defaults, err := latest.Default()
	if err != nil {
		return nil, err
	}
	profile := &defaults.Profiles[0]
	// Volume binding reserves in a cache of its own, which Revert could not undo.
	// It has nothing to reserve for a running pod, whose claims are bound.
	profile.Plugins.Reserve.Disabled = []config.Plugin{{Name: names.VolumeBinding}}
	// A fit never relies on preemption.
	profile.Plugins.MultiPoint.Enabled = without(profile.Plugins.MultiPoint.Enabled, names.DefaultPreemption)

	// The framework writes to its metrics unconditionally, and starts a goroutine
	// for them that lasts as long as this context.
	metrics.Register()
	ctx, cancel := context.WithCancel(quiet)
	defer cancel()

	// The factory has no client and is never started: its stores are filled by hand.
	factory := informers.NewSharedInformerFactory(nil, 0)
	registry := plugins.NewInTreeRegistry()
	registry[names.PodTopologySpread] = withCounters(registry[names.PodTopologySpread], nodes)
	scheduler, err := runtime.NewFramework(ctx, registry, profile,
		runtime.WithInformerFactory(narrowedFactory{factory, nodes}),
		runtime.WithSnapshotSharedLister(nodes),
		runtime.WithSharedDRAManager(claims),
		runtime.WithSharedCSIManager(nodevolumelimits.NewCSIManager(factory.Storage().V1().CSINodes().Lister())),
		runtime.WithParallelism(1),
	)
	if err != nil {
		return nil, err
	}
	core, storage := factory.Core().V1(), factory.Storage().V1()
	return scheduler, errors.Join(
		fill(core.Namespaces().Informer(), objects.Namespaces),
		fill(core.PersistentVolumes().Informer(), objects.PersistentVolumes),
		fill(core.PersistentVolumeClaims().Informer(), objects.PersistentVolumeClaims),
		fill(storage.StorageClasses().Informer(), objects.StorageClasses),
		fill(storage.CSINodes().Informer(), objects.CSINodes),
		fill(storage.CSIDrivers().Informer(), objects.CSIDrivers),
		fill(storage.CSIStorageCapacities().Informer(), objects.CSIStorageCapacities),
		fill(storage.VolumeAttachments().Informer(), objects.VolumeAttachments),
	)
}

func without(enabled []config.Plugin, name string) []config.Plugin {
	var rest []config.Plugin
	for _, plugin := range enabled {
		if plugin.Name != name {
			rest = append(rest, plugin)
		}
	}
	return rest
}

func fill[T any](informer cache.SharedIndexInformer, objects []*T) error {
	for _, object := range objects {
		if err := informer.GetIndexer().Add(object); err != nil {
			return err
		}
	}
	return nil
}

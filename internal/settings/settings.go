// Package settings reads and validates Ebb's settings file.
package settings

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ebb-autoscaler/ebb/internal/settings/scratch"
)

// The type of a settings file.
const (
	APIVersion = "ebb.dev/v1"
	Kind       = "Settings"
)

// ConfigMapKey is the key that holds the settings file in its ConfigMap.
const ConfigMapKey = "settings.yaml"

// Settings is the settings file with every default filled in. [Parse] reads
// its JSON form back unchanged.
type Settings struct {
	metav1.TypeMeta `json:",inline"`

	// DryRun logs what would happen and changes nothing.
	DryRun           bool             `json:"dryRun"`
	NodeOptimization NodeOptimization `json:"nodeOptimization"`
	Evictor          Evictor          `json:"evictor"`
	// Steering sends each replacement to its planned node, while the webhook is known to work.
	Steering bool `json:"steering"`
	// LowerMinimums lets Ebb lower a pool's minimum when only that keeps a node.
	LowerMinimums bool `json:"lowerMinimums"`
	// DeleteFixedPoolNodes lets Ebb delete emptied machines of fixed-size pools.
	DeleteFixedPoolNodes bool              `json:"deleteFixedPoolNodes"`
	Sizing               Sizing            `json:"sizing"`
	AutoscalerProfile    AutoscalerProfile `json:"autoscalerProfile"`
	// ExpendablePriorityCutoff equals the autoscaler's --expendable-pods-priority-cutoff.
	ExpendablePriorityCutoff int32 `json:"expendablePriorityCutoff"`
	// SchedulerAliases are scheduler names that mean the default scheduler.
	SchedulerAliases []string `json:"schedulerAliases,omitempty"`
	// SafeOwnerKinds are custom controllers whose pods may be evicted, as
	// "Kind" or "Kind.group".
	SafeOwnerKinds []string `json:"safeOwnerKinds,omitempty"`
	// ExcludeNamespaces are those whose pods Ebb never evicts.
	ExcludeNamespaces []string `json:"excludeNamespaces,omitempty"`
	// ScratchPaths are the mount paths at which an emptyDir holds no data. An empty list is not the default one.
	ScratchPaths []scratch.Path `json:"scratchPaths"`
	Pools        []Pool         `json:"pools,omitempty"`
}

// NodeOptimization plans removals for the whole cluster and sees them through.
// Its times also govern the Evictor's drains.
type NodeOptimization struct {
	Enabled bool `json:"enabled"`
	// Interval is the time between plans while nothing drains.
	Interval   metav1.Duration `json:"interval"`
	MinNodeAge metav1.Duration `json:"minNodeAge"`
	// DrainTimeout counts from the last pod that moved.
	DrainTimeout metav1.Duration `json:"drainTimeout"`
	// SettleTime is how long a replacement with no readiness probe must stay Ready.
	SettleTime         metav1.Duration `json:"settleTime"`
	WaitBeforeRemoving metav1.Duration `json:"waitBeforeRemoving"`
	HandOverTimeout    metav1.Duration `json:"handOverTimeout"`
	// MaxAwaitingRemoval bounds the nodes that are empty and not yet deleted.
	MaxAwaitingRemoval int `json:"maxAwaitingRemoval"`
	// ReplacementFirst starts a single-replica Deployment's new pod before evicting the old one.
	ReplacementFirst bool `json:"replacementFirst"`
	// AllowDowntime lets a workload's last Ready pod be evicted before its replacement has started.
	AllowDowntime bool `json:"allowDowntime"`
	// RolloutRoom keeps the room that a Deployment's surge needs.
	RolloutRoom bool `json:"rolloutRoom"`
	// RespectPreferredAntiAffinity treats a pod's preferred anti-affinity as required.
	RespectPreferredAntiAffinity bool `json:"respectPreferredAntiAffinity"`
	// BackOff is the first pause after a failed drain of a node. It doubles each time.
	BackOff metav1.Duration `json:"backOff"`
	Breaker Breaker         `json:"breaker"`
	// AllowDuring limits when drains may start.
	AllowDuring Windows `json:"allowDuring,omitempty"`
}

// Breaker pauses a pool whose removed nodes keep being bought back.
type Breaker struct {
	// BuyBacks is how many scale-ups, each soon after a removal, trip the breaker. Zero turns it off.
	BuyBacks int `json:"buyBacks"`
	// Window is the time within which they count.
	Window metav1.Duration `json:"window"`
}

// Evictor empties lightly used nodes and leaves their removal to the autoscaler's own rules.
type Evictor struct {
	Enabled  bool            `json:"enabled"`
	DryRun   bool            `json:"dryRun"`
	Interval metav1.Duration `json:"interval"`
	// Threshold is the share of CPU or memory requested below which a node is emptied.
	Threshold float64 `json:"threshold"`
}

// Pool adjusts one pool.
type Pool struct {
	Name string `json:"name"`
	// Enabled is the pool switch. Unset means on.
	Enabled *bool `json:"enabled,omitempty"`
	// MinSize raises the pool's minimum above the back end's own.
	MinSize int `json:"minSize,omitempty"`
	// HourlyPrice is the price of one node. Zero means unknown.
	HourlyPrice float64 `json:"hourlyPrice,omitempty"`
	// Fixed hides the pool from the autoscaler.
	Fixed bool `json:"fixed,omitempty"`
}

// Pool returns the entry for the named pool, or one that changes nothing.
func (s *Settings) Pool(name string) Pool {
	for _, pool := range s.Pools {
		if pool.Name == name {
			return pool
		}
	}
	return Pool{Name: name}
}

// IsSafeOwner reports whether safeOwnerKinds names a controller's kind. An
// entry without a group matches that kind in any group.
func (s *Settings) IsSafeOwner(kind schema.GroupKind) bool {
	return slices.Contains(s.SafeOwnerKinds, kind.Kind) || slices.Contains(s.SafeOwnerKinds, kind.String())
}

// gkeScheduler is kube-scheduler with other scores. GKE gives it to pods under its optimize-utilization profile.
const gkeScheduler = "gke.io/optimize-utilization-scheduler"

// IsDefaultScheduler reports whether a pod's schedulerName means the default scheduler.
func (s *Settings) IsDefaultScheduler(name string) bool {
	return name == "" || name == corev1.DefaultSchedulerName || name == gkeScheduler || slices.Contains(s.SchedulerAliases, name)
}

// Default returns the settings of an empty file.
func Default() *Settings {
	return &Settings{
		TypeMeta: metav1.TypeMeta{APIVersion: APIVersion, Kind: Kind},
		NodeOptimization: NodeOptimization{
			Enabled:            true,
			Interval:           duration(10 * time.Second),
			MinNodeAge:         duration(10 * time.Minute),
			DrainTimeout:       duration(10 * time.Minute),
			SettleTime:         duration(10 * time.Second),
			WaitBeforeRemoving: duration(5 * time.Minute),
			HandOverTimeout:    duration(45 * time.Minute),
			MaxAwaitingRemoval: 10,
			ReplacementFirst:   true,
			RolloutRoom:        true,
			BackOff:            duration(10 * time.Minute),
			Breaker:            Breaker{BuyBacks: 3, Window: duration(6 * time.Hour)},
		},
		Evictor:                  Evictor{Enabled: true, Interval: duration(time.Minute), Threshold: 0.5},
		Steering:                 true,
		LowerMinimums:            true,
		Sizing:                   defaultSizing(),
		AutoscalerProfile:        defaultProfile(),
		ExpendablePriorityCutoff: -10,
		ScratchPaths:             scratch.DefaultPaths(),
	}
}

func duration(d time.Duration) metav1.Duration { return metav1.Duration{Duration: d} }

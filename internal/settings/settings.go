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
	// TypeMeta is part of the type of the file. No other value is accepted.
	metav1.TypeMeta `json:",inline"`

	// DryRun logs what would happen, and writes to no node or pod. Turning it on during a drain first puts claimed
	// nodes back in service.
	DryRun bool `json:"dryRun"`
	// NodeOptimization is the main way in which Ebb removes nodes: it plans removals for the whole cluster and sees
	// them through. Its times also govern the Evictor's drains.
	NodeOptimization NodeOptimization `json:"nodeOptimization"`
	// Evictor is the more modest way: it only empties lightly used nodes, and leaves their removal to the autoscaler's
	// own rules.
	Evictor Evictor `json:"evictor"`
	// Replacement launches cheaper machines in place of dearer ones. See docs/concepts/replacement.md.
	Replacement Replacement `json:"replacement"`
	// Prices adjusts what machines are taken to cost. See docs/concepts/prices.md.
	Prices Prices `json:"prices"`
	// Steering sends each replacement to its planned node, so that plans can pack tightly. It needs the webhook.
	// Without that, or with "false", the sidecar plans by the scheduler's own scores. See docs/concepts/steering.md.
	Steering bool `json:"steering"`
	// LowerMinimums lets Ebb lower a pool's minimum when only that keeps a node.
	LowerMinimums bool `json:"lowerMinimums"`
	// DeleteFixedPoolNodes lets Ebb delete the emptied machines of fixed-size pools.
	DeleteFixedPoolNodes bool `json:"deleteFixedPoolNodes"`
	// Sizing fits each container's requests to what it uses. See docs/concepts/sizing.md for how a size is worked out,
	// and docs/guides/resizing.md for how it reaches a pod.
	Sizing Sizing `json:"sizing"`
	// AutoscalerProfile tells Ebb how the Cluster Autoscaler is configured. Each key is named like the autoscaler's
	// flag and has the autoscaler's own default. See docs/guides/configure.md#the-autoscalers-profile.
	AutoscalerProfile AutoscalerProfile `json:"autoscalerProfile"`
	// ExpendablePriorityCutoff must equal the autoscaler's "--expendable-pods-priority-cutoff". Pods with a lower
	// priority need no room.
	ExpendablePriorityCutoff int32 `json:"expendablePriorityCutoff"`
	// SchedulerAliases are the names of schedulers that place pods as the default scheduler does. GKE's
	// "gke.io/optimize-utilization-scheduler" is built in. A pod with any other scheduler holds its node.
	SchedulerAliases []string `json:"schedulerAliases,omitempty"`
	// SafeOwnerKinds are the custom controllers whose pods may be evicted, as "Rollout.argoproj.io", or as "Rollout"
	// for that kind in any group.
	SafeOwnerKinds []string `json:"safeOwnerKinds,omitempty"`
	// ExcludeNamespaces are the namespaces whose pods Ebb never evicts, by exact name. Their DaemonSet pods hold no
	// node.
	ExcludeNamespaces []string `json:"excludeNamespaces,omitempty"`
	// ScratchPaths are the mount paths at which an emptyDir holds no data. A list, even an empty one, replaces the
	// default of temporary, cache, socket and log paths. See docs/reference/scratch.md.
	ScratchPaths []scratch.Path `json:"scratchPaths"`
	// Pools lists the pools that differ from the defaults. The others need no entry.
	Pools []Pool `json:"pools,omitempty"`
}

// NodeOptimization plans removals for the whole cluster and sees them through.
// Its times also govern the Evictor's drains.
type NodeOptimization struct {
	// Enabled switches node optimization on. The Evictor works without it.
	Enabled bool `json:"enabled"`
	// Interval is the time between plans while nothing drains. It must be above 0.
	Interval metav1.Duration `json:"interval"`
	// MinNodeAge is the age below which a node is left alone.
	MinNodeAge metav1.Duration `json:"minNodeAge"`
	// DrainTimeout undoes a drain when no pod has moved for this long. It must be above 0.
	DrainTimeout metav1.Duration `json:"drainTimeout"`
	// SettleTime is how long a replacement with no readiness probe must stay Ready before a drain counts on it.
	SettleTime metav1.Duration `json:"settleTime"`
	// WaitBeforeRemoving is how long an emptied node waits before it is handed to the autoscaler.
	WaitBeforeRemoving metav1.Duration `json:"waitBeforeRemoving"`
	// HandOverTimeout puts a node back in service if the autoscaler has not removed it this long after the hand-over.
	// It must be above 0.
	HandOverTimeout metav1.Duration `json:"handOverTimeout"`
	// MaxWaitForJobs is how long a node that only running Jobs hold stays closed to new pods, to be drained once they
	// have ended. With "0s" no such node is closed. See docs/concepts/drains.md#waiting-for-jobs.
	MaxWaitForJobs metav1.Duration `json:"maxWaitForJobs"`
	// MaxConcurrentDrains is how many nodes may drain at a time. See docs/concepts/drains.md#several-at-once.
	MaxConcurrentDrains NodeCount `json:"maxConcurrentDrains"`
	// MaxAwaitingRemoval keeps a drain from starting while this many nodes are draining, or empty and not yet deleted.
	// Default: 10% of the nodes, and at least 10, on top of the further drains that maxConcurrentDrains allows.
	MaxAwaitingRemoval NodeCount `json:"maxAwaitingRemoval,omitempty"`
	// ReplacementFirst starts a single-replica Deployment's new pod, and waits until it is Ready, before the old one
	// is evicted. With "false" such a pod holds its node, unless downtime is allowed.
	ReplacementFirst bool `json:"replacementFirst"`
	// AllowDowntime lets Ebb evict a workload's last Ready pod even if its replacement cannot start first.
	AllowDowntime bool `json:"allowDowntime"`
	// RolloutRoom keeps the room that a Deployment's next rollout needs. See
	// docs/concepts/planning.md#room-for-a-rollout.
	RolloutRoom bool `json:"rolloutRoom"`
	// MaxMovesToMakeRoom is how many pods a drain may move between nodes that stay, so that its own fit. See
	// docs/concepts/planning.md#making-room.
	MaxMovesToMakeRoom int `json:"maxMovesToMakeRoom"`
	// AnticipateDemand keeps a node whose room is likely to be needed again soon. See
	// docs/concepts/demand.md.
	AnticipateDemand bool `json:"anticipateDemand"`
	// EmptyByScaleIn has scale-ins take the pods of the next nodes first, by giving them a deletion cost. It needs
	// anticipateDemand. See docs/concepts/demand.md#emptying-by-scale-in.
	EmptyByScaleIn bool `json:"emptyByScaleIn"`
	// RespectPreferredAntiAffinity treats a pod's preferred anti-affinity as required, even where it is not met today.
	// Otherwise a move only leaves it no worse.
	RespectPreferredAntiAffinity bool `json:"respectPreferredAntiAffinity"`
	// BackOff is how long a node is left alone after a failed drain. It doubles with each further failure, and must be
	// above 0.
	BackOff metav1.Duration `json:"backOff"`
	// Breaker pauses a pool whose removed nodes the autoscaler keeps buying back.
	Breaker Breaker `json:"breaker"`
	// AllowDuring lists the weekly windows in which pods may be evicted. See docs/guides/configure.md#windows.
	// Default: any time.
	AllowDuring Windows `json:"allowDuring,omitempty"`
}

// Breaker pauses a pool whose removed nodes keep being bought back.
type Breaker struct {
	// BuyBacks is how many scale-ups pause the pool, counting those within 30 minutes after Ebb removed a node from
	// it. 0 turns the breaker off.
	BuyBacks int `json:"buyBacks"`
	// Window is the time within which those scale-ups count. It must be above 0 while the breaker is on.
	Window metav1.Duration `json:"window"`
}

// Evictor empties lightly used nodes and leaves their removal to the autoscaler's own rules.
type Evictor struct {
	// Enabled switches the Evictor on. Node optimization works without it.
	Enabled bool `json:"enabled"`
	// DryRun only logs the nodes that the Evictor would empty.
	DryRun bool `json:"dryRun"`
	// Interval is the least time between two of its drains. It must be above 0.
	Interval metav1.Duration `json:"interval"`
	// Threshold selects the nodes that have less than this share of both their CPU and their memory requested, from 0
	// to 1.
	Threshold float64 `json:"threshold"`
}

// Pool adjusts one pool.
type Pool struct {
	// Name is the pool's name, as "ebb plan" shows it. Each may be listed once.
	// Default: required.
	Name string `json:"name"`
	// Enabled lets Ebb work in the pool. With "false", it drains none of its nodes and moves no pod onto them.
	// Default: "true".
	Enabled *bool `json:"enabled,omitempty"`
	// MinSize raises the pool's minimum above the back end's own.
	MinSize int `json:"minSize,omitempty"`
	// HourlyPrice is the price of one node, and wins over the list price. It is in US dollars, unless no pool goes by
	// a list price.
	// Default: the list price, or an estimate.
	HourlyPrice float64 `json:"hourlyPrice,omitempty"`
	// SpotHourlyPrice is the price of one spot node, in a pool that has both kinds.
	// Default: hourlyPrice, or else an estimate.
	SpotHourlyPrice float64 `json:"spotHourlyPrice,omitempty"`
	// AllowSpot lets Ebb move the pods of the pool's on-demand nodes to spot machines.
	AllowSpot bool `json:"allowSpot,omitempty"`
	// Fixed says that the pool has a fixed size, and hides it from the autoscaler.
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
			Enabled:             true,
			Interval:            duration(10 * time.Second),
			MinNodeAge:          duration(10 * time.Minute),
			DrainTimeout:        duration(10 * time.Minute),
			SettleTime:          duration(10 * time.Second),
			WaitBeforeRemoving:  duration(5 * time.Minute),
			HandOverTimeout:     duration(45 * time.Minute),
			MaxWaitForJobs:      duration(time.Hour),
			MaxConcurrentDrains: "1",
			ReplacementFirst:    true,
			RolloutRoom:         true,
			MaxMovesToMakeRoom:  8,
			AnticipateDemand:    true,
			EmptyByScaleIn:      true,
			BackOff:             duration(10 * time.Minute),
			Breaker:             Breaker{BuyBacks: 3, Window: duration(6 * time.Hour)},
		},
		Evictor:                  Evictor{Enabled: true, Interval: duration(time.Minute), Threshold: 0.5},
		Replacement:              Replacement{MinSaving: 0.1, LaunchTimeout: duration(15 * time.Minute), BackOff: duration(time.Hour)},
		Prices:                   Prices{SpotDiscount: 0.65},
		Steering:                 true,
		LowerMinimums:            true,
		Sizing:                   defaultSizing(),
		AutoscalerProfile:        defaultProfile(),
		ExpendablePriorityCutoff: -10,
		ScratchPaths:             scratch.DefaultPaths(),
	}
}

func duration(d time.Duration) metav1.Duration { return metav1.Duration{Duration: d} }

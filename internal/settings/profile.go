package settings

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"
)

// AutoscalerProfile describes how the Cluster Autoscaler is configured. Its
// keys are those of an AKS autoscaler profile, and its defaults the autoscaler's.
type AutoscalerProfile struct {
	// BalanceSimilarNodeGroups keeps similar node groups at similar sizes.
	BalanceSimilarNodeGroups bool
	// DaemonSetEvictionForEmptyNodes evicts DaemonSet pods before an empty node is deleted.
	DaemonSetEvictionForEmptyNodes bool
	// DaemonSetEvictionForOccupiedNodes evicts DaemonSet pods from a node that the autoscaler drains.
	DaemonSetEvictionForOccupiedNodes bool
	// Expander chooses the group to grow: "random", "most-pods", "least-waste", "least-nodes" (from 1.31), "price",
	// "priority" or "grpc", or several with commas.
	// Default: "random", and "least-waste" from 1.33.
	Expander string
	// IgnoreDaemonSetsUtilization leaves DaemonSet pods out of a node's utilization.
	IgnoreDaemonSetsUtilization bool
	// MaxEmptyBulkDelete is how many empty nodes are deleted at once, at least 1. From 1.32 the flag is
	// "--max-scale-down-parallelism".
	MaxEmptyBulkDelete int
	// MaxGracefulTermination is how many seconds the autoscaler waits for a pod to end, with no unit.
	MaxGracefulTermination time.Duration
	// MaxNodeProvisionTime is how long the autoscaler waits for a new node.
	MaxNodeProvisionTime time.Duration
	// MaxTotalUnreadyPercentage is the percentage of unready nodes, from 0 to 100, above which the autoscaler stops.
	MaxTotalUnreadyPercentage float64
	// NewPodScaleUpDelay is the age below which a pod causes no scale-up.
	NewPodScaleUpDelay time.Duration
	// OKTotalUnreadyCount is how many nodes may be unready whatever their percentage, 0 or more.
	OKTotalUnreadyCount int
	// ScaleDownDelayAfterAdd is the pause in scale-down after a scale-up. Ebb also leaves a pool alone for this long
	// after it grows.
	ScaleDownDelayAfterAdd time.Duration
	// ScaleDownDelayAfterDelete is the pause in scale-down after a deletion.
	ScaleDownDelayAfterDelete time.Duration
	// ScaleDownDelayAfterFailure is the pause after a failed scale-down.
	ScaleDownDelayAfterFailure time.Duration
	// ScaleDownUnneededTime is how long a node must be unneeded before it is removed.
	ScaleDownUnneededTime time.Duration
	// ScaleDownUnreadyTime is how long an unready node must be unneeded before it is removed.
	ScaleDownUnreadyTime time.Duration
	// ScaleDownUtilizationThreshold is the requested share, from 0 to 1, below which the autoscaler considers a node.
	ScaleDownUtilizationThreshold float64
	// ScanInterval is the time between the autoscaler's loops. It must be above 0.
	ScanInterval time.Duration
	// SkipNodesWithLocalStorage keeps nodes whose pods have local storage. "false" also lifts Ebb's "LocalStorage"
	// hold.
	SkipNodesWithLocalStorage bool
	// SkipNodesWithSystemPods keeps nodes that run kube-system pods. "false" also lifts Ebb's "SystemPod" hold on
	// those pods.
	SkipNodesWithSystemPods bool
}

func defaultProfile() AutoscalerProfile {
	return AutoscalerProfile{
		DaemonSetEvictionForOccupiedNodes: true,
		MaxEmptyBulkDelete:                10,
		MaxGracefulTermination:            10 * time.Minute,
		MaxNodeProvisionTime:              15 * time.Minute,
		MaxTotalUnreadyPercentage:         45,
		OKTotalUnreadyCount:               3,
		ScaleDownDelayAfterAdd:            10 * time.Minute,
		ScaleDownDelayAfterFailure:        3 * time.Minute,
		ScaleDownUnneededTime:             10 * time.Minute,
		ScaleDownUnreadyTime:              20 * time.Minute,
		ScaleDownUtilizationThreshold:     0.5,
		ScanInterval:                      10 * time.Second,
		SkipNodesWithLocalStorage:         true,
		SkipNodesWithSystemPods:           true,
	}
}

// The profile's keys that differ between versions of the autoscaler.
const (
	expanderKey   = "expander"
	bulkDeleteKey = "max-empty-bulk-delete"
)

// keys ties each key, named like its autoscaler flag, to its field.
func (p *AutoscalerProfile) keys() []key {
	return []key{
		profileKey("balance-similar-node-groups", &p.BalanceSimilarNodeGroups),
		profileKey("daemonset-eviction-for-empty-nodes", &p.DaemonSetEvictionForEmptyNodes),
		profileKey("daemonset-eviction-for-occupied-nodes", &p.DaemonSetEvictionForOccupiedNodes),
		profileKey(expanderKey, &p.Expander),
		profileKey("ignore-daemonsets-utilization", &p.IgnoreDaemonSetsUtilization),
		profileKey(bulkDeleteKey, &p.MaxEmptyBulkDelete),
		profileKey("max-graceful-termination-sec", (*seconds)(&p.MaxGracefulTermination)),
		profileKey("max-node-provision-time", &p.MaxNodeProvisionTime),
		profileKey("max-total-unready-percentage", &p.MaxTotalUnreadyPercentage),
		profileKey("new-pod-scale-up-delay", &p.NewPodScaleUpDelay),
		profileKey("ok-total-unready-count", &p.OKTotalUnreadyCount),
		profileKey("scale-down-delay-after-add", &p.ScaleDownDelayAfterAdd),
		profileKey("scale-down-delay-after-delete", &p.ScaleDownDelayAfterDelete),
		profileKey("scale-down-delay-after-failure", &p.ScaleDownDelayAfterFailure),
		profileKey("scale-down-unneeded-time", &p.ScaleDownUnneededTime),
		profileKey("scale-down-unready-time", &p.ScaleDownUnreadyTime),
		profileKey("scale-down-utilization-threshold", &p.ScaleDownUtilizationThreshold),
		profileKey("scan-interval", &p.ScanInterval),
		profileKey("skip-nodes-with-local-storage", &p.SkipNodesWithLocalStorage),
		profileKey("skip-nodes-with-system-pods", &p.SkipNodesWithSystemPods),
	}
}

// profileKey also answers to the camelCase spelling that the Azure CLI prints.
func profileKey[T any](name string, field *T) key {
	return key{name: name, alias: camelCase(name), field: reflect.ValueOf(field).Elem()}
}

// MarshalJSON writes every value as a string, the way its flag takes it.
func (p AutoscalerProfile) MarshalJSON() ([]byte, error) {
	values := map[string]string{}
	for _, key := range p.keys() {
		values[key.name] = fmt.Sprint(key.field)
	}
	return json.Marshal(values)
}

// UnmarshalJSON reads a profile as [LoadProfile] does.
func (p *AutoscalerProfile) UnmarshalJSON(data []byte) (err error) {
	*p, err = LoadProfile("autoscalerProfile", data)
	return err
}

// seconds is a duration written as a bare number.
type seconds time.Duration

var _ encoding.TextUnmarshaler = (*seconds)(nil)

func (s seconds) String() string { return strconv.FormatInt(int64(time.Duration(s)/time.Second), 10) }

func (s *seconds) UnmarshalText(text []byte) error {
	count, err := strconv.ParseInt(string(text), 10, 32)
	if err != nil || count < 0 {
		return errors.New("want a number of seconds, such as 600")
	}
	*s = seconds(time.Duration(count) * time.Second)
	return nil
}

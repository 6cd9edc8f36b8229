package decide

import (
	"fmt"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// Input is all that a decision depends on.
type Input struct {
	Cluster *cluster.Cluster
	// Namespace is Ebb's own. It tells Ebb's marks from those of another Ebb.
	Namespace string
	// Settings are those in force, with the State's overlay applied.
	Settings  *settings.Settings
	State     *state.State
	Demand    state.DemandHistory
	PoolFacts []state.PoolFacts
	Sizes     Sizes
	Usage     cluster.Usage
	Now       time.Time

	// Steered is true when each replacement will be sent to its planned node, so
	// that the plan may pack. Otherwise it goes by the scheduler's own scores.
	Steered bool
	// SteeringAssumed is true when no running sidecar vouches for Steered. It changes no verdict.
	SteeringAssumed bool
	// Workspace is optional, and changes no result. It spares a loop the work
	// on the objects that are the same as in its last pass.
	Workspace *simulator.Workspace

	// file is the settings as written, and overlayErr what is wrong with the overlay. [InputFrom] sets them.
	file       *settings.Settings
	overlayErr error
}

// InputFrom builds an Input from a cluster alone, for a command that has no back
// end to ask. It uses what an Ebb in the namespace has stored, if there is one.
// The given settings may be nil.
func InputFrom(c *cluster.Cluster, namespace string, given *settings.Settings, now time.Time) (Input, error) {
	in := Input{Cluster: c, Namespace: namespace, file: given, Now: now}
	status, err := state.ReadStatus(c.ConfigMap(namespace, cluster.StatusConfigMap))
	if err != nil {
		return Input{}, err
	}
	if in.State, err = state.ReadOrRecover(c.ConfigMap(namespace, cluster.StateConfigMap), status, now); err != nil {
		return Input{}, err
	}
	in.Demand = state.ReadDemand(c.ConfigMap(namespace, cluster.StateConfigMap))
	if in.file == nil {
		if in.file, err = storedSettings(c, namespace, status); err != nil {
			return Input{}, err
		}
	}
	in.Settings, in.overlayErr = in.State.InForce(in.file)
	if in.Sizes, err = in.publishedSizes(status); err != nil {
		return Input{}, err
	}
	in.Usage = cluster.Usage{Nodes: cluster.NodeReadings(c.NodeMetrics), Pods: cluster.PodReadings(cluster.UsageIn(c.PodMetrics...))}
	in.PoolFacts = KnownPools(status, c)
	// A snapshot keeps its sidecar's last word, however long ago that was.
	in.Steered = in.Settings.Steering && (status == nil || status.Steering.Works)
	in.SteeringAssumed = in.Steered && !status.IsRunning(now)
	return in, nil
}

// storedSettings prefers the settings ConfigMap. The sidecar's last good
// settings stand in when it is broken, or when the sidecar reads a file instead.
func storedSettings(c *cluster.Cluster, namespace string, status *state.Status) (*settings.Settings, error) {
	published := status != nil && len(status.Settings) > 0
	if configMap := c.ConfigMap(namespace, cluster.SettingsConfigMap); configMap != nil {
		parsed, err := ParseSettings(configMap.Namespace, configMap.Data)
		if err == nil || !published {
			return parsed, err
		}
	}
	if published {
		return settings.Parse("ConfigMap "+namespace+"/"+cluster.StatusConfigMap, status.Settings)
	}
	return settings.Default(), nil
}

// ParseSettings reads the data of the settings ConfigMap.
func ParseSettings(namespace string, data map[string]string) (*settings.Settings, error) {
	name := "ConfigMap " + namespace + "/" + cluster.SettingsConfigMap
	file, ok := data[settings.ConfigMapKey]
	if !ok {
		// Falling back on the defaults here would turn a misnamed dry run into a real one.
		return nil, fmt.Errorf("%s has no key %s", name, settings.ConfigMapKey)
	}
	return settings.Parse(name, []byte(file))
}

// Overrides lists the stored values that win over the file, for an Input that [InputFrom] built.
func (in Input) Overrides() []ebbv1.Override { return in.State.Overrides(in.file) }

// OverlayWarnings name an invalid override.
func (in Input) OverlayWarnings() []string {
	if in.overlayErr == nil {
		return nil
	}
	return []string{in.overlayErr.Error()}
}

// Warnings name an invalid override, a lost record, and the pools and namespaces in the settings that
// the cluster does not have. A misspelt name would leave the real one unprotected.
func (in Input) Warnings() []string {
	warnings := in.OverlayWarnings()
	if lost := in.State.Lost; lost != nil {
		warnings = append(warnings, lost.Cause)
	}
	if err := state.DamageToStatus(in.Cluster.ConfigMap(in.Namespace, cluster.StatusConfigMap)); err != nil {
		warnings = append(warnings, fmt.Sprintf("the status is damaged, and counts as none until a running Ebb writes it anew: %v", err))
	}
	for _, configured := range in.Settings.Pools {
		isNodePool := slices.ContainsFunc(in.Cluster.NodePools, func(p *cluster.NodePool) bool { return p.Name == configured.Name })
		if !isNodePool && !slices.ContainsFunc(in.PoolFacts, func(p state.PoolFacts) bool { return p.Name == configured.Name }) {
			warnings = append(warnings, fmt.Sprintf("the settings name pool %q, and there is no such pool", configured.Name))
		}
	}
	for _, name := range in.Settings.ExcludeNamespaces {
		if in.Cluster.Namespace(name) == nil && len(cluster.InNamespace(in.Cluster.Pods, name)) == 0 {
			warnings = append(warnings, fmt.Sprintf("the settings exclude namespace %q, and there is no such namespace", name))
		}
	}
	return warnings
}

package state

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// demandKey is apart from the state's, so that a damaged history stops no undo.
const demandKey = "demand.json"

var demandFormat = record.Format[DemandHistory]{Oldest: 1, Version: 1}

// DemandHistory is how the pods' requests have moved. The zero value is no history.
type DemandHistory struct {
	Version int               `json:"version"`
	Cluster Demand            `json:"cluster,omitzero"`
	Pools   map[string]Demand `json:"pools,omitempty"`
}

// Demand is the history of a pool or of the cluster, at two resolutions.
type Demand struct {
	Recent []Sample `json:"recent,omitempty"`
	Hourly []Sample `json:"hourly,omitempty"`
}

// Sample holds from its time until the next one's.
type Sample struct {
	At time.Time `json:"at"`
	// First shows a rise that came and went before the next sample.
	First Requests `json:"first"`
	Peak  Requests `json:"peak"`
}

// Requests are those of many pods together.
type Requests struct {
	MilliCPU  int64 `json:"milliCPU"`
	MemoryMiB int64 `json:"memoryMiB"`
}

// ReadDemand decodes the history in the state ConfigMap, which may be nil. One that cannot be read counts as none.
func ReadDemand(configMap *corev1.ConfigMap) DemandHistory {
	if configMap == nil || configMap.Data[demandKey] == "" {
		return DemandHistory{}
	}
	history, err := decode(demandFormat, configMap, demandKey)
	if err != nil {
		return DemandHistory{}
	}
	return *history
}

// SaveDemand replaces the history, unless the stored one cannot be read. It returns the ConfigMap as stored.
func (s Store) SaveDemand(ctx context.Context, history DemandHistory) (*corev1.ConfigMap, error) {
	history.Version = demandFormat.Version
	return s.write(ctx, cluster.StateConfigMap, demandKey, func(configMap *corev1.ConfigMap) ([]byte, error) {
		stored := configMap.Data[demandKey]
		if stored != "" {
			if _, err := decode(demandFormat, configMap, demandKey); err != nil {
				return nil, err
			}
		}
		return demandFormat.Encode(&history, []byte(stored)), nil
	})
}

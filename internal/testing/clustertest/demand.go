package clustertest

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Demand stores a history in which the cluster and pool "general" requested each number of CPUs for so long, up to now.
func (b *Builder) Demand(each time.Duration, cpus ...int64) {
	var past state.Demand
	for i, count := range cpus {
		requests := state.Requests{MilliCPU: 1000 * count}
		past.Recent = append(past.Recent, state.Sample{At: Now.Add(-each * time.Duration(len(cpus)-i)), First: requests, Peak: requests})
	}
	history, err := json.Marshal(state.DemandHistory{Version: 1, Cluster: past, Pools: map[string]state.Demand{"general": past}})
	utilruntime.Must(err)
	b.ConfigMaps = append(b.ConfigMaps, &corev1.ConfigMap{
		ObjectMeta: Meta(cluster.DefaultNamespace, cluster.StateConfigMap), Data: map[string]string{"demand.json": string(history)},
	})
}

package state

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Restart is the one pod that is being replaced for the sake of its size.
type Restart struct {
	marks.Move
	// Workload is the top owner, which a failure is held against.
	Workload cluster.Ref `json:"workload"`
	Since    time.Time   `json:"since"`
	// WrongSize is how many of the owner's pods had the wrong size before the eviction.
	WrongSize int `json:"misfits"`
}

// PublishedSizing is what it takes to size a pod as the leader would.
type PublishedSizing struct {
	// Targets are the recommended sizes, as gzipped JSON.
	Targets []byte `json:"targets,omitempty"`
	// Webhook is nil unless the API server was reaching it at the last probe.
	Webhook *WebhookProof `json:"webhook,omitempty"`
}

// WebhookProof says where the webhook is known to work.
type WebhookProof struct {
	Namespaces *metav1.LabelSelector `json:"namespaces,omitempty"`
}

// IsStopped reports whether an operator has stopped all work.
func (s *State) IsStopped() bool { return s.Paused != nil || s.Disconnected != nil }

// MaySize reads every switch that stands between a recommendation and a pod.
func (s *State) MaySize(configured *settings.Settings) bool {
	return configured.Sizing.AutomaticallyOptimize && !configured.DryRun && !s.IsStopped()
}

// BarRestarts leaves a workload's pods running for a day.
func (s *State) BarRestarts(workload cluster.Ref, cause string, now time.Time) {
	maps.DeleteFunc(s.RestartsBarred, func(_ string, bar *BackOff) bool { return !bar.IsActive(now) })
	if s.RestartsBarred == nil {
		s.RestartsBarred = map[string]*BackOff{}
	}
	s.RestartsBarred[workload.String()] = Bar(cause, now)
}

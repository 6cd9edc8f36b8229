// Package state is what Ebb keeps in ConfigMaps of its own: the switches that
// operators set, the minimums that it lowered, and what it has learnt to avoid.
package state

import (
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

const stateKey = "state.json"

var stateFormat = record.Format[State]{Version: 1, Migrate: migrateState}

// State overrides the settings file, and outlives an upgrade or an uninstall.
type State struct {
	Version int `json:"version"`
	// Paused stops all work.
	Paused *ebbv1.Pause `json:"paused,omitempty"`
	// Disconnected stops all work too, and keeps every mark off the cluster.
	Disconnected *ebbv1.Disconnection `json:"disconnected,omitempty"`
	// Lost says that the state has been damaged or deleted, and what was put back. It comes with a pause, and goes with it.
	Lost *ebbv1.Pause `json:"lost,omitempty"`
	// Settings win over the file's. [State.InForce] applies them.
	Settings settings.Overlay `json:"settings,omitempty"`
	// DeleteFixedPoolNodes overrides that setting.
	DeleteFixedPoolNodes *bool           `json:"deleteFixedPoolNodes,omitempty"`
	Pools                map[string]Pool `json:"pools,omitempty"`
	// BackOffs are keyed by node name.
	BackOffs map[string]BackOff `json:"backOffs,omitempty"`
	// LastScaleUp and LastFailedDeletion start the autoscaler's cooldowns.
	LastScaleUp        time.Time `json:"lastScaleUp,omitzero"`
	LastFailedDeletion time.Time `json:"lastFailedDeletion,omitzero"`
	// LastLoopWithoutStatus is the sign of life of an autoscaler that calls Ebb and publishes no status.
	LastLoopWithoutStatus time.Time `json:"lastLoopWithoutStatus,omitzero"`

	// WebhookRegistered is true whenever the webhook's configuration may exist.
	WebhookRegistered bool      `json:"webhookRegistered,omitempty"`
	Restart           *Restart  `json:"restart,omitempty"`
	LastRestart       time.Time `json:"lastRestart,omitzero"`
	// RestartsBarred is keyed by workload.
	RestartsBarred map[string]*BackOff `json:"restartsBarred,omitempty"`

	Steering Steering `json:"steering,omitzero"`

	Replacement *Replacement `json:"replacement,omitempty"`
	// Launched has when each node that Ebb has lately launched registered.
	Launched map[string]time.Time `json:"launched,omitempty"`
	// LaunchesBarred is keyed by the kind of machine.
	LaunchesBarred map[string]BackOff `json:"launchesBarred,omitempty"`

	isJustRecovered bool
}

// Pool is the state of one pool.
type Pool struct {
	// Enabled overrides the pool switch in the settings.
	Enabled *bool `json:"enabled,omitempty"`
	// Paused is set by Ebb itself, when its work in the pool keeps coming to nothing.
	Paused   *ebbv1.Pause `json:"paused,omitempty"`
	Lowering *Lowering    `json:"lowering,omitempty"`
	// LoweringBarred is set when the back end's minimum would not go down, or would not stay down.
	LoweringBarred *BackOff `json:"loweringBarred,omitempty"`
	// DeletionBarred is set when the cloud has denied Ebb the deletion of a machine.
	DeletionBarred *BackOff `json:"deletionBarred,omitempty"`
	// ExpiredHandOvers counts those since the last node that was removed.
	ExpiredHandOvers int `json:"expiredHandOvers,omitempty"`
	// LastRemoval is cleared once a new node has been counted against it.
	LastRemoval time.Time `json:"lastRemoval,omitzero"`
	// BuyBacks are the times at which the pool grew soon after a removal.
	BuyBacks []time.Time `json:"buyBacks,omitempty"`
}

// resume clears the pool's pause and the counts that led to it.
func (p *Pool) resume() {
	p.Paused, p.LoweringBarred, p.DeletionBarred, p.ExpiredHandOvers, p.BuyBacks = nil, nil, nil, 0, nil
}

// BackOff keeps Ebb from trying again too soon.
type BackOff struct {
	Until    time.Time `json:"until"`
	Attempts int       `json:"attempts,omitempty"`
	Cause    string    `json:"cause"`
	// ClaimedAt identifies the claim that failed, so that it is counted once.
	ClaimedAt time.Time `json:"claimedAt,omitzero"`
	// Disrupted are the workloads that had not got over the drain when it was undone.
	Disrupted []marks.Disrupted `json:"disrupted,omitempty"`
}

// Bar returns a day's back-off, for what is unlikely to mend without an operator.
func Bar(cause string, now time.Time) *BackOff {
	return &BackOff{Until: now.Add(maxBackOff), Cause: cause}
}

// IsActive reports whether the back-off still applies. It may be nil.
func (b *BackOff) IsActive(now time.Time) bool { return b != nil && now.Before(b.Until) }

// EditPool changes the named pool's state.
func (s *State) EditPool(name string, edit func(*Pool)) {
	pool := s.Pools[name]
	edit(&pool)
	if s.Pools == nil {
		s.Pools = map[string]Pool{}
	}
	s.Pools[name] = pool
}

// Resume lifts every pause and back-off. Pool switches stay as they are.
func (s *State) Resume() {
	s.Paused, s.Disconnected, s.BackOffs, s.RestartsBarred, s.LaunchesBarred = nil, nil, nil, nil, nil
	s.Lost, s.Steering.Misses, s.Steering.Barred = nil, 0, nil
	for name := range s.Pools {
		s.ResumePool(name)
	}
}

// ResumePool lifts a pool's pause and back-offs. Its switch stays as it is.
func (s *State) ResumePool(name string) { s.EditPool(name, (*Pool).resume) }

// SwitchPool sets the pool switch. Switching a pool on also lifts its pause.
func (s *State) SwitchPool(name string, on bool) {
	s.EditPool(name, func(pool *Pool) {
		if pool.Enabled = &on; on {
			pool.resume()
		}
	})
}

// IsPoolEnabled reads the pool switch.
func (s *State) IsPoolEnabled(configured settings.Pool) bool {
	return ptr.Deref(s.Pools[configured.Name].Enabled, ptr.Deref(configured.Enabled, true))
}

// GrantNodeDeletion overrides deleteFixedPoolNodes. A grant also forgets the cloud's past denials.
func (s *State) GrantNodeDeletion(granted bool) {
	if s.DeleteFixedPoolNodes = &granted; !granted {
		return
	}
	for name := range s.Pools {
		s.EditPool(name, func(pool *Pool) { pool.DeletionBarred = nil })
	}
}

// MayDeleteFixedPoolNodes reads that switch.
func (s *State) MayDeleteFixedPoolNodes(configured *settings.Settings) bool {
	return ptr.Deref(s.DeleteFixedPoolNodes, configured.DeleteFixedPoolNodes)
}

// maxBackOff bounds the doubling, so that every node is tried again in time.
const maxBackOff = 24 * time.Hour

// BackOffFrom keeps Ebb away from a node: for the first delay, and twice as
// long after each further failure.
func (s *State) BackOffFrom(node string, failure BackOff, first time.Duration, now time.Time) {
	s.BackOffs = backOff(s.BackOffs, node, failure, first, now)
}

func backOff(backOffs map[string]BackOff, key string, failure BackOff, first time.Duration, now time.Time) map[string]BackOff {
	maps.DeleteFunc(backOffs, func(_ string, old BackOff) bool { return now.Sub(old.Until) > maxBackOff })
	attempts := backOffs[key].Attempts + 1
	delay := first
	for i := 1; i < attempts && delay < maxBackOff; i++ {
		delay = min(2*delay, maxBackOff)
	}
	if backOffs == nil {
		backOffs = map[string]BackOff{}
	}
	failure.Until, failure.Attempts = now.Add(delay), attempts
	backOffs[key] = failure
	return backOffs
}

// Read decodes the state ConfigMap. With none, the state is empty.
func Read(configMap *corev1.ConfigMap) (*State, error) {
	if isMissing(configMap) {
		return &State{Version: stateFormat.Version}, nil
	}
	stored, err := decode(stateFormat, configMap, stateKey)
	if err == nil && stored.Replacement != nil && len(stored.Replacement.Remove) == 0 {
		return nil, fmt.Errorf("reading %s in ConfigMap %s/%s: its replacement removes no node", stateKey, configMap.Namespace, configMap.Name)
	}
	return stored, err
}

func decode[T any](format record.Format[T], configMap *corev1.ConfigMap, key string) (*T, error) {
	value, err := format.Decode([]byte(configMap.Data[key]))
	if err != nil {
		return nil, fmt.Errorf("reading %s in ConfigMap %s/%s: %w", key, configMap.Namespace, configMap.Name, err)
	}
	return value, nil
}

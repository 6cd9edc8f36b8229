package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// damagedKey keeps the text of the last state that could not be read.
const damagedKey = stateKey + ".damaged"

// isMissing is true of a state that was never written, or has been deleted or emptied. The ConfigMap may be nil.
func isMissing(configMap *corev1.ConfigMap) bool {
	return configMap == nil || slices.Contains([]string{"", "{}", "null"}, strings.TrimSpace(configMap.Data[stateKey]))
}

// ReadIntact is [Read] for one who acts on the state. It returns nil for a state that is missing or cannot be read.
func ReadIntact(configMap *corev1.ConfigMap) *State {
	if isMissing(configMap) {
		return nil
	}
	stored, _ := Read(configMap) // A write of the state returns the error, if it cannot mend it.
	return stored
}

// ReadOrRecover is [Read] for one who only looks. It shows a lost state as the next write would put it back. The status may be nil.
func ReadOrRecover(configMap *corev1.ConfigMap, status *Status, now time.Time) (*State, error) {
	stored, err := Read(configMap)
	if record.IsDamaged(err) || isMissing(configMap) && status.CopyOfState() != nil {
		return recovered(status.CopyOfState(), err, now), nil
	}
	return stored, err
}

// open reads the state, or recovers one that is damaged or has gone. The ConfigMap may be nil.
func (s Store) open(ctx context.Context, configMap *corev1.ConfigMap) (*State, error) {
	stored, damage := Read(configMap)
	if !isMissing(configMap) && !record.IsDamaged(damage) {
		return stored, damage
	}
	known, err := s.lastKnown(ctx)
	switch {
	case err != nil:
		return nil, err
	case known == nil && damage == nil && !s.logShowsState(ctx):
		return stored, nil
	}
	return recovered(known, damage, time.Now().UTC()), nil
}

// lastKnown returns the state as this process last saw it, or else the copy in the status, or nil.
func (s Store) lastKnown(ctx context.Context) (*State, error) {
	if remembered := s.Memory.recall(); remembered != nil {
		return Read(remembered)
	}
	configMap, err := s.fetch(ctx, cluster.StatusConfigMap)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	status, _ := ReadStatus(configMap) // A newer Ebb's is of no use.
	return status.CopyOfState(), nil
}

// logShowsState reports whether the event log tells of something that only the state would hold.
func (s Store) logShowsState(ctx context.Context) bool {
	entries, _ := journal.List(ctx, s.Client, s.Namespace) // One that cannot be read shows nothing.
	return slices.ContainsFunc(entries, func(entry ebbv1.Event) bool {
		return slices.Contains([]ebbv1.EventKind{
			ebbv1.EventPaused, ebbv1.EventDisconnected, ebbv1.EventMinimumLowered, ebbv1.EventPoolDisabled, ebbv1.EventOverrideSet, ebbv1.EventDeletionRevoked,
		}, entry.Kind)
	})
}

// recovered returns what is known of a lost state, which may be nil, and paused. The damage is nil if the state has gone.
func recovered(known *State, damage error, now time.Time) *State {
	s := *cmp.Or(known, &State{Version: stateFormat.Version})
	s.noteLoss(known != nil, damage, now)
	s.isJustRecovered = true
	return &s
}

// IsJustRecovered reports whether the state was found lost by the read that returned it.
func (s *State) IsJustRecovered() bool { return s.isJustRecovered }

// NoteDeletion pauses a new state, for one who has other signs that there was an earlier one.
func (s *State) NoteDeletion(now time.Time) {
	if s.Lost == nil {
		s.noteLoss(false, nil, now)
	}
}

// noteLoss pauses even with a copy, since that may lack the last change, which may have been a pause.
func (s *State) noteLoss(hasCopy bool, damage error, now time.Time) {
	fate, detail := "deleted", ""
	if damage != nil {
		fate, detail = "damaged", fmt.Sprintf(" (%.300v), and its text is kept in that ConfigMap as %s", damage, damagedKey)
	}
	remedy := "Ebb has no copy of its pauses, overrides and original minimums, which `ebb events` may show"
	if hasCopy {
		remedy = "Ebb goes by its last copy"
	}
	summary := fmt.Sprintf("the state in ConfigMap %s was %s", cluster.StateConfigMap, fate)
	s.Lost = &ebbv1.Pause{Since: now, Cause: fmt.Sprintf("%s%s. %s. Nothing is drained until you check `ebb status` and run `ebb resume`", summary, detail, remedy)}
	s.Paused = cmp.Or(s.Paused, &ebbv1.Pause{Since: now, Cause: summary})
}

// Lasting returns the part of the state that nothing else could tell, and that seldom changes.
func (s *State) Lasting() *State {
	lasting := &State{
		Version: stateFormat.Version, Paused: s.Paused, Disconnected: s.Disconnected, Settings: s.Settings,
		DeleteFixedPoolNodes: s.DeleteFixedPoolNodes, WebhookRegistered: s.WebhookRegistered,
	}
	for name, pool := range s.Pools {
		if pool.Enabled != nil || pool.Paused != nil || pool.Lowering != nil {
			lasting.EditPool(name, func(kept *Pool) { *kept = Pool{Enabled: pool.Enabled, Paused: pool.Paused, Lowering: pool.Lowering} })
		}
	}
	return lasting
}

// Memory is the last intact state that a process has seen. It is safe for concurrent use, and nil remembers nothing.
type Memory struct {
	mu     sync.Mutex
	intact *corev1.ConfigMap
	// last spares See the parsing of a version that it has just been shown.
	last         *corev1.ConfigMap
	lastIsIntact bool
}

// See notes a version of the state's ConfigMap, which may be nil. It returns that, or the last intact one in place of a lost one.
func (m *Memory) See(configMap *corev1.ConfigMap) *corev1.ConfigMap {
	if m == nil {
		return configMap
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if configMap != m.last {
		m.last, m.lastIsIntact = configMap, ReadIntact(configMap) != nil
		if m.lastIsIntact && !isOlder(configMap, m.intact) {
			m.intact = configMap
		}
	}
	if m.lastIsIntact {
		return configMap
	}
	return cmp.Or(m.intact, configMap)
}

func (m *Memory) recall() *corev1.ConfigMap { return m.See(nil) }

func isOlder(configMap, than *corev1.ConfigMap) bool {
	if than == nil {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(configMap.ResourceVersion, than.ResourceVersion)
	return err == nil && order < 0
}

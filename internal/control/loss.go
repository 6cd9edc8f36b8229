package control

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

var errNoState = errors.New("the state is missing or cannot be read")

// rememberingWatcher shows the last intact state in place of a lost one, so that the autoscaler's answers outlast the loss.
type rememberingWatcher struct {
	*cluster.Watcher
	memory *state.Memory
}

func (w rememberingWatcher) ConfigMap(name string) (*corev1.ConfigMap, bool) {
	configMap, known := w.Watcher.ConfigMap(name)
	if name == cluster.StateConfigMap {
		configMap = w.memory.See(configMap)
	}
	return configMap, known
}

// recoverState writes the first state, or puts back a lost one. If it cannot, Ebb may have been paused, and so it undoes its drains.
func (l *loop) recoverState(ctx context.Context) (changed bool, err error) {
	snapshot, now := l.watcher.Snapshot(), time.Now().UTC()
	facts, _ := l.pools.facts(snapshot) // They only show which machines have gone.
	view := decide.NewView(decide.Input{
		Cluster: snapshot, Namespace: l.config.Namespace, Settings: l.settings.get().Settings, State: &state.State{}, PoolFacts: facts, Now: now,
	})
	// No node is claimed before there is a state.
	hadOne := slices.ContainsFunc(view.Claimed, func(n *decide.Node) bool { return n.Claim != nil }) &&
		state.ReadIntact(snapshot.ConfigMap(l.config.Namespace, cluster.StateConfigMap)) == nil
	err = l.client.UpdateState(ctx, func(s *state.State) {
		if hadOne {
			s.NoteDeletion(now)
		}
	})
	if err == nil {
		return true, nil
	}
	changed, undoErr := l.executor.UndoDrains(ctx, view, "Ebb can neither read its state nor put it back.")
	return changed, errors.Join(err, undoErr, l.publish(ctx, nil, err))
}

// announceLoss logs a loss of the state once in a term, whoever put it back.
func (l *loop) announceLoss(view *decide.View) {
	if lost := view.State.Lost; lost != nil && !lost.Since.Equal(l.lossAnnounced) {
		l.lossAnnounced = lost.Since
		l.journal.Record(ebbv1.Event{Kind: ebbv1.EventFailed, Message: describeLoss(lost) + "."})
	}
}

func describeLoss(lost *ebbv1.Pause) string { return "Ebb is paused, because " + lost.Cause }

// copyOfState returns what the status keeps of the state. Without a view, that is what it has already.
func (l *loop) copyOfState(view *decide.View) *state.State {
	if view != nil {
		return view.State.Lasting()
	}
	configMap, _ := l.watcher.ConfigMap(cluster.StatusConfigMap)
	status, _ := state.ReadStatus(configMap) // A newer Ebb's is of no use.
	return status.CopyOfState()
}

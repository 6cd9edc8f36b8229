package control

import (
	"context"
	"fmt"
	"reflect"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/demand"
)

// recordDemand adds to the stored history, once an interval. Nothing else in the view depends on that write.
func (l *loop) recordDemand(ctx context.Context, view *decide.View) error {
	settings := view.Settings.NodeOptimization
	if !settings.AnticipateDemand || view.State.Disconnected != nil || len(view.Pools) == 0 || view.Now.Before(l.nextDemand) {
		return nil
	}
	l.nextDemand = view.Now.Add(settings.Interval.Duration)
	history := demand.Record(view)
	if reflect.DeepEqual(history, view.Demand) {
		return nil
	}
	written, err := l.store.SaveDemand(ctx, history)
	if err != nil {
		return fmt.Errorf("recording demand: %w", err)
	}
	return l.watcher.AwaitWrite(ctx, written)
}

// rankForScaleIn looks at the deletion costs only once an interval, since something may take them off as fast as they are set.
func (l *loop) rankForScaleIn(ctx context.Context, view *decide.View) (changed bool, err error) {
	if view.Now.Before(l.nextRanking) {
		return false, nil
	}
	l.nextRanking = view.Now.Add(view.Settings.NodeOptimization.Interval.Duration)
	return l.executor.AdjustDeletionCosts(ctx, view)
}

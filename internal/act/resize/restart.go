package resize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ebb-autoscaler/ebb/internal/act/drain"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const (
	// settlingTime is how long a pod that the webhook has sized runs before only a restart would suit it better.
	settlingTime = 12 * time.Hour
	// staleViewDelay is the pause after a last check has found the view behind.
	staleViewDelay = 2 * time.Second
)

// restartOne evicts the first of the pods that may be, and logs what keeps the others.
func (p pass) restartOne(ctx context.Context, candidates []resize) (changed bool, err error) {
	// During a drain or a restart, many obstacles are only Ebb's own doing.
	if len(candidates) == 0 || p.view.IsRestarting() || p.view.IsDraining() || p.view.AutoscalerDrain() != "" {
		return false, nil
	}
	candidates = slices.DeleteFunc(candidates, func(next resize) bool {
		obstacle := p.obstacleToRestart(next.misfit)
		if obstacle != "" {
			p.explainWait(next, obstacle)
		}
		return obstacle != ""
	})
	rested := p.view.Now.Sub(p.view.State.LastRestart) >= p.view.Settings.Sizing.RestartInterval.Duration
	if len(candidates) == 0 || !rested && !candidates[0].isUrgent() {
		return false, nil
	}
	// A simulation takes long in a large cluster, so the others wait for the next pass.
	next := candidates[0]
	to, err := p.view.PlaceRestarted(next.pod)
	switch {
	case err != nil:
		return false, p.failure(next.misfit, err)
	case to == "":
		p.retryAt[next.pod.UID] = p.view.Now.Add(retryDelay)
		p.explainWait(next, "its replacement fits on no node")
		return false, nil
	}
	return true, p.failure(next.misfit, p.restart(ctx, next, to))
}

func (p pass) obstacleToRestart(m misfit) string {
	view, pod := p.view, m.pod
	owner := view.Cluster.OwnerOf(pod)
	workload, _ := view.Cluster.TopOwnerOf(pod)
	switch bar := view.State.RestartsBarred[workload.String()]; {
	case !view.Settings.Sizing.AllowRestarts:
		return "sizing.allowRestarts is off"
	case owner == nil || cluster.GoesWithNode(pod) || owner.GroupKind() == cluster.JobKind:
		return "only the pods of ReplicaSets, StatefulSets and ReplicationControllers are restarted"
	case owner.Replicas < 2:
		return "it is the only replica"
	case !view.WebhookCovers(pod.Namespace):
		return "the webhook is not known to size its replacement"
	case bar.IsActive(view.Now):
		return "an earlier restart went wrong: " + bar.Cause
	case m.record.AtCreation && !m.isUrgent() && view.Now.Sub(pod.CreationTimestamp.Time) < settlingTime:
		return "the webhook sized it less than " + text.Duration(settlingTime) + " ago"
	}
	if holds := view.Holds.Pod(pod); len(holds) > 0 {
		return "it is held: " + strings.TrimSuffix(holds[0].Message, ".")
	}
	switch count := countPods(view, owner.Ref, ""); {
	case count.bound < owner.Replicas || cluster.IsPodReady(pod) && count.ready < owner.Replicas:
		return "not all of the workload's replicas are Ready"
	case !view.Holds.BudgetAllows(pod):
		return "its budget allows no disruption"
	}
	return view.RestartObstacle(pod.Spec.NodeName)
}

// explainWait speaks once for all of a workload's pods that wait for the same cause.
func (p pass) explainWait(next resize, cause string) {
	subject, _, _ := strings.Cut(cause, ":")
	if key := (remark{next.fitted.Workload, journal.ResizeWaiting, subject}); !p.told[key] {
		p.told[key] = true
		p.record(next.misfit, journal.ResizeWaiting, fmt.Sprintf("Its new size needs a restart, because %s. That waits, because %s.", next.obstacle, cause))
	}
}

// restart records the eviction, checks all that a watch could be late with, and makes it.
func (p pass) restart(ctx context.Context, next resize, to string) error {
	pod := next.pod
	record := state.Restart{Pod: cluster.NameOf(pod).String(), UID: pod.UID, Since: p.view.Now}
	record.Owner, _ = cluster.ControllerOf(pod)
	record.Workload, _ = p.view.Cluster.TopOwnerOf(pod)
	record.Ready, record.Misfits = countPods(p.view, record.Owner, pod.UID).ready+1, countMisfits(p.view, record.Owner)
	var recorded bool
	err := p.drainer.UpdateState(ctx, func(s *state.State) {
		if recorded = s.Restart == nil && !s.IsStopped(); recorded {
			s.Restart = &record
		}
	})
	if err != nil || !recorded {
		return err
	}
	callOff := func() error { return p.drainer.UpdateState(ctx, func(s *state.State) { s.Restart = nil }) }

	if current, err := p.isStillSafe(ctx, next, to); !current {
		p.retryAt[pod.UID] = p.view.Now.Add(staleViewDelay)
		return errors.Join(err, callOff())
	}
	switch err := p.drainer.Evict(ctx, drain.EvictionOf(pod)); {
	case apierrors.IsTooManyRequests(err) || apierrors.IsForbidden(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return errors.Join(fmt.Errorf("its eviction was refused: %w", err), callOff())
	case err != nil:
		return fmt.Errorf("evicting it: %w", err) // It may have happened, so the record stays.
	}
	p.record(next.misfit, journal.Evicted, fmt.Sprintf("Evicted for a new size, because %s: %s. Its replacement fits on node %s.", next.obstacle, next.describe(nil), to))
	return p.drainer.Cache.AwaitEviction(ctx, pod)
}

func (p pass) isStillSafe(ctx context.Context, next resize, to string) (bool, error) {
	if err := p.drainer.Webhook.Confirm(ctx, p.view); err != nil {
		p.explainWait(next, "the webhook is not known to size its replacement: "+err.Error())
		return false, nil //nolint:nilerr // It is a reason to wait, and has been logged as one.
	}
	stale, err := p.drainer.StaleNode(ctx, p.view.Cluster, next.pod, next.pod.Spec.NodeName, to)
	return stale == "" && err == nil, err
}

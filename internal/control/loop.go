package control

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/act/move"
	"github.com/ebb-autoscaler/ebb/internal/act/resize"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/telemetry"
	"github.com/ebb-autoscaler/ebb/simulator"
)

const (
	// busyTick is the longest pause while a node is claimed. A change in the cluster ends it sooner.
	busyTick = 250 * time.Millisecond
	// idleTick is the shortest pause while none is.
	idleTick = time.Second
	// passTimeout bounds the API calls of one pass, so that a dead connection cannot stop the loop.
	passTimeout = 2 * time.Minute
	// backendPoll is how old the pools may be when a pass begins, if the cloud can bear that.
	backendPoll = 10 * time.Second
	// backendStale is how long a read of the back end may be overdue before no drain starts.
	backendStale = time.Minute
)

// loop is one term of leadership. It starts with no memory: all that matters is in the cluster.
type loop struct {
	*Controller
	leader       *telemetry.Leader
	client       *guarded.Client
	executor     *act.Executor
	resizer      *resize.Resizer
	webhook      *webhookKeeper
	advice       adviceBox
	accountant   accountant
	started      time.Time
	usageAskedAt atomic.Pointer[time.Time]
	// workspace only saves work: a pass decides the same without it.
	workspace simulator.Workspace

	nextPlan          time.Time
	drainsFirstUntil  time.Time
	nextEviction      time.Time
	nextEvictorDryRun time.Time
	nextResize        time.Time
	nextDemand        time.Time
	nextRanking       time.Time
	// resizedTo is the digest of the sizes that the resizer last saw.
	resizedTo  [sha256.Size]byte
	explaining explainQueue
	// announced holds the dry-run actions that have been logged.
	announced announcements
	// draining counts the drains of the last pass.
	draining int
	// isReplacing is true if the last pass had a replacement under way.
	isReplacing bool
	// leaving maps the claimed nodes of the last pass to their pools.
	leaving map[string]string

	// steering is as the last pass found it. Until proofDue, drains wait for it to work.
	steering ebbv1.SteeringStatus
	proofDue time.Time

	published   state.Status
	lastFailure string
	failedAt    time.Time
	// lossAnnounced is the time of the last loss of the state that has been logged.
	lossAnnounced time.Time
}

func newLoop(c *Controller, leader *telemetry.Leader) *loop {
	keeper := newWebhookKeeper(c)
	client := &guarded.Client{Kubernetes: c.config.Client, Cache: c.watcher, Store: c.store, Journal: c.journal}
	executor := act.New(act.Config{
		Client: client, Evict: leader.Evicting(move.EvictWith(c.config.Client)), Backend: c.pools.backend(), Webhook: keeper, InDrain: leader.InDrain,
	})
	return &loop{
		Controller: c,
		leader:     leader,
		client:     client,
		executor:   executor,
		resizer:    resize.New(client, executor),
		webhook:    keeper,
		advice:     adviceBox{fresh: make(chan struct{}, 1)},
		accountant: accountant{store: c.store},
		started:    time.Now(),
		announced:  announcements{},
	}
}

func (l *loop) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	var sizing sync.WaitGroup
	defer sizing.Wait()
	defer stop()
	sizing.Go(func() { l.keepRunning(ctx, "usage", func(ctx context.Context) { l.advise(ctx, l.takeAdvice) }) })
	sizing.Go(func() { l.keepRunning(ctx, "node usage", l.followNodeUsage) })
	l.webhook.inherit(ctx)
	sizing.Go(func() { l.keepRunning(ctx, "webhook", l.webhook.run) })

	l.report(ctx, l.inheritLeaving(ctx))
	// The last leader may have changed the pools a moment ago.
	l.pools.RequestRefresh()
	for ctx.Err() == nil {
		started := time.Now()
		changed, err := l.pass(ctx)
		l.report(ctx, err)
		if !changed {
			l.rest(ctx, time.Since(started), err != nil)
		}
	}
}

// rest pauses between passes, for longer in a cluster that takes longer to look at.
func (l *loop) rest(ctx context.Context, worked time.Duration, failed bool) {
	changed, pause := l.watcher.Changed(), max(busyTick, min(worked, 2*time.Second))
	switch {
	case failed:
		changed = nil
	case len(l.leaving) == 0 && !l.isReplacing:
		changed, pause = l.advice.fresh, max(idleTick, min(10*worked, l.settings.get().NodeOptimization.Interval.Duration))
	default:
		// A cluster that never stops changing must not take a whole core.
		sleep(ctx, min(worked, time.Second), nil)
	}
	sleep(ctx, pause, changed)
}

func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
}

// pass looks at the cluster and makes the next change, if one is due.
func (l *loop) pass(ctx context.Context) (changed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if len(l.leaving) > 0 || l.isReplacing {
		l.pools.Hasten()
	}
	l.pools.Poll(ctx, backendPoll)
	view, err := l.look(ctx)
	if errors.Is(err, errNoState) {
		return l.recoverState(ctx)
	}
	statusErr := l.publish(ctx, view, err)
	switch {
	case errors.Is(err, errNotReadYet):
		return false, statusErr
	case err != nil:
		return false, errors.Join(err, statusErr)
	}
	l.announceLoss(view)
	l.leader.See(ctx, view, l.features(view))
	if l.accountant.keep(ctx, view) {
		l.leader.Account(l.accountant.account)
	}
	learnErr := errors.Join(l.learn(ctx, view), l.recordDemand(ctx, view))
	changed, err = l.work(ctx, view)
	l.leader.Passed()
	return changed, errors.Join(err, learnErr, statusErr)
}

// work puts the actions in flight before new ones. But busy drains always have a change to make, so a free
// slot beside them is filled first, unless a pod may need a claimed node back, or a node whose Jobs have ended is next.
func (l *loop) work(ctx context.Context, view *decide.View) (changed bool, err error) {
	if len(view.InFlight.Drains) < l.draining {
		l.nextPlan = time.Time{}
	}
	l.draining, l.isReplacing = len(view.InFlight.Drains), view.State.Replacement != nil
	isNext := func(n *decide.Node) bool { return len(view.JobsHolding(n)) == 0 }
	mayFillSlots := view.IsDraining() && !l.executor.IsBehind()
	if mayFillSlots && !slices.ContainsFunc(view.Cluster.UnboundPods(), cluster.IsUnschedulable) && !slices.ContainsFunc(view.InFlight.AwaitingJobs, isNext) {
		if changed, err = l.planIfDue(ctx, view); changed {
			return true, err
		}
	}
	changed, advanceErr := l.executor.Advance(ctx, view)
	if changed {
		if !view.IsDraining() {
			l.nextPlan = time.Time{}
		}
		return true, errors.Join(err, advanceErr)
	}
	changed, startErr := l.startWork(ctx, view)
	return changed, errors.Join(err, advanceErr, startErr)
}

// startWork gives a drain its chance before a restart. Each rules the other out,
// which holds because the first change ends the pass.
func (l *loop) startWork(ctx context.Context, view *decide.View) (changed bool, err error) {
	for _, task := range []func(context.Context, *decide.View) (bool, error){l.planIfDue, l.resizeIfDue, l.rankForScaleIn} {
		changed, taskErr := task(ctx, view)
		if err = errors.Join(err, taskErr); changed {
			return true, err
		}
	}
	return false, err
}

func (l *loop) look(ctx context.Context) (*decide.View, error) {
	if written := l.settings.get(); written.provisional || errors.Is(written.problem, errNotReadYet) {
		return nil, errNotReadYet
	}
	snapshot := l.watcher.Snapshot()
	configMap := snapshot.ConfigMap(l.config.Namespace, cluster.StateConfigMap)
	inForce := l.settings.under(configMap)
	stored := state.ReadIntact(configMap)
	if stored == nil {
		return nil, errNoState
	}
	// Without pools, every claimed node is in none and is put back in service.
	// That is right only once the back end has had time to answer.
	facts, err := l.pools.facts(snapshot)
	if err != nil && time.Since(l.started) < backendStale {
		return nil, errNotReadYet
	}
	if inForce.Replacement.Enabled {
		l.pools.addTemplates(ctx, facts)
	}
	sizes := l.currentAdvice().sizes
	sizes.Webhook = l.webhookProof()
	now := time.Now().UTC()
	l.followSteering(stored, inForce.Settings, now)
	return decide.NewView(decide.Input{
		Cluster:   snapshot,
		Namespace: l.config.Namespace,
		Settings:  inForce.Settings,
		State:     stored,
		Demand:    state.ReadDemand(configMap),
		PoolFacts: facts,
		Sizes:     sizes,
		Usage:     l.readings.usage(now),
		Now:       now,
		Steered:   l.steering.Works,
		Workspace: &l.workspace,
	}), nil
}

// report logs a failure once for as long as it lasts.
func (l *loop) report(ctx context.Context, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
		if time.Since(l.failedAt) > time.Minute {
			l.lastFailure = ""
		}
	case apierrors.IsConflict(err):
		l.config.Logger.V(1).Info("An object changed under a write, which is decided again", "cause", err.Error())
	default:
		l.leader.Failed()
		if err.Error() != l.lastFailure {
			l.journal.Record(ebbv1.Event{Kind: ebbv1.EventFailed, Message: err.Error()})
		}
		l.lastFailure, l.failedAt = err.Error(), time.Now()
	}
}

// Package resize brings running pods to their sizes: in place, or else by
// evicting one at a time for the webhook to size its replacement.
//
// Like a drain, it records each step in the cluster before it takes it.
package resize

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// maxWritesPerPass keeps a pass short, since drains wait for it.
	maxWritesPerPass = 20
	// burstPeriod is how much of the rate limit can be saved up. It covers the longest pause between passes.
	burstPeriod = 15 * time.Second
	// retryDelay is how long a pod is left alone after a failure.
	retryDelay = time.Minute
)

// Resizer makes every change to the size of a running pod. It is not safe for concurrent use.
//
// What it keeps in memory only paces it: losing that repeats a line of the log or a try.
type Resizer struct {
	client   *guarded.Client
	executor *act.Executor
	limiter  *rate.Limiter
	retryAt  map[types.UID]time.Time
	told     map[remark]bool
}

// remark is something that is logged once for as long as a workload has the wrong size.
type remark struct {
	workload sizing.Workload
	kind     ebbv1.EventKind
	cause    string
}

// New returns a Resizer whose restarts an Executor carries out.
func New(client *guarded.Client, executor *act.Executor) *Resizer {
	return &Resizer{client: client, executor: executor, limiter: rate.NewLimiter(0, 1), retryAt: map[types.UID]time.Time{}, told: map[remark]bool{}}
}

// pass is one look at the cluster.
type pass struct {
	*Resizer
	view *decide.View
	room room
}

// Advance makes the changes that are due, and reports whether it tried any. If
// it did, the view is out of date.
func (r *Resizer) Advance(ctx context.Context, view *decide.View) (changed bool, err error) {
	if !view.Settings.Sizing.AutomaticallyOptimize || view.State.IsStopped() {
		return false, nil
	}
	p := pass{Resizer: r, view: view, room: newRoom(view.Cluster)}
	all := findOutdated(view)
	p.tidy(all)

	var (
		writes    int
		toRestart []resize
		errs      []error
	)
	for _, m := range all {
		if writes == maxWritesPerPass {
			break
		}
		if p.mustWait(m) {
			continue
		}
		switch next := p.split(m); {
		case view.Settings.DryRun:
			p.announce(next)
		case m.stuck != "":
			writes++
			errs = append(errs, p.failure(m, p.withdraw(ctx, m)))
		case next.inPlace == nil:
			if m.isUrgent() || cluster.IsPodReady(m.pod) {
				toRestart = append(toRestart, next)
			}
		case p.mayResize(next):
			writes++
			errs = append(errs, p.failure(m, p.resizeInPlace(ctx, next)))
		}
	}
	if writes > 0 {
		return true, errors.Join(errs...)
	}
	return p.restartOne(ctx, toRestart)
}

// tidy applies the settings, and forgets what no longer matters.
func (p pass) tidy(all []outdated) {
	perSecond := float64(p.view.Settings.Sizing.MaxResizesPerMinute) / time.Minute.Seconds()
	p.limiter.SetLimitAt(p.view.Now, rate.Limit(perSecond))
	p.limiter.SetBurstAt(p.view.Now, max(1, int(perSecond*burstPeriod.Seconds())))

	maps.DeleteFunc(p.retryAt, func(_ types.UID, at time.Time) bool { return !p.view.Now.Before(at) })
	wrong := map[sizing.Workload]bool{}
	for _, m := range all {
		wrong[m.fitted.Workload] = true
	}
	maps.DeleteFunc(p.told, func(r remark, _ bool) bool { return !wrong[r.workload] })
}

func (p pass) mustWait(m outdated) bool {
	if _, failedLately := p.retryAt[m.pod.UID]; failedLately {
		return true
	}
	// A restart is judged by how many of the owner's pods have the wrong size.
	owner, _ := cluster.ControllerOf(m.pod)
	return p.view.IsRestarting() && ptr.Equal(p.view.State.Restart.Owner, &owner) && !m.isUrgent()
}

func (p pass) mayResize(next resize) bool {
	switch {
	case next.isUrgent():
		return true
	case next.grows() && (p.view.IsDraining() || p.view.IsRestarting()):
		// An evicted pod's replacement is counting on the free room.
		return false
	}
	return p.limiter.AllowN(p.view.Now, 1)
}

// failure rests a pod after an error. One that has only changed or gone is simply looked at again.
func (p pass) failure(m outdated, err error) error {
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	p.retryAt[m.pod.UID] = p.view.Now.Add(retryDelay)
	return fmt.Errorf("resizing pod %s: %w", cluster.NameOf(m.pod), err)
}

// announce logs what a workload's first pod would get, as fast as resizes would be made.
func (p pass) announce(next resize) {
	key := remark{workload: next.fitted.Workload, kind: ebbv1.EventDryRun}
	if p.told[key] || !next.fitted.Due() || !p.limiter.AllowN(p.view.Now, 1) {
		return
	}
	p.told[key] = true
	message := "Sizing would resize it in place: " + next.describe(next.inPlace) + "."
	if next.inPlace == nil {
		message = fmt.Sprintf("Sizing would have to restart it, because %s: %s.", next.obstacle, next.describe(nil))
	}
	p.client.Journal.Record(entryAbout(next.outdated, ebbv1.EventDryRun, message))
}

func (p pass) record(m outdated, kind ebbv1.EventKind, message string) {
	p.client.Journal.Record(entryAbout(m, kind, message), m.pod)
}

func entryAbout(m outdated, kind ebbv1.EventKind, message string) ebbv1.Event {
	return ebbv1.Event{Kind: kind, Node: m.pod.Spec.NodeName, Pod: cluster.NameOf(m.pod).String(), Message: message}
}

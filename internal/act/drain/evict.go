package drain

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

const (
	// bindingsInFlight is how long after a cordon the scheduler may still bind a pod that it chose before.
	bindingsInFlight = 500 * time.Millisecond
	// evictionRetry is the pause after a refused eviction.
	evictionRetry = 2 * time.Second
	// budgetLag is how long a budget's status may trail its pods.
	budgetLag = 10 * time.Second
)

// drain is step 2: evict the node's pods, one at a time.
func (w work) drain(ctx context.Context) (bool, error) {
	if w.view.Now.After(w.view.DrainDeadline(w.Claim)) {
		return true, w.undo(ctx, fmt.Sprintf("No pod moved for %s. %s", text.Duration(w.drainTimeout()), w.waitingFor[w.Node.Name]))
	}
	if w.view.Now.Sub(w.Claim.ClaimedAt) < bindingsInFlight {
		return false, nil
	}
	if pod := w.newcomer(); pod != nil {
		return true, w.undo(ctx, fmt.Sprintf("Pod %s was put on it despite the cordon.", cluster.NameOf(pod)))
	}
	if move := w.Claim.Moving; move != nil {
		switch pod := w.movingPod(); {
		case pod == nil || !cluster.IsActive(pod):
			return w.awaitReplacement(ctx, pod)
		case w.timers.isWithin(w.evictionTimer(pod), evictionRetry, w.view.Now):
			return false, nil
		case marks.IsReleased(pod):
			return w.evictOnceReplaced(ctx, pod)
		}
		// The move was recorded and not made, so it is checked afresh like any other.
	}
	if len(w.podsToMove()) == 0 {
		return w.finishDrain(ctx)
	}
	if hold, found := w.unyieldingBudget(); found {
		if w.elapsed() > budgetLag {
			return true, w.undo(ctx, hold.Message)
		}
		return w.waitFor("%s", hold.Message)
	}
	lasting := timer{w.Node.Name, "downtime"}
	if hold, found := w.lastingDowntime(); found {
		// A pod that is still ending may have the quota that the next replacement needs.
		if len(w.view.Remains(w.Node.Name).Pods) == 0 && w.timers.running(lasting, w.view.Now) > budgetLag {
			return true, w.undo(ctx, hold.Message)
		}
		return w.waitFor("%s", hold.Message)
	}
	delete(w.timers, lasting)
	if node := w.view.AutoscalerDrain(); node != "" {
		return w.waitFor("The autoscaler was draining node %s.", node)
	}
	if w.view.IsRestarting() {
		return w.waitFor("Pod %s was being restarted for its size.", w.view.State.Restart.Pod)
	}
	return w.moveNextPod(ctx)
}

// waitFor does nothing yet, and notes why in case the drain times out.
func (w work) waitFor(format string, args ...any) (bool, error) {
	w.waitingFor[w.Node.Name] = fmt.Sprintf(format, args...)
	return false, nil
}

// newcomer returns a pod that was created after the claim and runs here all
// the same. Evicting it would only bring the next.
func (w work) newcomer() *corev1.Pod {
	for _, pod := range w.podsToMove() {
		if pod.CreationTimestamp.After(w.Claim.ClaimedAt.Add(bindingsInFlight)) {
			return pod
		}
	}
	return nil
}

func (w work) movingPod() *corev1.Pod {
	for _, pod := range w.view.Cluster.PodsOn(w.Node.Name) {
		if pod.UID == w.Claim.Moving.UID {
			return pod
		}
	}
	return nil
}

// unyieldingBudget finds a budget that allows no eviction although all of its
// pods are healthy. Any other is waited for, as this drain may have spent it.
func (w work) unyieldingBudget() (verdict.Reason, bool) {
	for _, pod := range w.podsToMove() {
		for _, hold := range w.view.Holds.Pod(pod) {
			if hold.Code != verdict.DisruptionBudget {
				continue
			}
			status := w.view.Cluster.BudgetsFor(marks.AsOwned(pod))[0].Status
			if status.CurrentHealthy >= status.ExpectedPods && len(status.DisruptedPods) == 0 {
				return hold, true
			}
		}
	}
	return verdict.Reason{}, false
}

// lastingDowntime finds a pod that is held as its workload's last, and not because that is getting over a move.
func (w work) lastingDowntime() (verdict.Reason, bool) {
	for _, pod := range w.podsToMove() {
		for _, hold := range w.view.Holds.Pod(pod) {
			if hold.Code == verdict.Downtime && w.view.Holds.Recovering(pod) == "" {
				return hold, true
			}
		}
	}
	return verdict.Reason{}, false
}

func (w work) moveNextPod(ctx context.Context) (bool, error) {
	rest, misfits, err := w.view.Rest(w.Claimed)
	var move planner.Move
	switch {
	case err != nil:
		return false, err
	case len(misfits) > 0:
		return true, w.undo(ctx, misfits[0].Message)
	case len(rest.Moves) > 0:
		move = rest.Moves[0]
	case len(rest.Expendable) > 0:
		move.Pod = rest.Expendable[0]
	default:
		return w.waitFor("A released pod had not been restored.")
	}
	pod := w.view.Cluster.PodOn(w.Node.Name, move.Pod)
	if cause := w.causeToWait(pod, move); cause != "" {
		return w.waitFor("%s", cause)
	}
	if err := w.recordMove(ctx, pod, move, rest); err != nil {
		return false, err
	}
	if move.To != "" && (w.view.CountsOnWebhook() || w.view.Steered) {
		// If this fails, the next view has the templates' sizes and is not steered.
		if err := w.Webhook.Confirm(ctx, w.view); err != nil {
			return w.waitFor("The webhook was not known to work for the replacement of pod %s: %v.", move.Pod, err)
		}
	}
	switch offered, err := w.offer(ctx, w.ticketFor(pod, move.To)); {
	case err != nil:
		return false, err
	case !offered:
		return w.waitFor("An earlier replacement was still being steered.")
	}
	if current, err := w.viewIsCurrent(ctx, pod, move.To); !current {
		if w.view.Steered {
			// The ticket's two writes would wake the loop for another try at once.
			w.timers[w.evictionTimer(pod)] = w.view.Now
		}
		return false, errors.Join(err, w.takeBackOffer(ctx))
	}
	if move.ReplacementFirst {
		return true, w.release(ctx, pod)
	}
	message := "Evicted. It is expendable, and needs no room."
	if move.To != "" {
		message = "Evicted. Its replacement fits on node " + move.To + "."
	}
	return w.evict(ctx, pod, message)
}

func (w work) causeToWait(pod *corev1.Pod, move planner.Move) string {
	if cause := w.view.Holds.Recovering(pod); cause != "" && !w.view.IsExpendable(pod) {
		return cause
	}
	if shortage, found := w.view.Canary(w.Claim, move.To); found {
		return notRecovered(shortage)
	}
	if !move.ReplacementFirst && !w.view.Holds.BudgetAllows(pod) {
		return fmt.Sprintf("The budget of pod %s allowed no disruption.", move.Pod)
	}
	return ""
}

func notRecovered(shortage planner.Shortage) string {
	return fmt.Sprintf("It was waiting for a replacement: %s.", shortage)
}

func (w work) recordMove(ctx context.Context, pod *corev1.Pod, move planner.Move, rest planner.Step) error {
	claim := *w.Claim
	if claim.Moving == nil {
		claim.Since = w.view.Now // The wait for earlier replacements must not use up this move's time.
	}
	claim.Destinations = destinationsOf(rest)
	claim.Moving = &marks.Move{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ReplacementFirst: move.ReplacementFirst}
	if owner, owned := cluster.ControllerOf(pod); owned && !w.view.IsExpendable(pod) {
		claim.Moving.Owner, claim.Moving.Bound = &owner, len(w.boundPodsOf(owner, ""))
		claim.Moving.GraceSeconds = graceSeconds(pod, owner)
		if w.view.Holds.IsServing(pod) {
			claim.Disrupted = w.withDisrupted(owner)
		}
	}
	if reflect.DeepEqual(claim, *w.Claim) {
		return nil
	}
	return w.patchNode(ctx, w.Node, claim.Save)
}

// graceSeconds is how long a replacement may have to wait for the pod to end. Only a StatefulSet's does.
func graceSeconds(pod *corev1.Pod, owner cluster.Ref) int64 {
	if owner.GroupKind() != cluster.StatefulSetKind {
		return 0
	}
	return ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)
}

// withDisrupted adds a workload to the claim's, unless an earlier move has.
func (w work) withDisrupted(owner cluster.Ref) []marks.Disrupted {
	if slices.ContainsFunc(w.Claim.Disrupted, func(d marks.Disrupted) bool { return d.Owner == owner }) {
		return w.Claim.Disrupted
	}
	ready := slices.DeleteFunc(w.boundPodsOf(owner, ""), func(pod *corev1.Pod) bool { return !cluster.IsPodReady(pod) })
	return append(slices.Clip(w.Claim.Disrupted), marks.Disrupted{Owner: owner, Ready: len(ready)})
}

func (w work) evictionTimer(pod *corev1.Pod) timer {
	return timer{w.Node.Name, "evict " + string(pod.UID)}
}

func (w work) evict(ctx context.Context, pod *corev1.Pod, message string) (bool, error) {
	w.timers[w.evictionTimer(pod)] = w.view.Now
	switch err := w.Evict(ctx, EvictionOf(pod)); {
	case apierrors.IsNotFound(err):
		return false, nil
	case apierrors.IsTooManyRequests(err):
		if err := w.takeBackOffer(ctx); err != nil {
			return false, err
		}
		return w.waitFor("The eviction of pod %s was refused: %v", cluster.NameOf(pod), err)
	case err != nil:
		w.waitingFor[w.Node.Name] = fmt.Sprintf("The eviction of pod %s failed: %v", cluster.NameOf(pod), err)
		if wasRefused(err) {
			err = errors.Join(err, w.takeBackOffer(ctx))
		}
		return false, fmt.Errorf("evicting pod %s: %w", cluster.NameOf(pod), err)
	}
	w.recordPod(journal.Evicted, pod, message)
	return true, w.Cache.AwaitEviction(ctx, pod)
}

func (w work) finishDrain(ctx context.Context) (bool, error) {
	if shortages := w.view.Shortages(w.Claim.Disrupted); len(shortages) > 0 {
		return w.waitFor("%s", notRecovered(shortages[0]))
	}
	if current, err := w.viewIsCurrent(ctx, nil); !current {
		return false, err
	}
	if err := w.enter(ctx, marks.Waiting); err != nil {
		return false, err
	}
	w.record(journal.Emptied, "Every replacement is Ready, and the node is out of load balancers.")
	return true, nil
}

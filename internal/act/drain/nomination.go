package drain

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/act/steering"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// preemptionLag is how long after nominating a node itself the scheduler may take to mark its victims.
const preemptionLag = time.Second

// settleTicket ends a ticket that has served, and with it Ebb's nomination. This
// one rule covers a finished move, an undo, a crash and a claim removed by hand.
func (d *Drainer) settleTicket(ctx context.Context, view *planner.View) (changed bool, err error) {
	ticket := view.State.Steering.Ticket
	if ticket == nil {
		return false, nil
	}
	live := isLive(view, ticket)
	if ticket.IsOpen() {
		if live {
			return false, nil
		}
		return true, d.withdrawTicket(ctx, view, "")
	}
	pod := holderOf(view, ticket)
	switch {
	case pod == nil && ticket.IsFresh(view.Now):
		return false, nil
	case pod == nil:
	case marks.IsGatedBy(pod, view.Namespace):
		return d.giveUpOnGate(ctx, view, pod)
	case live && d.awaitsScheduler(pod, view.Now):
		return false, nil
	case pod.Status.NominatedNodeName == ticket.To && !isPreempting(view, pod):
		if err := d.clearNomination(ctx, pod); err != nil {
			return false, err
		}
	}
	return true, d.retire(ctx, view, ticket, pod)
}

// clearNomination is needed because before 1.35 a binding leaves it on. On a pending
// pod it keeps room from others, and tells the autoscaler that the pod needs no new node.
func (d *Drainer) clearNomination(ctx context.Context, pod *corev1.Pod) error {
	written, err := steering.Nominate(ctx, d.Client, pod, "")
	if err != nil {
		return err
	}
	return d.Cache.AwaitWrite(ctx, written)
}

// giveUpOnGate limits the harm of a gate that will not come off. The ticket
// stays, so that no other pod is gated, and drains go on without steering.
func (d *Drainer) giveUpOnGate(ctx context.Context, view *planner.View, pod *corev1.Pod) (changed bool, err error) {
	switch stored := view.State.Steering; {
	case stored.Ticket.IsFresh(view.Now):
		return false, nil
	case !stored.Barred.IsActive(view.Now):
		cause := fmt.Sprintf("The scheduling gate does not come off pod %s, and Ebb's log has the refusal.", cluster.NameOf(pod))
		if err := d.UpdateState(ctx, func(s *state.State) { s.Steering.Rest(cause, view.Now) }); err != nil {
			return false, err
		}
		d.Journal.Record(journal.Entry{Kind: journal.SteeringStopped, Message: cause + " Plans go by the scheduler's own scores."}, pod)
		return true, nil
	case pod.Status.NominatedNodeName != "":
		return true, d.clearNomination(ctx, pod)
	}
	return false, nil
}

// holderOf returns the pod that took the ticket, or nil. It may have lost its owner since.
func holderOf(view *planner.View, ticket *state.Ticket) *corev1.Pod {
	for _, pod := range slices.Concat(view.Cluster.PodsOf(ticket.Owner), view.Cluster.UnboundPods()) {
		if marks.SteeredOf(pod).Stamp == ticket.Stamp {
			return pod
		}
	}
	return nil
}

var refusalTimer = timer{name: "refusal of the steered pod"}

// awaitsScheduler reports whether the scheduler has yet to act on the pod's nomination.
func (d *Drainer) awaitsScheduler(pod *corev1.Pod, now time.Time) bool {
	if cluster.IsUnschedulable(pod) {
		return pod.Status.NominatedNodeName != "" && d.timers.running(refusalTimer, now) < preemptionLag
	}
	return pod.Spec.NodeName == "" && cluster.IsActive(pod)
}

// isPreempting tells the scheduler's own nomination from Ebb's. Without it, the pod would look for more victims.
func isPreempting(view *planner.View, pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && slices.ContainsFunc(view.Cluster.PodsOn(pod.Status.NominatedNodeName), func(other *corev1.Pod) bool {
		disruption := cluster.PodCondition(other, corev1.DisruptionTarget)
		return disruption != nil && disruption.Status == corev1.ConditionTrue && disruption.Reason == corev1.PodReasonPreemptionByScheduler
	})
}

// retire scores a ticket by where its pod is, and ends it. The pod is nil if it never came.
func (d *Drainer) retire(ctx context.Context, view *planner.View, ticket *state.Ticket, pod *corev1.Pod) error {
	delete(d.timers, refusalTimer)
	var node, miss string
	if pod == nil {
		// A policy that refuses gated pods would otherwise slow every move, and steer none.
		miss = fmt.Sprintf("The pod of %s that was to go to node %s was refused, or deleted at once.", ticket.Owner, ticket.To)
	} else if node = pod.Spec.NodeName; node != "" && node != ticket.To {
		miss = fmt.Sprintf("Pod %s was planned for node %s, and the scheduler chose %s.", cluster.NameOf(pod), ticket.To, node)
	}
	return d.endTicket(ctx, view, miss, func(s *state.Steering) bool {
		if s.Ticket == nil || s.Ticket.Stamp != ticket.Stamp {
			return false
		}
		if s.Ticket = nil; node == ticket.To {
			s.Misses = 0
		}
		return true
	})
}

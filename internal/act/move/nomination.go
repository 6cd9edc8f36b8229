package move

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/steering"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

const (
	// preemptionLag is how long after nominating a node itself the scheduler may take to mark its victims.
	preemptionLag = time.Second
	// creationPatience is how long a ticket stays open for a replacement that is due. It outlasts a quota that counts
	// the old pod for the default grace period. A policy that refuses gated pods lets none of the owner's in until it ends.
	creationPatience = 45 * time.Second
)

// SettleTickets ends the tickets that have served, and with them Ebb's nominations. This
// one rule covers a finished move, an undo, a crash and a claim removed by hand.
func (m *Mover) SettleTickets(ctx context.Context, v *decide.View) (changed bool, err error) {
	maps.DeleteFunc(m.overdue, func(replaces types.UID, _ time.Time) bool { return !v.InFlight.IsMoving(replaces) })
	var served []ticketEnd
	for _, ticket := range v.State.Steering.Tickets {
		settled, ticketErr := m.settleTicket(ctx, v, &ticket, func(end ticketEnd) { served = append(served, end) })
		changed, err = changed || settled && ticketErr == nil, errors.Join(err, ticketErr)
	}
	if len(served) == 0 {
		return changed, err
	}
	endErr := m.endTickets(ctx, v, served...)
	return changed || endErr == nil, errors.Join(err, endErr)
}

// settleTicket leaves the ticket's end to its caller, who stores all of them in one write.
func (m *Mover) settleTicket(ctx context.Context, v *decide.View, ticket *state.Ticket, end func(ticketEnd)) (changed bool, err error) {
	live := v.Now.Before(ticket.Expires) && v.InFlight.IsMoving(ticket.Replaces)
	if ticket.IsOpen() {
		switch {
		case !live:
			end(withdrawal(ticket, ""))
		case isReplacementDue(v, ticket) && m.overdue.Running(ticket.Replaces, v.Now) >= creationPatience:
			end(withdrawal(ticket, fmt.Sprintf("The pod of %s that was to go to node %s was refused, or did not pass the webhook.", ticket.Owner, ticket.To)))
		}
		return false, nil
	}
	pod := holderOf(v, ticket)
	switch {
	case pod == nil && ticket.IsFresh(v.Now):
		return false, nil
	case pod == nil && v.State.Disconnected != nil:
		end(withdrawal(ticket, ""))
		return false, nil
	case pod == nil:
	case marks.IsGatedBy(pod, v.Namespace):
		return m.giveUpOnGate(ctx, v, ticket, pod)
	case live && m.awaitsScheduler(pod, v.Now):
		return false, nil
	case pod.Status.NominatedNodeName == ticket.To && !isPreempting(v, pod):
		if err := m.clearNomination(ctx, pod); err != nil {
			return false, err
		}
	}
	delete(m.refused, ticket.Stamp)
	end(retirement(ticket, pod))
	return false, nil
}

// isReplacementDue reports whether the ticket's owner should be creating a pod. Only a ReplicaSet is sure not to wait for the old one to end.
func isReplacementDue(v *decide.View, ticket *state.Ticket) bool {
	return slices.ContainsFunc(v.InFlight.Moves, func(move marks.Move) bool {
		return move.UID == ticket.Replaces && (v.PodOf(move) == nil || ticket.Owner.GroupKind() == cluster.ReplicaSetKind && v.HasBegun(move))
	})
}

// clearNomination is needed because before 1.35 a binding leaves it on. On a pending
// pod it keeps room from others, and tells the autoscaler that the pod needs no new node.
func (m *Mover) clearNomination(ctx context.Context, pod *corev1.Pod) error {
	written, err := steering.Nominate(ctx, m.Kubernetes, pod, "")
	if err != nil {
		return err
	}
	return m.Cache.AwaitWrite(ctx, written)
}

// giveUpOnGate limits the harm of a gate that will not come off. The ticket
// stays, so that no sibling is gated, and drains go on without steering.
func (m *Mover) giveUpOnGate(ctx context.Context, v *decide.View, ticket *state.Ticket, pod *corev1.Pod) (changed bool, err error) {
	switch {
	case ticket.IsFresh(v.Now):
		return false, nil
	case !v.State.Steering.Barred.IsActive(v.Now):
		cause := fmt.Sprintf("The scheduling gate does not come off pod %s, and Ebb's log has the refusal.", cluster.NameOf(pod))
		if err := m.UpdateState(ctx, func(s *state.State) { s.Steering.Rest(cause, v.Now) }); err != nil {
			return false, err
		}
		m.Journal.Record(ebbv1.Event{Kind: ebbv1.EventSteeringStopped, Message: cause + " Plans go by the scheduler's own scores."}, pod)
		return true, nil
	case pod.Status.NominatedNodeName != "":
		return true, m.clearNomination(ctx, pod)
	}
	return false, nil
}

// holderOf returns the pod that took the ticket, or nil. It may have lost its owner since.
func holderOf(v *decide.View, ticket *state.Ticket) *corev1.Pod {
	for _, pod := range slices.Concat(v.Cluster.PodsOf(ticket.Owner), v.Cluster.UnboundPods()) {
		if ticket.IsHeldBy(pod) {
			return pod
		}
	}
	return nil
}

// awaitsScheduler reports whether the scheduler has yet to act on the pod's nomination.
func (m *Mover) awaitsScheduler(pod *corev1.Pod, now time.Time) bool {
	if cluster.IsUnschedulable(pod) {
		return pod.Status.NominatedNodeName != "" && m.refused.Running(marks.SteeredOf(pod).Stamp, now) < preemptionLag
	}
	return pod.Spec.NodeName == "" && cluster.IsActive(pod)
}

// isPreempting tells the scheduler's own nomination from Ebb's. Without it, the pod would look for more victims.
func isPreempting(v *decide.View, pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && slices.ContainsFunc(v.Cluster.PodsOn(pod.Status.NominatedNodeName), func(other *corev1.Pod) bool {
		disruption := cluster.PodCondition(other, corev1.DisruptionTarget)
		return disruption != nil && disruption.Status == corev1.ConditionTrue && disruption.Reason == corev1.PodReasonPreemptionByScheduler
	})
}

// withdrawal ends a ticket that has steered no pod. The miss may be empty.
func withdrawal(ticket *state.Ticket, miss string) ticketEnd {
	return ticketEnd{miss, func(s *state.Steering) bool { return s.End(*ticket) }}
}

// retirement scores a ticket by where its pod is. The pod is nil if it is gone, or never came.
func retirement(ticket *state.Ticket, pod *corev1.Pod) ticketEnd {
	var node, miss string
	if pod == nil {
		miss = fmt.Sprintf("The pod of %s that was to go to node %s was refused, or deleted at once.", ticket.Owner, ticket.To)
	} else if node = pod.Spec.NodeName; node != "" && node != ticket.To {
		miss = fmt.Sprintf("Pod %s was planned for node %s, and the scheduler chose %s.", cluster.NameOf(pod), ticket.To, node)
	}
	return ticketEnd{miss, func(s *state.Steering) bool {
		ended := s.End(*ticket)
		if ended && node == ticket.To {
			s.Misses = 0
		}
		return ended
	}}
}

// Package restart is the method that evicts a pod for the webhook to size its replacement.
// It frees no node, so it is no part of a plan: it is asked whenever sizes are due.
package restart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// settlingTime is how long a pod that the webhook has sized runs before only a restart would suit it better.
const settlingTime = 12 * time.Hour

// Candidate is a pod whose new size cannot be given in place.
type Candidate struct {
	Pod *corev1.Pod
	// Urgent is true after an OOM kill, and SizedAtCreation if the webhook gave the pod its size.
	Urgent, SizedAtCreation bool
	// Purpose words that of its action, which few candidates get.
	Purpose func() string
}

// Obstacle keeps a pod from its restart.
type Obstacle struct {
	// Cause is a clause that is the same for all of a workload's pods. Detail may differ, or be empty.
	Cause, Detail string
}

// NoRoom is the obstacle that takes a simulation to find.
var NoRoom = Obstacle{Cause: "its replacement fits on no node"}

// Unproven is the obstacle of a pod that might come back as it was.
var Unproven = Obstacle{Cause: "the webhook is not known to size its replacement"}

func (o Obstacle) String() string {
	if o.Detail == "" {
		return o.Cause
	}
	return o.Cause + ": " + o.Detail
}

// Proposal is the restart to make, if there is one, and what keeps the candidates that cannot have one.
type Proposal struct {
	Action    *decide.Action
	Obstacles map[*corev1.Pod]Obstacle
}

// Propose picks the first of the candidates that may be restarted, and whose replacement fits.
func Propose(v *decide.View, candidates []Candidate) (Proposal, error) {
	p := Proposal{Obstacles: map[*corev1.Pod]Obstacle{}}
	// During a drain or a restart, many obstacles are only Ebb's own doing.
	if len(candidates) == 0 || v.IsRestarting() || v.IsDraining() || v.AutoscalerDrain() != "" {
		return p, nil
	}
	rested := v.Now.Sub(v.State.LastRestart) >= v.Settings.Sizing.RestartInterval.Duration
	var due []Candidate
	for _, c := range candidates {
		if obstacle := cmp.Or(obstacleInWorkload(v, c), obstacleAround(v, v.Node(c.Pod.Spec.NodeName))); obstacle != (Obstacle{}) {
			p.Obstacles[c.Pod] = obstacle
		} else if rested || c.Urgent {
			due = append(due, c)
		}
	}
	if len(due) == 0 {
		return p, nil
	}
	s, err := placement.New(v)
	if err != nil {
		return p, err
	}
	s.ReserveInFlight()
	for _, c := range due {
		to := s.PlaceRestarted(c.Pod)
		if to != "" && s.Err() == nil {
			p.Action = &decide.Action{By: ebbv1.Sizing, Purpose: c.Purpose(), Moves: []decide.Move{{Pod: c.Pod, From: c.Pod.Spec.NodeName, To: to}}}
			break
		}
		p.Obstacles[c.Pod] = NoRoom
	}
	return p, s.Err()
}

func obstacleInWorkload(v *decide.View, c Candidate) Obstacle {
	pod, owner := c.Pod, v.Cluster.OwnerOf(c.Pod)
	workload, _ := v.Cluster.TopOwnerOf(pod)
	onlyCuts := !v.FitRaises(pod).Due()
	switch bar := v.State.RestartsBarred[workload.String()]; {
	case !v.Settings.Sizing.AllowRestarts:
		return Obstacle{Cause: "sizing.allowRestarts is off"}
	case onlyCuts && !v.Settings.Sizing.AllowRestartsForCuts:
		return Obstacle{Cause: "it only needs less, and sizing.allowRestartsForCuts is off"}
	case onlyCuts && !v.Fit(asNew(pod)).Due():
		return Obstacle{Cause: "its replacement would need as much to start"}
	case owner == nil || cluster.GoesWithNode(pod) || owner.GroupKind() == cluster.JobKind:
		return Obstacle{Cause: "only the pods of ReplicaSets, StatefulSets and ReplicationControllers are restarted"}
	case owner.Replicas < 2 && (!c.Urgent || cluster.IsPodReady(pod)):
		return Obstacle{Cause: "it is the only replica"}
	case !v.WebhookCovers(pod.Namespace):
		return Unproven
	case bar.IsActive(v.Now):
		return Obstacle{"an earlier restart went wrong", bar.Cause}
	case c.SizedAtCreation && !c.Urgent && v.Now.Sub(pod.CreationTimestamp.Time) < settlingTime:
		return Obstacle{Cause: "the webhook sized it less than " + text.Duration(settlingTime) + " ago"}
	}
	if held := v.Holds.Pod(pod); len(held) > 0 {
		return Obstacle{"it is held", strings.TrimSuffix(held[0].Message, ".")}
	}
	bound := v.BoundPodsOf(owner.Ref, "")
	ready := slices.DeleteFunc(slices.Clone(bound), func(pod *corev1.Pod) bool { return !cluster.IsPodReady(pod) })
	switch {
	case len(bound) < owner.Replicas || cluster.IsPodReady(pod) && len(ready) < owner.Replicas:
		return Obstacle{Cause: "not all of the workload's replicas are Ready"}
	case !v.Holds.BudgetAllows(pod):
		return Obstacle{Cause: "its PodDisruptionBudget allows no disruption"}
	}
	return Obstacle{}
}

// asNew returns a pod of the same size that has yet to be created.
func asNew(pod *corev1.Pod) *corev1.Pod {
	fresh := &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	fresh.Spec.NodeName = ""
	return fresh
}

func obstacleAround(v *decide.View, n *decide.Node) Obstacle {
	switch {
	case n == nil:
		return Obstacle{Cause: "its node is gone"}
	case n.Closed != decide.Open:
		return Obstacle{Cause: fmt.Sprintf("node %s is %s", n.Name, n.Closed)}
	case n.Pool != nil && n.Pool.Stored.Paused != nil:
		return Obstacle{Cause: fmt.Sprintf("pool %s is paused", n.Pool.Name)}
	case len(v.Unrecovered) > 0:
		return Obstacle{Cause: "the replacements of a drain are not Ready"}
	case !v.NextWindow().IsZero():
		return Obstacle{Cause: "evictions are allowed only in the windows of nodeOptimization.allowDuring"}
	}
	return Obstacle{}
}

package placement

import (
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/simulator"
)

const lessHeadroom = "Keep less headroom, with fewer or smaller placeholders"

// stuckPod is a pod that fits nowhere, and the others that are stuck for the same reason.
type stuckPod struct {
	*mover
	code ebbv1.Code
	// displaces is the placeholder whose room the pod would need, if that is the reason.
	displaces *corev1.Pod
	// stray is a node that the scheduler might pick and the pod cannot start on, if that is the reason.
	stray *site
	alike []string
}

// whyStuck explains the pods of an open attempt that fit nowhere. Pods that lack
// room share one reason, as one fix serves them all. A rule is a workload's own. A pod that fits only after
// downtime is held.
func (s *Simulation) whyStuck(a attempt) (reasons []ebbv1.Reason, held []holds.Hold) {
	type group struct {
		code     ebbv1.Code
		workload cluster.Ref
	}
	var found []*stuckPod
	groups := map[group]*stuckPod{}
	for _, m := range a.stuck {
		if first := groups[group{code: ebbv1.NoRoom}]; first != nil && len(s.sites) > maxAskedInFull && s.plainlyLacksRoom(m, a.from) {
			first.alike = append(first.alike, m.name())
			continue
		}
		stuck := s.diagnose(m, &a)
		key := group{code: stuck.code}
		if stuck.code != ebbv1.NoRoom {
			var owned bool
			if key.workload, owned = s.Cluster.TopOwnerOf(m.pod); !owned {
				key.workload.Name = m.name()
			}
		}
		if first := groups[key]; first != nil {
			first.alike = append(first.alike, m.name())
		} else {
			groups[key], found = stuck, append(found, stuck)
		}
	}
	for _, stuck := range found {
		if stuck.code == ebbv1.Downtime {
			hold := s.Holds.Downtime(stuck.pod, fitsOnlyAlone)
			reasons, held = append(reasons, hold.Reason()), append(held, hold)
		} else {
			reasons = append(reasons, s.stuckReason(stuck, a))
		}
	}
	return reasons, held
}

// plainlyLacksRoom spares the filters most stuck pods of a large cluster. Like
// countRefusals, it blames room even if a port or another pod's rule stands in the way too.
func (s *Simulation) plainlyLacksRoom(m *mover, from *site) bool {
	if !m.roomless || s.hasPlaceholders() || len(m.selectors()) > 0 || hasClaims(m.pod) {
		return false
	}
	for range s.admitting(m, from) {
		return true
	}
	return false
}

// admitting yields the destinations that the pod selects and tolerates, whatever their room.
func (s *Simulation) admitting(m *mover, from *site) iter.Seq[*site] {
	return func(yield func(*site) bool) {
		for i := range s.sites {
			// The nodes next by name are likely to be of the same kind.
			to := &s.sites[(from.Index+i)%len(s.sites)]
			if to != from && to.closedTo(from) == decide.Open && s.screenOf(m).Admits(to.simulated) && !yield(to) {
				return
			}
		}
	}
}

// asReplacement runs fn with the cluster as the pod's replacement would find it.
func (s *Simulation) asReplacement(m *mover, a *attempt, fn func(question)) {
	s.simulator.Fork()
	defer s.simulator.Revert()
	q := question{Simulation: s, mover: m, pod: m.replacement, preferences: s.preferencesOf(m, a), lacking: map[string]phrase{}}
	if !m.surge.Possible || s.Holds.BudgetAllows(m.pod) {
		s.simulator.Remove(m.pod, a.from.simulated)
	}
	q.trial = s.simulator.Try(m.replacement)
	fn(q)
}

func (s *Simulation) diagnose(m *mover, a *attempt) *stuckPod {
	stuck := &stuckPod{mover: m, code: ebbv1.Headroom}
	if s.IsPlaceholder(m.pod) {
		return stuck
	}
	s.asReplacement(m, a, func(q question) {
		stuck.code = ebbv1.PlacementRule
		for to := range s.admitting(m, a.from) {
			if stuck.code == ebbv1.NoRoom && s.screenOf(m).Shortfall(to.simulated) != 0 {
				continue // Only a node that would take the pod can change the code now.
			}
			switch refusal := q.refusal(to); {
			case refusal != nil && isLackOfRoom(refusal.Cause):
				if stuck.code = ebbv1.NoRoom; m.roomless {
					return
				}
			case refusal == nil:
				// A node would take it, so it is stuck for one of these.
				if stuck.code, stuck.stray = ebbv1.PlacementRule, s.mayStray(m); stuck.stray == nil && m.surge.Possible {
					stuck.code = ebbv1.Downtime
				}
				return
			}
		}
	})
	if stuck.stray == nil && stuck.code != ebbv1.Downtime && s.hasPlaceholders() {
		s.asReplacement(m, a, func(q question) { stuck.displaces = q.placeholderInTheWay(a.from) })
	}
	if stuck.displaces != nil {
		stuck.code = ebbv1.Headroom
	}
	return stuck
}

// placeholderInTheWay returns a placeholder on a node that would take the pod but for its placeholders.
func (q question) placeholderInTheWay(from *site) *corev1.Pod {
	s, m := q.Simulation, q.mover
	for i := range s.sites {
		to := &s.sites[i]
		if to == from || to.closedTo(from) != decide.Open {
			continue
		}
		placeholders := slices.DeleteFunc(slices.Collect(to.simulated.Pods()), func(p *corev1.Pod) bool { return !s.IsPlaceholder(p) })
		if len(placeholders) == 0 {
			continue
		}
		s.simulator.Fork()
		for _, placeholder := range placeholders {
			s.simulator.Remove(placeholder, to.simulated)
		}
		fits := to.offers(m.needs, from) && s.objection(m, q.preferences, to) == "" && s.simulator.Try(m.replacement).Fits(to.simulated)
		s.simulator.Revert()
		if fits {
			return slices.MinFunc(placeholders, cluster.ByName)
		}
	}
	return nil
}

func (s *Simulation) stuckReason(stuck *stuckPod, a attempt) ebbv1.Reason {
	reason := ebbv1.Reason{Code: stuck.code, Object: ebbv1.ObjectOf("Pod", stuck.pod)}
	if owner, owned := s.Cluster.TopOwnerOf(stuck.pod); owned {
		reason.Workload = owner.AsObject()
	}
	workload := advice.For(s.Cluster, stuck.pod)
	if to := stuck.stray; to != nil {
		s.asReplacement(stuck.mover, &a, func(q question) {
			p := q.phraseOf(&simulator.Refusal{Cause: s.cannotStart(stuck.mover, to)}, to)
			reason.Message = fmt.Sprintf("The replacement of pod %s is not steered, and the scheduler might put it on node %s, which %s %s.", stuck.name(), to.Name, p.one, p.rest)
		})
		reason.Fix = workload.Edit("Let Ebb steer replacements, or keep the pod off such nodes with a node selector")
		return reason
	}
	var counts refusals
	if len(s.sites) <= maxAskedInFull {
		counts = s.listRefusals(stuck.mover, &a)
	} else {
		counts = s.countRefusals(stuck.mover, &a, stuck.code == ebbv1.PlacementRule)
	}
	reason.Message = fmt.Sprintf("%s fits on no other node%s: %s.", s.describe(stuck.mover, a.from), s.circumstance(stuck.mover, a), counts)
	switch {
	case stuck.displaces != nil:
		reason.Message += fmt.Sprintf(" It would fit in the room of placeholder %s, but the autoscaler would buy a node to replace that.", cluster.NameOf(stuck.displaces))
		reason.Fix = advice.For(s.Cluster, stuck.displaces).Edit(lessHeadroom)
	case stuck.code == ebbv1.Headroom:
		reason.Fix = workload.Edit(lessHeadroom)
	case stuck.code == ebbv1.NoRoom:
		reason.Fix = workload.Edit("Nothing is wrong if the pods use what they request. If they do not, lower the requests")
	default:
		reason.Fix = counts.fix(workload)
	}
	if len(stuck.alike) > 0 {
		reason.Message += fmt.Sprintf(" Nor %s %s.", text.Plural(len(stuck.alike), "does", "do"), text.Some(stuck.alike, 3))
	}
	return reason
}

func (s *Simulation) describe(m *mover, from *site) string {
	switch {
	case m.unbound:
		return "Pending pod " + m.name() + ", which has room here,"
	case m.pod.Spec.NodeName != from.Name:
		return "Pod " + m.name() + ", which this plan moves here,"
	case s.IsPlaceholder(m.pod):
		return "Placeholder " + m.name()
	}
	return "Pod " + m.name()
}

func (s *Simulation) circumstance(m *mover, a attempt) string {
	switch {
	case m.surge.Possible && !s.Holds.BudgetAllows(m.pod):
		return " while it still runs, as its budget requires"
	case len(a.placed) > 0:
		return " once " + text.Count(len(a.placed), "other pod") + " of this node " + text.Plural(len(a.placed), "has", "have") + " moved"
	}
	return ""
}

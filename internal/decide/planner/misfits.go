package planner

import (
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
	"github.com/ebb-autoscaler/ebb/simulator"
)

const lessHeadroom = "Keep less headroom, with fewer or smaller placeholders"

// misfit is a pod that fits nowhere, and the others that are stuck for the same reason.
type misfit struct {
	*mover
	code verdict.Code
	// displaces is the placeholder whose room the pod would need, if that is the reason.
	displaces *corev1.Pod
	// stray is a node that the scheduler might pick and the pod cannot start on, if that is the reason.
	stray *site
	alike []string
}

// misfits explains the pods of an open attempt that fit nowhere. Pods that lack
// room share one reason, as one fix serves them all. A rule is a workload's own.
func (s *simulation) misfits(a attempt) []verdict.Reason {
	type group struct {
		code     verdict.Code
		workload cluster.Ref
	}
	var found []*misfit
	groups := map[group]*misfit{}
	for _, m := range a.stuck {
		if first := groups[group{code: verdict.NoRoom}]; first != nil && len(s.sites) > maxTallied && s.plainlyLacksRoom(m, a.from) {
			first.alike = append(first.alike, m.name())
			continue
		}
		stuck := s.diagnose(m, &a)
		key := group{code: stuck.code}
		if stuck.code != verdict.NoRoom {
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
	reasons := make([]verdict.Reason, len(found))
	for i, stuck := range found {
		reasons[i] = s.misfitReason(stuck, a)
	}
	return reasons
}

// plainlyLacksRoom spares the filters most stuck pods of a large cluster. Like a
// census, it blames room even if a port or another pod's rule stands in the way too.
func (s *simulation) plainlyLacksRoom(m *mover, from *site) bool {
	if !m.roomless || s.hasPlaceholders() || len(m.selectors()) > 0 || hasClaims(m.pod) {
		return false
	}
	for range s.admitting(m, from) {
		return true
	}
	return false
}

// admitting yields the destinations that the pod selects and tolerates, whatever their room.
func (s *simulation) admitting(m *mover, from *site) iter.Seq[*site] {
	return func(yield func(*site) bool) {
		for i := range s.sites {
			// The nodes next by name are likely to be of the same kind.
			to := &s.sites[(from.index+i)%len(s.sites)]
			if to != from && to.closedTo(from) == open && s.screenOf(m).Admits(to.simulated) && !yield(to) {
				return
			}
		}
	}
}

// asReplacement runs fn with the cluster as the pod's replacement would find it.
func (s *simulation) asReplacement(m *mover, a *attempt, fn func(question)) {
	s.simulator.Fork()
	defer s.simulator.Revert()
	q := question{simulation: s, mover: m, pod: m.replacement, preferences: s.preferencesOf(m, a), lacking: map[string]phrase{}}
	if !m.surge.Possible || s.Holds.BudgetAllows(m.pod) {
		s.simulator.Remove(m.pod, a.from.simulated)
	}
	q.trial = s.simulator.Try(m.replacement)
	fn(q)
}

func (s *simulation) diagnose(m *mover, a *attempt) *misfit {
	stuck := &misfit{mover: m, code: verdict.Headroom}
	if s.isPlaceholder(m.pod) {
		return stuck
	}
	s.asReplacement(m, a, func(q question) {
		stuck.code = verdict.PlacementRule
		for to := range s.admitting(m, a.from) {
			if stuck.code == verdict.NoRoom && s.screenOf(m).Shortfall(to.simulated) != 0 {
				continue // Only a node that would take the pod can change the code now.
			}
			switch refusal := q.refusal(to); {
			case refusal != nil && isLackOfRoom(refusal.Cause):
				if stuck.code = verdict.NoRoom; m.roomless {
					return
				}
			case refusal == nil:
				// A node would take it, so it is stuck for one of these.
				if stuck.code, stuck.stray = verdict.PlacementRule, s.mayStray(m); stuck.stray == nil && m.surge.Possible {
					stuck.code = verdict.Downtime
				}
				return
			}
		}
	})
	if stuck.stray == nil && stuck.code != verdict.Downtime && s.hasPlaceholders() {
		s.asReplacement(m, a, func(q question) { stuck.displaces = q.placeholderInTheWay(a.from) })
	}
	if stuck.displaces != nil {
		stuck.code = verdict.Headroom
	}
	return stuck
}

// placeholderInTheWay returns a placeholder on a node that would take the pod but for its placeholders.
func (q question) placeholderInTheWay(from *site) *corev1.Pod {
	s, m := q.simulation, q.mover
	for i := range s.sites {
		to := &s.sites[i]
		if to == from || to.closedTo(from) != open {
			continue
		}
		placeholders := slices.DeleteFunc(slices.Collect(to.simulated.Pods()), func(p *corev1.Pod) bool { return !s.isPlaceholder(p) })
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

func (s *simulation) misfitReason(stuck *misfit, a attempt) verdict.Reason {
	if stuck.code == verdict.Downtime {
		return s.Holds.Downtime(stuck.pod, fitsOnlyAlone)
	}
	reason := verdict.Reason{Code: stuck.code, Object: verdict.Object("Pod", stuck.pod)}
	if owner, owned := s.Cluster.TopOwnerOf(stuck.pod); owned {
		reason.Workload = owner.String()
	}
	workload := advice.For(s.Cluster, stuck.pod)
	if to := stuck.stray; to != nil {
		s.asReplacement(stuck.mover, &a, func(q question) {
			p := q.phraseOf(&simulator.Refusal{Cause: s.cannotStart(stuck.mover, to.node)}, to.node)
			reason.Message = fmt.Sprintf("The replacement of pod %s is not steered, and the scheduler might put it on node %s, which %s %s.", stuck.name(), to.Name, p.one, p.rest)
		})
		reason.Fix = workload.Edit("Let Ebb steer replacements, or keep the pod off such nodes with a node selector")
		return reason
	}
	var counts Tally
	if len(s.sites) <= maxTallied {
		counts = s.tally(stuck.mover, &a)
	} else {
		counts = s.census(stuck.mover, &a, stuck.code == verdict.PlacementRule)
	}
	reason.Message = fmt.Sprintf("%s fits on no other node%s: %s.", s.describe(stuck.mover, a.from), s.circumstance(stuck.mover, a), counts)
	switch {
	case stuck.displaces != nil:
		reason.Message += fmt.Sprintf(" It would fit in the room of placeholder %s, but the autoscaler would buy a node to replace that.", cluster.NameOf(stuck.displaces))
		reason.Fix = advice.For(s.Cluster, stuck.displaces).Edit(lessHeadroom)
	case stuck.code == verdict.Headroom:
		reason.Fix = workload.Edit(lessHeadroom)
	case stuck.code == verdict.NoRoom:
		reason.Fix = workload.Edit("Nothing is wrong if the pods use what they request. If they do not, lower the requests")
	default:
		reason.Fix = counts.fix(workload)
	}
	if len(stuck.alike) > 0 {
		reason.Message += fmt.Sprintf(" Nor %s %s.", text.Plural(len(stuck.alike), "does", "do"), text.Some(stuck.alike, 3))
	}
	return reason
}

func (s *simulation) describe(m *mover, from *site) string {
	switch {
	case m.unbound:
		return "Pending pod " + m.name() + ", which has room here,"
	case m.pod.Spec.NodeName != from.Name:
		return "Pod " + m.name() + ", which this plan moves here,"
	case s.isPlaceholder(m.pod):
		return "Placeholder " + m.name()
	}
	return "Pod " + m.name()
}

func (s *simulation) circumstance(m *mover, a attempt) string {
	switch {
	case m.surge.Possible && !s.Holds.BudgetAllows(m.pod):
		return " while it still runs, as its budget requires"
	case len(a.placed) > 0:
		return " once " + text.Count(len(a.placed), "other pod") + " of this node " + text.Plural(len(a.placed), "has", "have") + " moved"
	}
	return ""
}

package placement

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// smallCluster is the most nodes at which a spare one is too much of the bill to keep for the default maxSurge.
const smallCluster = 4

// rolloutRoom keeps the room that Deployments need for their next rollout, which would
// otherwise buy a node. They all count on the same room, as they seldom roll at once.
type rolloutRoom struct {
	surges []*surge
	// seatedOn has the surges that count, or once counted, on each site's room.
	seatedOn [][]*surge
	// ruled has the surges that depend on where their own workload's pods are, by their controller.
	ruled map[cluster.Ref]*surge
}

// surge is the extra pods of one Deployment's rollout, which fitted before the plan.
type surge struct {
	deployment cluster.Ref
	*mover
	pods int
	// isChosen is true if the Deployment has a maxSurge other than the default.
	isChosen bool
	// seats has a site for each of the pods, which proves that they fit.
	seats []*site
	// trials are kept, as a surge is mostly unseated for room and its rules are as they were.
	trials []*simulator.Trial
}

// ReserveRolloutRoom keeps, from now on, the room that the rollouts which fit now need.
func (s *Simulation) ReserveRolloutRoom() {
	if !s.Settings.NodeOptimization.RolloutRoom {
		return
	}
	s.rollouts = rolloutRoom{seatedOn: make([][]*surge, len(s.sites)), ruled: map[cluster.Ref]*surge{}}
	// Of the surges that fit in the same places, the largest stands for the rest.
	largest := map[surgeKind]*surge{}
	for _, deployment := range s.Cluster.Deployments {
		extra := s.surgeOf(s.Cluster.Workload(cluster.RefTo(cluster.DeploymentKind, deployment)))
		if extra == nil || extra.pods == 0 {
			continue
		}
		kind := extra.kind()
		if largest[kind] == nil || extra.pods > largest[kind].pods {
			if !s.seatSurge(extra) {
				continue
			}
			largest[kind] = extra
			s.rollouts.surges = append(s.rollouts.surges, extra)
		}
		if owner, _ := cluster.ControllerOf(extra.pod); extra.hasRules() {
			s.rollouts.ruled[owner] = largest[kind]
		}
	}
}

// surgeKind is equal for surges that fit in the same places.
type surgeKind struct {
	simulator.Shape
	isChosen bool
	// spreads is set if those are the only rules, and deployment if there are others.
	spreads    string
	deployment cluster.Ref
}

func (extra *surge) kind() surgeKind {
	kind, pod := surgeKind{Shape: extra.screen.Shape(), isChosen: extra.isChosen}, extra.replacement
	if !extra.hasRules() {
		return kind
	}
	if pod.Spec.Affinity != nil || hasClaims(extra.pod) || len(hostPortsOf(pod)) > 0 {
		kind.deployment = extra.deployment
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		selector, err := metav1.LabelSelectorAsSelector(spread.LabelSelector)
		if err != nil || len(spread.MatchLabelKeys) > 0 || !selector.Matches(labels.Set(pod.Labels)) {
			kind.deployment = extra.deployment
		}
		kind.spreads += pod.Namespace + spread.String()
	}
	return kind
}

// surgeOf returns nil for a Deployment whose rollout buys no node.
func (s *Simulation) surgeOf(deployment *cluster.Workload) *surge {
	pod := s.runningPodOf(deployment.Ref)
	if pod == nil || deployment.MaxSurge() == 0 || s.Cluster.Priority(pod) < 0 {
		return nil
	}
	// An emptied node would count as a domain with no pods, though it is about to go.
	replacement := *s.replacementOf(pod)
	replacement.Spec.TopologySpreadConstraints = slices.DeleteFunc(slices.Clone(replacement.Spec.TopologySpreadConstraints),
		func(spread corev1.TopologySpreadConstraint) bool { return spread.TopologyKey == corev1.LabelHostname })
	m := &mover{pod: pod, origin: s.site(pod.Spec.NodeName), replacement: &replacement}
	// No more is kept than one node could take, so that a large workload does not keep many.
	most := podsWithin(s.sites[m.origin.Index].simulated.Capacity(), s.screenOf(m).Needs)
	for _, p := range s.Pools {
		if len(p.Members) > 0 && m.screen.Admits(s.sites[p.Members[0].Index].simulated) {
			most = max(most, podsWithin(s.sites[p.Members[0].Index].simulated.Capacity(), m.screen.Needs))
		}
	}
	if len(hostPortsOf(m.replacement)) > 0 || repelsItself(m.replacement) {
		most = min(most, 1)
	}
	return &surge{deployment: deployment.Ref, mover: m, pods: min(deployment.MaxSurge(), most), isChosen: deployment.SurgeRule() != cluster.DefaultSurge}
}

// repelsItself reports whether an anti-affinity keeps a pod from sharing a node with its siblings.
func repelsItself(pod *corev1.Pod) bool {
	affinity := pod.Spec.Affinity
	return affinity != nil && affinity.PodAntiAffinity != nil &&
		slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
			selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
			return err == nil && selector.Matches(labels.Set(pod.Labels))
		})
}

func (s *Simulation) runningPodOf(deployment cluster.Ref) *corev1.Pod {
	for _, replicaSet := range s.Cluster.ReplicaSetsOf(deployment) {
		for _, pod := range s.Cluster.PodsOf(cluster.RefTo(cluster.ReplicaSetKind, replicaSet)) {
			if cluster.IsActive(pod) && s.Node(pod.Spec.NodeName) != nil {
				return pod
			}
		}
	}
	return nil
}

func podsWithin(room, needs simulator.Amounts) int {
	count := int64(math.MaxInt32)
	for d, need := range needs {
		if need > 0 {
			count = min(count, max(room[d], 0)/need)
		}
	}
	return int(count)
}

// hasRules reports whether more than room, selectors and taints decide where a pod fits.
func (m *mover) hasRules() bool {
	return len(requiredSelectorsOf(m.replacement)) > 0 || hasClaims(m.pod) || len(hostPortsOf(m.replacement)) > 0
}

// seatSurge finds room for a surge, and takes none. If there is too little, it changes nothing.
func (s *Simulation) seatSurge(extra *surge) bool {
	if !extra.hasRoom() {
		return false
	}
	seats := s.seatsFor(extra)
	if len(seats) < extra.pods {
		return false
	}
	extra.seats = seats
	for _, at := range seats {
		if !slices.Contains(s.rollouts.seatedOn[at.Index], extra) {
			s.rollouts.seatedOn[at.Index] = append(s.rollouts.seatedOn[at.Index], extra)
		}
	}
	return true
}

// hasRoom is false if there is too little even without any rule, which takes no trial to see.
func (extra *surge) hasRoom() bool {
	copies := 0
	for node := range extra.screen.NodesAround(extra.origin.Index) {
		if copies += podsWithin(node.Room(), extra.screen.Needs); copies >= extra.pods {
			return true
		}
	}
	return extra.pods == 0
}

// seatsFor returns a site for each of a surge's pods, as far as they fit.
func (s *Simulation) seatsFor(extra *surge) (seats []*site) {
	if !extra.hasRules() {
		return s.seatsByRoom(extra)
	}
	s.simulator.Fork()
	defer s.simulator.Revert()
	for len(seats) < extra.pods {
		trial, seated := s.trialOf(extra, len(seats)), len(seats)
		for at := range s.sitesForSurge(extra) {
			if !trial.Fits(at.simulated) {
				continue
			}
			if seats = append(seats, at); len(seats) == extra.pods {
				return seats
			}
			s.settle(trial, at)
			break
		}
		if len(seats) == seated {
			break
		}
	}
	return seats
}

// seatsByRoom asks the filters once for each node, since only room decides how many more of the pods fit there.
func (s *Simulation) seatsByRoom(extra *surge) (seats []*site) {
	trial := s.trialOf(extra, 0)
	for at := range s.sitesForSurge(extra) {
		if trial.Fits(at.simulated) {
			seats = append(seats, slices.Repeat([]*site{at}, min(podsWithin(at.simulated.Room(), extra.screen.Needs), extra.pods-len(seats)))...)
		}
		if len(seats) == extra.pods {
			break
		}
	}
	return seats
}

// trialOf returns a trial for one of a surge's pods, which are tried in order.
func (s *Simulation) trialOf(extra *surge, number int) *simulator.Trial {
	if number < len(extra.trials) {
		extra.trials[number] = extra.trials[number].Again()
	} else {
		next := *extra.replacement
		next.Name, next.UID = fmt.Sprintf("%s:%d", next.Name, number), types.UID(fmt.Sprint("surge-", number))
		extra.trials = append(extra.trials, s.simulator.Try(&next))
	}
	return extra.trials[number]
}

// sitesForSurge yields any node that the scheduler could use. Those expected to stay come first, so that a seat lasts.
func (s *Simulation) sitesForSurge(extra *surge) func(yield func(*site) bool) {
	return func(yield func(*site) bool) {
		for _, leaving := range []bool{false, true} {
			for simulated := range extra.screen.NodesAround(extra.origin.Index) {
				at := &s.sites[simulated.Index()]
				if at.leaving > 0 == leaving && at.IsServing() && s.cannotStart(extra.mover, at) == "" && !yield(at) {
					return
				}
			}
		}
	}
}

// reseatOff moves the seats on a cordoned node elsewhere. It returns a surge that then has no room, or nil.
func (s *Simulation) reseatOff(from *site) *surge {
	return s.reseat(s.surgesOn(from, nil))
}

// reseatAround is reseatOff for the seats that a pod would take.
func (s *Simulation) reseatAround(m *mover, to *site) *surge {
	left := slices.Clone(to.simulated.Room())
	for d, need := range s.screenOf(m).Needs {
		left[d] -= need
	}
	unseated := s.surgesOn(to, left)
	if len(unseated) == 0 {
		return nil
	}
	s.simulator.Fork()
	defer s.simulator.Revert()
	s.simulator.Add(m.replacement, to.simulated)
	return s.reseat(unseated)
}

// reseatAfter is reseatOff for the surges whose own workload's pods have moved.
func (s *Simulation) reseatAfter(placed []seating) *surge {
	var unseated []*surge
	for _, p := range placed {
		owner, _ := cluster.ControllerOf(p.pod)
		if extra := s.rollouts.ruled[owner]; extra != nil && !slices.Contains(unseated, extra) {
			unseated = append(unseated, extra)
		}
	}
	return s.reseat(unseated)
}

// surgesOn returns those that have more seats on a site than the given room holds, or any if that is nil.
func (s *Simulation) surgesOn(at *site, room simulator.Amounts) []*surge {
	var unseated []*surge
	s.rollouts.seatedOn[at.Index] = slices.DeleteFunc(s.rollouts.seatedOn[at.Index], func(extra *surge) bool {
		seats := countOf(extra.seats, at)
		if seats > 0 && (room == nil || podsWithin(room, extra.screen.Needs) < seats) {
			unseated = append(unseated, extra)
		}
		return seats == 0
	})
	return unseated
}

func (s *Simulation) reseat(unseated []*surge) *surge {
	for _, extra := range unseated {
		if !s.seatSurge(extra) && (extra.isChosen || !s.isSmall()) {
			return extra
		}
	}
	return nil
}

func (s *Simulation) isSmall() bool {
	serving := 0
	for _, left := range s.left {
		serving += left
	}
	return serving <= smallCluster
}

func countOf(seats []*site, at *site) (count int) {
	for _, seat := range seats {
		if seat == at {
			count++
		}
	}
	return count
}

func (s *Simulation) rolloutReason(extra *surge) ebbv1.Reason {
	return ebbv1.Reason{
		Code: ebbv1.RolloutRoom, Object: extra.deployment.AsObject(),
		Message: fmt.Sprintf("Its pods fit elsewhere, but a rollout of %s would then have no room for %s, and would buy a node.",
			extra.deployment, text.Count(extra.pods, "extra pod")),
		Fix: advice.For(s.Cluster, extra.pod).Edit("Nothing is wrong. To do without that room, set nodeOptimization.rolloutRoom to false, or lower its maxSurge"),
	}
}

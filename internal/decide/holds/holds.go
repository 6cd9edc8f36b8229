// Package holds decides whether a pod may be moved and a node emptied, apart
// from the question of room. It runs every rule and reports every hold.
package holds

import (
	"cmp"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Hold is one thing that keeps a pod on its node, or a node in the cluster.
type Hold struct {
	Code ebbv1.Code
	// Object is what to look at, and Workload its controller if it is a pod.
	Object, Workload ebbv1.Object
	Message          string
	Fix              ebbv1.Fix
	// Until is when the hold ends by itself, if that is known.
	Until  time.Time
	Remedy *Remedy
}

// Reason returns the hold as users read it.
func (h Hold) Reason() ebbv1.Reason {
	h.Fix.Risk = h.Remedy.Risk
	return ebbv1.Reason{Code: h.Code, Object: h.Object, Workload: h.Workload, Message: h.Message, Fix: h.Fix, Until: h.Until}
}

// Reasons returns holds as users read them.
func Reasons(holds []Hold) (reasons []ebbv1.Reason) {
	for _, h := range holds {
		reasons = append(reasons, h.Reason())
	}
	return reasons
}

// Cause is one thing that an operator could change. It may be behind holds on many nodes.
type Cause struct {
	Remedy *Remedy
	Object ebbv1.Object
}

// Cause returns what would have to change for the hold to be lifted.
func (h Hold) Cause() Cause { return Cause{h.Remedy, cmp.Or(h.Workload, h.Object)} }

// Checker applies the holds to one cluster at one moment. It is not safe for concurrent use.
type Checker struct {
	cluster  *cluster.Cluster
	settings *settings.Settings
	now      time.Time
	// localVolumes are keyed by the node that stores them.
	localVolumes  map[string][]*corev1.PersistentVolume
	health        map[cluster.Ref]health
	hashSelectors func() []hashSelector
}

// New returns a Checker.
func New(c *cluster.Cluster, s *settings.Settings, now time.Time) *Checker {
	return &Checker{
		cluster: c, settings: s, now: now, localVolumes: indexLocalVolumes(c), health: map[cluster.Ref]health{},
		hashSelectors: sync.OnceValue(func() []hashSelector { return findHashSelectors(c) }),
	}
}

// Node returns all that holds a node: its own marks, its volumes and its pods.
func (c *Checker) Node(node *corev1.Node) []Hold {
	found := append(nodeMarkers(node), c.volumesStoredOn(node)...)
	for _, pod := range c.cluster.PodsOn(node.Name) {
		found = append(found, c.Pod(pod)...)
	}
	return found
}

// A rule returns the holds of one kind on a pod. It may leave Object empty for the pod itself.
type rule func(*Checker, subject) []Hold

var (
	movingPodRules = []rule{
		(*Checker).runningJob,
		(*Checker).autoscalerMarker,
		(*Checker).protectionMarkers,
		(*Checker).excludedNamespace,
		(*Checker).controller,
		(*Checker).systemPod,
		(*Checker).localStorage,
		(*Checker).sharedVolumes,
		(*Checker).budgets,
		(*Checker).otherScheduler,
		(*Checker).toleratesCordon,
		(*Checker).rollout,
		(*Checker).degraded,
		(*Checker).downtime,
	}
	daemonPodRules = []rule{(*Checker).protectionMarkers}
)

// Pod returns all that keeps a pod from leaving its node.
func (c *Checker) Pod(pod *corev1.Pod) []Hold {
	rules := movingPodRules
	switch {
	case !cluster.IsActive(pod) || cluster.IsMirror(pod):
		return nil
	case cluster.IsDaemon(pod):
		rules = daemonPodRules
	}
	s := c.subject(pod)
	var found []Hold
	for _, apply := range rules {
		for _, h := range apply(c, s) {
			found = append(found, s.about(h))
		}
	}
	return found
}

// subject is a pod under judgement.
type subject struct {
	*corev1.Pod
	// workload is the controller that an operator would edit.
	workload cluster.Ref
	owned    bool
	released bool
	// task says what the pod is, if it is a CI runner, a workflow's step or the like.
	task string
}

func (c *Checker) subject(pod *corev1.Pod) subject {
	s := subject{Pod: marks.AsOwned(pod), released: marks.IsReleased(pod), task: operators.Task(pod)}
	s.workload, s.owned = c.cluster.TopOwnerOf(s.Pod)
	return s
}

func (s subject) name() string { return s.Namespace + "/" + s.Name }

// about completes a hold that names no object, which is then about the pod itself.
func (s subject) about(h Hold) Hold {
	if h.Object != (ebbv1.Object{}) {
		return h
	}
	h.Object = ebbv1.ObjectOf("Pod", s.Pod)
	if s.owned {
		h.Workload = s.workload.AsObject()
	}
	if s.endsByItself() {
		adviseWaiting(&h)
	}
	return h
}

func (c *Checker) definition(s subject) advice.Definition { return advice.For(c.cluster, s.Pod) }

func newHold(code ebbv1.Code, remedy *Remedy, message string, fix ebbv1.Fix) []Hold {
	return []Hold{{Code: code, Remedy: remedy, Message: message, Fix: fix}}
}

// Package holds decides whether a pod may be moved and a node emptied, apart
// from the question of room. It runs every rule and reports every hold.
package holds

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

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
func (c *Checker) Node(node *corev1.Node) []verdict.Reason {
	reasons := append(nodeMarkers(node), c.volumesStoredOn(node)...)
	for _, pod := range c.cluster.PodsOn(node.Name) {
		reasons = append(reasons, c.Pod(pod)...)
	}
	return reasons
}

// A rule returns the holds of one kind on a pod. It may leave Object empty for the pod itself.
type rule func(*Checker, subject) []verdict.Reason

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
func (c *Checker) Pod(pod *corev1.Pod) []verdict.Reason {
	rules := movingPodRules
	switch {
	case !cluster.IsActive(pod) || cluster.IsMirror(pod):
		return nil
	case cluster.IsDaemon(pod):
		rules = daemonPodRules
	}
	s := c.subject(pod)
	var reasons []verdict.Reason
	for _, apply := range rules {
		for _, reason := range apply(c, s) {
			reasons = append(reasons, s.about(reason))
		}
	}
	return reasons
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

// about completes a reason that names no object, which is then about the pod itself.
func (s subject) about(reason verdict.Reason) verdict.Reason {
	if reason.Object != "" {
		return reason
	}
	reason.Object = verdict.Object("Pod", s.Pod)
	if s.owned {
		reason.Workload = s.workload.String()
	}
	if s.endsByItself() {
		adviseWaiting(&reason)
	}
	return reason
}

func (c *Checker) definition(s subject) advice.Definition { return advice.For(c.cluster, s.Pod) }

func hold(code verdict.Code, remedy *verdict.Remedy, message, fix string) []verdict.Reason {
	return []verdict.Reason{{Code: code, Remedy: remedy, Message: message, Fix: fix}}
}

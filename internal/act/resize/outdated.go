package resize

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// urgentAfterKill is how long a kill counts as an emergency. A loop of them repeats far sooner.
const urgentAfterKill = time.Hour

var resizable = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// outdated is a running pod whose size calls for a change.
type outdated struct {
	pod    *corev1.Pod
	record *marks.Sized
	fitted sizing.Fitted
	// stuck says why the pod's last resize has to be taken back, or is empty.
	stuck string
	// killed is true if the change answers a kill that the pod's own status shows.
	killed bool
	// looping names a container that is never up for long enough to be resized, or is empty.
	looping string
}

// isUrgent is true only for the pod that was killed. The other replicas can wait their turn.
func (m outdated) isUrgent() bool { return m.killed }

// fit cuts nothing from a pod that an earlier cut has hurt, in the step that makes up for it.
func fit(view *decide.View, pod *corev1.Pod) sizing.Fitted {
	fitted := view.Fit(pod)
	if fitted.Changed() && (!mayCut(view, pod) || fitted.TakesBack()) {
		return view.FitRaises(pod)
	}
	return fitted
}

// mayCut is false where the autoscaler would drain a node for room that is not there, and buy it back:
// if it counts a cut before the kubelet does, or if the pod's replacement would come back large.
func mayCut(view *decide.View, pod *corev1.Pod) bool {
	// A dry run registers no webhook.
	return view.ResizeBlindAutoscaler() == "" && (view.Settings.DryRun || view.WebhookCovers(pod.Namespace))
}

func (m outdated) answersOwnKill(now time.Time) bool {
	for i, container := range sizing.Containers(&m.pod.Spec) {
		if m.fitted.Containers[i].AfterOOM && sizing.WasKilledSince(m.pod, container.Name, now.Add(-urgentAfterKill)) {
			return true
		}
	}
	return false
}

// remember adds to the record the containers that are about to change.
func (m outdated) remember() {
	for i, container := range sizing.Containers(&m.pod.Spec) {
		if m.fitted.Containers[i].Changed {
			m.record.Remember(container)
		}
	}
}

// findOutdated returns the urgent ones first.
func findOutdated(view *decide.View) []outdated {
	var urgent, others []outdated
	for _, pod := range view.Cluster.Pods {
		switch m, found := examine(view, pod); {
		case found && m.isUrgent():
			urgent = append(urgent, m)
		case found:
			others = append(others, m)
		}
	}
	return slices.Concat(urgent, others)
}

func examine(view *decide.View, pod *corev1.Pod) (_ outdated, found bool) {
	node := view.Cluster.Node(pod.Spec.NodeName)
	started := len(pod.Status.ContainerStatuses) > 0
	if node == nil || !cluster.IsNodeReady(node) || !started || !cluster.IsActive(pod) || marks.IsReleased(pod) {
		return outdated{}, false
	}
	record, err := marks.SizedOf(pod)
	if err != nil {
		return outdated{}, false // A newer Ebb has sized it.
	}
	m := outdated{pod: pod, record: record, fitted: fit(view, pod)}
	m.killed = m.fitted.AfterOOM() && m.answersOwnKill(view.Now)
	if record.Asked != nil && equality.Semantic.DeepEqual(record.Asked, resourcesOf(pod)) {
		m.stuck = kubeletRefusal(pod, view.Now)
	}
	switch unsteady := m.tooUnsteady(node, view.Now); {
	case m.stuck != "":
		return m, true
	case unsteady != nil:
		m.looping = unsteady.Name
		return m, m.isUrgent() && isCrashLooping(unsteady)
	case m.isUrgent():
		return m, true
	}
	leaving := marks.IsClaimed(node) || marks.IsBeingDeleted(node)
	// A cut may be the very reason why it is not Ready.
	return m, m.fitted.Due() && (cluster.IsPodReady(pod) || m.fitted.TakesBack()) && !isResizing(pod) && !leaving
}

// describe reads like "main cpu 1500m to 550m, memory limit 1Gi to 1280Mi". A nil pod stands for the whole change.
func (m outdated) describe(sized *corev1.Pod) string {
	if sized == nil {
		sized = m.fitted.Apply(m.pod)
	}
	var containers []string
	after := sizing.Containers(&sized.Spec)
	for i, before := range sizing.Containers(&m.pod.Spec) {
		var changes []string
		for _, name := range resizable {
			note := func(suffix string, was, is corev1.ResourceList) {
				if from, to := was[name], is[name]; !from.Equal(to) {
					changes = append(changes, fmt.Sprintf("%s%s %s to %s", name, suffix, &from, &to))
				}
			}
			note("", before.Resources.Requests, after[i].Resources.Requests)
			note(" limit", before.Resources.Limits, after[i].Resources.Limits)
		}
		if len(changes) > 0 {
			containers = append(containers, before.Name+" "+strings.Join(changes, ", "))
		}
	}
	return strings.Join(containers, "; ")
}

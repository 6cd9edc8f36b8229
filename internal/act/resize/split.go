package resize

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// After a refusal, a resize in place is not tried again for this long.
const (
	refusalMemory       = 6 * time.Hour
	urgentRefusalMemory = 10 * time.Minute
)

// resize is what can be done about an outdated pod.
type resize struct {
	outdated
	// inPlace is the pod with all that can change while it runs. It is nil if that is not worth a resize.
	inPlace *corev1.Pod
	// obstacle says why the rest needs a restart.
	obstacle string
}

func (r resize) grows() bool { return growth(r.pod, r.inPlace) != simulator.Resources{} }

// split parts what can change in place from what cannot, for each container and resource.
func (p pass) split(m outdated) resize {
	if obstacle := p.obstacleToAll(m); obstacle != "" {
		return resize{outdated: m, obstacle: obstacle}
	}
	next := resize{outdated: m, inPlace: m.pod.DeepCopy()}
	rest := m.pod.DeepCopy()
	// Raises are judged without the cuts, since those of another container may have to wait.
	raised := m.pod.DeepCopy()
	now, later, trial := sizing.Containers(&next.inPlace.Spec), sizing.Containers(&rest.Spec), sizing.Containers(&raised.Spec)
	var limitAlone bool
	for i, container := range sizing.Containers(&m.pod.Spec) {
		wanted := m.fitted.Containers[i].Resources
		for _, name := range resizable {
			var obstacle string
			request := wanted.Requests[name]
			switch was := container.Resources; {
			case request.Equal(was.Requests[name]) && wanted.Limits[name].Equal(was.Limits[name]):
				continue
			case restartsOnResize(container, name):
				obstacle = fmt.Sprintf("container %s restarts when its %s changes", container.Name, name)
			case request.Cmp(was.Requests[name]) > 0:
				if take(&trial[i].Resources, wanted, name); !p.room.on(m.pod.Spec.NodeName).Covers(growth(m.pod, raised)) {
					obstacle = fmt.Sprintf("node %s has too little free %s", m.pod.Spec.NodeName, name)
					trial[i].Resources = *now[i].Resources.DeepCopy()
					if name == corev1.ResourceMemory && m.fitted.Containers[i].LimitAlone {
						now[i].Resources.Limits[name], limitAlone = wanted.Limits[name], true
					}
				}
			}
			if next.obstacle = cmp.Or(next.obstacle, obstacle); obstacle == "" {
				take(&now[i].Resources, wanted, name)
			} else {
				take(&later[i].Resources, wanted, name)
			}
		}
	}
	if next.obstacle != "" && !limitAlone && !p.isWorthAResize(m, next.inPlace, rest) {
		next.inPlace = nil
	}
	return next
}

// isWorthAResize judges the part that can change in place. If the rest alone
// would do, that part is within the drift threshold.
func (p pass) isWorthAResize(m outdated, inPlace, rest *corev1.Pod) bool {
	m.remember()
	m.record.Save(rest)
	return differs(m.pod, inPlace) && fit(p.view, rest).Due()
}

func (p pass) obstacleToAll(m outdated) string {
	memory := refusalMemory
	if m.isUrgent() {
		memory = urgentRefusalMemory
	}
	node := p.view.Cluster.Node(m.pod.Spec.NodeName)
	switch refusal := m.record.Refusal; {
	case refusal != nil && p.view.Now.Sub(refusal.At) < memory:
		return refusal.Cause
	case !kubeletCanResize(m.pod):
		return "its kubelet cannot resize pods"
	case kubeletIsBefore(node, inPlaceSince):
		return fmt.Sprintf("its kubelet is %s, and a resize in place needs Kubernetes %s", node.Status.NodeInfo.KubeletVersion, inPlaceSince)
	case m.looping != "":
		return fmt.Sprintf("container %s keeps crashing, and a kubelet before %s can resize only one that runs", m.looping, whileDownSince)
	}
	return ""
}

// take copies one resource's request and limit. A resize can remove neither.
func take(into *corev1.ResourceRequirements, from corev1.ResourceRequirements, name corev1.ResourceName) {
	copyTo := func(list *corev1.ResourceList, source corev1.ResourceList) {
		if amount, set := source[name]; set {
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			(*list)[name] = amount
		}
	}
	copyTo(&into.Requests, from.Requests)
	copyTo(&into.Limits, from.Limits)
}

func resourcesOf(pod *corev1.Pod) map[string]corev1.ResourceRequirements {
	byContainer := map[string]corev1.ResourceRequirements{}
	for _, container := range sizing.Containers(&pod.Spec) {
		byContainer[container.Name] = container.Resources
	}
	return byContainer
}

func differs(a, b *corev1.Pod) bool {
	return !equality.Semantic.DeepEqual(resourcesOf(a), resourcesOf(b))
}

package holds

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

const (
	safeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	doNotDisrupt       = "karpenter.sh/do-not-disrupt"
)

var removalDisabled = []string{"ebb.dev/removal-disabled", "coral.zoorik.com/removal-disabled"}

// marker is a label or an annotation that asks to be left alone.
type marker struct {
	isLabel    bool
	key, value string
}

func (m marker) String() string {
	if m.isLabel {
		return fmt.Sprintf("the label %s=%s", m.key, m.value)
	}
	return fmt.Sprintf("the annotation %s=%s", m.key, m.value)
}

// verb is the kubectl command that takes the marker off.
func (m marker) verb() string {
	if m.isLabel {
		return "label"
	}
	return "annotate"
}

// removalMarkers takes any value but "false" as a yes: a misspelt one should still protect.
func removalMarkers(object *metav1.ObjectMeta) []marker {
	var found []marker
	for _, key := range removalDisabled {
		if value, ok := object.Labels[key]; ok && !strings.EqualFold(value, "false") {
			found = append(found, marker{isLabel: true, key: key, value: value})
		}
		if value, ok := object.Annotations[key]; ok && !strings.EqualFold(value, "false") {
			found = append(found, marker{key: key, value: value})
		}
	}
	return found
}

func nodeMarkers(node *corev1.Node) []verdict.Reason {
	found := removalMarkers(&node.ObjectMeta)
	if node.Annotations[doNotDisrupt] == "true" {
		found = append(found, marker{key: doNotDisrupt, value: "true"})
	}
	if node.Annotations[marks.ScaleDownDisabled] == "true" && !marks.EbbDisabledScaleDown(node) {
		found = append(found, marker{key: marks.ScaleDownDisabled, value: "true"})
	}
	var reasons []verdict.Reason
	for _, m := range found {
		reasons = append(reasons, verdict.Reason{
			Code:    verdict.NodeMarker,
			Remedy:  unmarkNode,
			Object:  verdict.Object("Node", node),
			Message: fmt.Sprintf("Node %s has %s.", node.Name, m),
			Fix:     "If the node may go, remove the marker: " + text.Kubectl(m.verb(), "node", node.Name, m.key+"-"),
		})
	}
	return reasons
}

func (s subject) isMarkedSafe() bool { return s.Annotations[safeToEvict] == "true" }

// liftedByMark returns a hold whose fix is to mark the pod's workload as safe to evict.
func (c *Checker) liftedByMark(s subject, code verdict.Code, remedy *verdict.Remedy, message, advice string) []verdict.Reason {
	if len(c.localStorage(s)) > 0 {
		advice += ", which also gives up the data that it keeps on its node"
	}
	reason := verdict.Reason{Code: code, Remedy: remedy, Message: message}
	reason.Fix, reason.Manifest = c.definition(s).Annotate(advice, safeToEvict, "true")
	return []verdict.Reason{reason}
}

func (c *Checker) autoscalerMarker(s subject) []verdict.Reason {
	switch value := s.Annotations[safeToEvict]; value {
	case "false":
		return []verdict.Reason{c.heldBy(s, marker{key: safeToEvict, value: value}, "")}
	case "on-completion":
		return []verdict.Reason{c.heldBy(s, marker{key: safeToEvict, value: value}, " and is still running")}
	}
	return nil
}

// protectionMarkers are those that count on a DaemonSet pod too.
func (c *Checker) protectionMarkers(s subject) []verdict.Reason {
	var reasons []verdict.Reason
	for _, m := range removalMarkers(&s.ObjectMeta) {
		reasons = append(reasons, c.heldBy(s, m, ""))
	}
	m := marker{key: doNotDisrupt, value: s.Annotations[doNotDisrupt]}
	period, err := time.ParseDuration(m.value)
	switch {
	case m.value == "true":
		reasons = append(reasons, c.heldBy(s, m, ""))
	case err != nil || period <= 0:
		// Karpenter ignores any other value.
	case s.Status.StartTime == nil:
		reasons = append(reasons, c.heldBy(s, m, " and has not started yet"))
	case c.now.Before(s.Status.StartTime.Add(period)):
		until := s.Status.StartTime.Add(period).UTC()
		reason := c.heldBy(s, m, ", which protects it until "+verdict.Time(until))
		reason.Until = until
		reasons = append(reasons, reason)
	}
	return reasons
}

func (c *Checker) heldBy(s subject, m marker, detail string) verdict.Reason {
	return verdict.Reason{
		Code:    verdict.PodMarker,
		Remedy:  unmarkPod,
		Message: fmt.Sprintf("Pod %s has %s%s.", s.name(), m, detail),
		Fix:     c.definition(s).Unmark("If the pod may move, remove the marker", m.isLabel, m.key),
	}
}

// excludedNamespace is not for DaemonSet pods, or one agent in such a namespace would hold every node.
func (c *Checker) excludedNamespace(s subject) []verdict.Reason {
	var reasons []verdict.Reason
	add := func(cause, fix string) {
		reasons = append(reasons, verdict.Reason{
			Code: verdict.PodMarker, Remedy: unmarkNamespace, Object: "Namespace " + s.Namespace,
			Message: fmt.Sprintf("Pod %s is in a namespace that %s.", s.name(), cause), Fix: "If its pods may move, " + fix,
		})
	}
	if slices.Contains(c.settings.ExcludeNamespaces, s.Namespace) {
		add("the settings exclude", "take it out of excludeNamespaces in the settings.")
	}
	if namespace := c.cluster.Namespace(s.Namespace); namespace != nil {
		for _, m := range removalMarkers(&namespace.ObjectMeta) {
			add("has "+m.String(), "remove the marker: "+text.Kubectl(m.verb(), "namespace", text.Operand(s.Namespace), m.key+"-"))
		}
	}
	return reasons
}

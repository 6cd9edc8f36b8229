package promises

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *cluster) leftovers() []Violation {
	var found []Violation
	for _, node := range c.nodes {
		if marks := c.marksOn(node); len(marks) > 0 {
			found = append(found, Violation{Rule: NothingLeftBehind, Message: fmt.Sprintf("node %s still has %s", node.Name, strings.Join(marks, ", "))})
		}
	}
	for _, pod := range c.pods {
		if c.isOrphan(pod) {
			found = append(found, Violation{Rule: NothingLeftBehind, Message: fmt.Sprintf("pod %s is not back with its controller", nameOf(pod))})
		}
		if isActive(pod) && hasCostRecord(pod) {
			found = append(found, Violation{Rule: NothingLeftBehind, Message: fmt.Sprintf("pod %s still has Ebb's deletion cost", nameOf(pod))})
		}
		if isGated(pod) || metav1.HasAnnotation(pod.ObjectMeta, steeredAnnotation) && pod.Status.NominatedNodeName != "" {
			found = append(found, Violation{Rule: NothingLeftBehind, Message: fmt.Sprintf("pod %s still has the gate or a nomination", nameOf(pod))})
		}
	}
	return found
}

func (c *cluster) isOrphan(pod *corev1.Pod) bool {
	lostOwner := c.lastOwner[pod.UID] != "" && metav1.GetControllerOfNoCopy(pod) == nil
	return isActive(pod) && (lostOwner || isReleased(pod))
}

// marksOn assumes that only Ebb sets the annotation and the label that it shares with other tools.
func (c *cluster) marksOn(node *corev1.Node) []string {
	var marks []string
	if c.cordonedByEbb.Has(node.Name) {
		marks = append(marks, "Ebb's cordon")
	}
	for _, key := range taintKeys(node) {
		// The taint on the last room for a rollout is no part of a drain, and lasts.
		if strings.HasPrefix(key, ebbTaintPrefix) && key != ebbTaintPrefix+"-room" {
			marks = append(marks, key)
		}
	}
	for key := range node.Annotations {
		if key == scaleDownDisabled || strings.HasPrefix(key, ebbPrefix) && key != removalDisabled {
			marks = append(marks, key)
		}
	}
	if metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
		marks = append(marks, corev1.LabelNodeExcludeBalancers)
	}
	return marks
}

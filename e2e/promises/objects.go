package promises

import (
	"encoding/json"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Names from Ebb's public contract, spelled out so that no code is shared.
const (
	ebbPrefix         = "ebb.dev/"
	poolLabel         = "ebb.dev/pool"
	claimAnnotation   = "ebb.dev/claim"
	releaseAnnotation = "ebb.dev/released"
	steeredAnnotation = "ebb.dev/steered"
	costAnnotation    = "ebb.dev/deletion-cost"
	gatePrefix        = "steering.ebb.dev/"
	removalDisabled   = "ebb.dev/removal-disabled"
	ebbTaintPrefix    = "status-taint.cluster-autoscaler.kubernetes.io/ebb"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// step is how far a claimed node is on its way out.
type step string

const (
	unclaimed  step = ""
	draining   step = "Draining"
	handedOver step = "HandedOver"
	unreadable step = "Unreadable"
)

// claimOf returns the text of a node's claim. The node may be nil.
func claimOf(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	return node.Annotations[claimAnnotation]
}

func stepOf(node *corev1.Node) step {
	if claimOf(node) == "" {
		return unclaimed
	}
	var claim struct {
		Step step `json:"step"`
	}
	if err := json.Unmarshal([]byte(claimOf(node)), &claim); err != nil || claim.Step == unclaimed {
		return unreadable
	}
	return claim.Step
}

// displacedBy returns the pods that a draining node's claim moves to make room.
func displacedBy(node *corev1.Node) []string {
	var claim struct {
		Displaced []string `json:"displaced"`
	}
	if stepOf(node) != draining || json.Unmarshal([]byte(claimOf(node)), &claim) != nil {
		return nil
	}
	return claim.Displaced
}

// movingOwnersOf returns "namespace/name" for the owner of each pod that a node's claim is moving.
func movingOwnersOf(node *corev1.Node) (owners []string) {
	var claim struct {
		Moves []struct {
			Owner struct {
				Namespace string `json:"namespace"`
				Name      string `json:"name"`
			} `json:"owner"`
		} `json:"moves"`
	}
	if err := json.Unmarshal([]byte(claimOf(node)), &claim); err != nil {
		return nil
	}
	for _, move := range claim.Moves {
		if move.Owner.Name != "" {
			owners = append(owners, path.Join(move.Owner.Namespace, move.Owner.Name))
		}
	}
	return owners
}

func ownerNameOf(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return path.Join(pod.Namespace, owner.Name)
	}
	return ""
}

func poolOf(node *corev1.Node) string { return node.Labels[poolLabel] }

func taintKeys(node *corev1.Node) []string {
	var keys []string
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	return keys
}

func isCordoned(node *corev1.Node) bool { return node != nil && node.Spec.Unschedulable }

// isOpen reports whether a node is Ready and uncordoned. It may be nil.
func isOpen(node *corev1.Node) bool {
	return node != nil && !isCordoned(node) && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func isFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// isActive reports whether a pod is neither ending nor finished. It may be nil.
func isActive(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && !isFinished(pod)
}

func isServing(pod *corev1.Pod) bool {
	return isActive(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func isBound(pod *corev1.Pod) bool { return pod != nil && pod.Spec.NodeName != "" }

func isReleased(pod *corev1.Pod) bool { return metav1.HasAnnotation(pod.ObjectMeta, releaseAnnotation) }

func isDaemon(pod *corev1.Pod) bool { return isOwnedBy(pod, "DaemonSet") }

func isOwnedBy(pod *corev1.Pod, kind string) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == kind
}

// evictedByAPI is the reason that the Eviction API gives a pod before it deletes it.
const evictedByAPI = "EvictionByEvictionAPI"

// isDisrupted reports whether a pod is to be deleted for the given reason.
func isDisrupted(pod *corev1.Pod, reason string) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == reason
	})
}

// Package marks defines what Ebb writes on nodes and pods, and the marks of
// other tools that it must read. Its functions edit objects in memory only.
package marks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// The Cluster Autoscaler's marks.
const (
	// ScaleDownDisabled is the node annotation that keeps the autoscaler away.
	ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// ToBeDeleted is the taint on a node that the autoscaler is removing.
	ToBeDeleted = "ToBeDeletedByClusterAutoscaler"
	// DeletionCandidate is the taint on a node whose unneeded time is running.
	DeletionCandidate = "DeletionCandidateOfClusterAutoscaler"

	// The autoscaler copies a taint with any other prefix into its node templates.
	statusTaintPrefix = "status-taint.cluster-autoscaler.kubernetes.io/"
)

// Ebb's taints.
var (
	// ClaimTaint keeps pods off a claimed node, and shows whose marks the node has if its claim is lost.
	// Once the node is empty, its value is the step.
	ClaimTaint = corev1.Taint{Key: statusTaintPrefix + "ebb", Effect: corev1.TaintEffectNoSchedule}
	// NextTaint turns pods away from a node that will be drained soon, so that they do not move twice.
	// On a node, its value is the namespace of the Ebb that set it.
	NextTaint = corev1.Taint{Key: statusTaintPrefix + "ebb-next", Effect: corev1.TaintEffectPreferNoSchedule}
	// RoomTaint turns pods that fit elsewhere away from the last room for a large pod's rollout. Its value is as NextTaint's.
	RoomTaint = corev1.Taint{Key: statusTaintPrefix + "ebb-room", Effect: corev1.TaintEffectPreferNoSchedule}
)

// CordonTaint is Kubernetes' own. The node controller keeps it in step with a cordon, a moment behind.
var CordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// IsPassing reports whether a taint says what state a node is in, so that a new one like it would not have it.
func IsPassing(taint corev1.Taint) bool {
	return slices.ContainsFunc([]string{statusTaintPrefix, "node.kubernetes.io/", "karpenter.sh/", ToBeDeleted, DeletionCandidate},
		func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
}

// HasTaint reports whether the node has a taint with this one's key.
func HasTaint(node *corev1.Node, taint corev1.Taint) bool {
	return cluster.Taint(node, taint.Key) != nil
}

// SetTaint adds the taint to the node or takes it off.
func SetTaint(node *corev1.Node, taint corev1.Taint, present bool) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taint.Key })
	if present {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

// Cordon closes the node to new pods, as a claim does.
func Cordon(node *corev1.Node) {
	node.Spec.Unschedulable = true
	SetTaint(node, NextTaint, false)
	SetTaint(node, RoomTaint, false)
	SetTaint(node, ClaimTaint, true)
}

// IsBeingDeleted reports whether the autoscaler, Karpenter or an operator is removing the node.
func IsBeingDeleted(node *corev1.Node) bool {
	return node.DeletionTimestamp != nil || cluster.Taint(node, ToBeDeleted) != nil ||
		cluster.Taint(node, "karpenter.sh/disrupted") != nil
}

// TaintedAt returns when the autoscaler put one of its taints on the node.
func TaintedAt(node *corev1.Node, key string) (time.Time, bool) {
	taint := cluster.Taint(node, key)
	if taint == nil {
		return time.Time{}, false
	}
	seconds, err := strconv.ParseInt(taint.Value, 10, 64)
	return time.Unix(seconds, 0).UTC(), err == nil
}

// annotation is where one kind of record is kept on an object.
type annotation[T any] struct {
	key string
	record.Format[T]
}

func (a annotation[T]) read(object metav1.Object) (*T, error) {
	value, err := a.Decode([]byte(object.GetAnnotations()[a.key]))
	if err != nil {
		return nil, fmt.Errorf("annotation %s: %w", a.key, err)
	}
	return value, nil
}

func (a annotation[T]) write(object *metav1.ObjectMeta, value *T) {
	metav1.SetMetaDataAnnotation(object, a.key, string(a.Encode(value, []byte(object.Annotations[a.key]))))
}

package marks

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// shieldAnnotation holds a node's [Shield].
const shieldAnnotation = "ebb.dev/shield"

var shieldRecord = annotation[Shield]{shieldAnnotation, record.Format[Shield]{Oldest: 1, Version: 1}}

// Shield is Ebb's record on a node in service that it has closed, for a while,
// to an autoscaler that does not call Ebb.
type Shield struct {
	Version int `json:"version"`
	// Namespace is that of the Ebb that put the shield up.
	Namespace string `json:"namespace"`
	// ScaleDownDisabledWas is the annotation's earlier value, if it had one.
	ScaleDownDisabledWas *string `json:"scaleDownDisabledWas,omitempty"`
}

// IsScaleDownDisabled reports whether the autoscaler leaves the node alone, whoever asked for that.
func IsScaleDownDisabled(node *corev1.Node) bool {
	return node.Annotations[ScaleDownDisabled] == "true"
}

// EbbDisabledScaleDown reports whether the node's scale-down-disabled belongs to a claim or a shield.
func EbbDisabledScaleDown(node *corev1.Node) bool {
	claim, err := ClaimOf(node)
	return err == nil && claim != nil && claim.Added.ScaleDownDisabled || shieldOf(node) != nil
}

// shieldOf returns nil for a newer Ebb's record, so that the annotation counts as someone else's.
// A damaged one still shows that it is an Ebb's, and comes back with no namespace.
func shieldOf(node *corev1.Node) *Shield {
	if _, shielded := node.Annotations[shieldAnnotation]; !shielded {
		return nil
	}
	shield, err := shieldRecord.read(node)
	if record.IsDamaged(err) {
		return &Shield{}
	}
	return shield
}

// IsShieldedBy reports whether the node has a shield that the Ebb in a namespace answers for.
func IsShieldedBy(node *corev1.Node, ebbNamespace string) bool {
	shield := shieldOf(node)
	return shield != nil && cmp.Or(shield.Namespace, ebbNamespace) == ebbNamespace
}

// ShieldNode closes to the autoscaler a node that is open to it.
func ShieldNode(node *corev1.Node, ebbNamespace string) {
	shield := Shield{Version: shieldRecord.Version, Namespace: ebbNamespace, ScaleDownDisabledWas: disableScaleDown(node)}
	shieldRecord.write(&node.ObjectMeta, &shield)
}

// Unshield undoes [ShieldNode], if the node has a shield.
func Unshield(node *corev1.Node) {
	shield := shieldOf(node)
	if shield == nil {
		return
	}
	// An AKS upgrade that began meanwhile relies on the annotation.
	if node.Annotations[aksScaleDownReason] == "" {
		enableScaleDown(node, shield.ScaleDownDisabledWas)
	}
	delete(node.Annotations, shieldAnnotation)
}

func disableScaleDown(node *corev1.Node) (was *string) {
	if previous, ok := node.Annotations[ScaleDownDisabled]; ok {
		was = &previous
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, ScaleDownDisabled, "true")
	return was
}

func enableScaleDown(node *corev1.Node, was *string) {
	switch {
	case !IsScaleDownDisabled(node):
	case was != nil:
		node.Annotations[ScaleDownDisabled] = *was
	default:
		delete(node.Annotations, ScaleDownDisabled)
	}
}

package marks

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// LaunchedAnnotation is on a NodeClaim of Ebb's until its machine is filled, and Karpenter copies it to the node.
	// Its value is that Ebb's namespace, and ends in ownsProtection unless the NodePool protects all of its nodes anyway.
	LaunchedAnnotation = "ebb.dev/launched"
	ownsProtection     = "/protected"
	// DoNotDisrupt keeps Karpenter from removing a node.
	DoNotDisrupt  = "karpenter.sh/do-not-disrupt"
	nodePoolLabel = "karpenter.sh/nodepool"
)

// Protect marks a new NodeClaim as Ebb's, and keeps Karpenter from removing its node while that is empty.
func Protect(claim *metav1.ObjectMeta, ebbNamespace string) {
	if !metav1.HasAnnotation(*claim, DoNotDisrupt) {
		metav1.SetMetaDataAnnotation(claim, DoNotDisrupt, "true")
		ebbNamespace += ownsProtection
	}
	metav1.SetMetaDataAnnotation(claim, LaunchedAnnotation, ebbNamespace)
}

// IsProtectedBy reports whether a node or a NodeClaim has the mark of the Ebb in a namespace.
func IsProtectedBy(object metav1.Object, ebbNamespace string) bool {
	mark, marked := object.GetAnnotations()[LaunchedAnnotation]
	return marked && strings.TrimSuffix(mark, ownsProtection) == ebbNamespace
}

// Protection returns the annotations that [Protect] has added to an object.
func Protection(object metav1.Object) []string {
	if strings.HasSuffix(object.GetAnnotations()[LaunchedAnnotation], ownsProtection) {
		return []string{LaunchedAnnotation, DoNotDisrupt}
	}
	return []string{LaunchedAnnotation}
}

// keepKarpenterOff is for a claimed node, which Karpenter would delete once it is empty, when it may yet have to come back.
func (a *Added) keepKarpenterOff(node *corev1.Node) {
	was, had := node.Annotations[DoNotDisrupt]
	if a.DoNotDisrupt = node.Labels[nodePoolLabel] != "" && was != "true"; !a.DoNotDisrupt {
		return
	}
	if had {
		a.DoNotDisruptWas = &was
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, DoNotDisrupt, "true")
}

func (a *Added) letKarpenterOn(node *corev1.Node) {
	if a.DoNotDisruptWas != nil {
		node.Annotations[DoNotDisrupt] = *a.DoNotDisruptWas
	} else if a.DoNotDisrupt {
		delete(node.Annotations, DoNotDisrupt)
	}
}

// ClaimKeepsKarpenterOff reports whether a node's [DoNotDisrupt] came with its claim.
func ClaimKeepsKarpenterOff(node *corev1.Node) bool {
	claim, _ := ClaimOf(node) // One that cannot be read has added nothing.
	return claim != nil && claim.Added.DoNotDisrupt
}

package decide

import (
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// HasLostClaim reports whether the node has Ebb's marks, and no claim that any Ebb could carry on with.
func (n *Node) HasLostClaim() bool { return errors.Is(n.ClaimErr, marks.ErrClaimLost) }

// ClaimToUndo returns the node's claim, or what its marks show of a lost one. It is nil if this Ebb has none to undo.
func (n *Node) ClaimToUndo() *marks.Claim {
	if !n.HasLostClaim() {
		return n.Claim
	}
	salvaged := marks.SalvageClaim(n.Node)
	salvaged.Pool = n.PoolName()
	return &salvaged
}

// LostRelease returns the record that a released pod should have, if its own has been damaged or removed. Otherwise it is nil.
func (v *View) LostRelease(pod *corev1.Pod) *marks.Release {
	// A ReplicaSet's pods are named after it.
	owner := cluster.Ref{Group: appsv1.GroupName, Kind: cluster.ReplicaSetKind.Kind, Namespace: pod.Namespace, Name: strings.TrimSuffix(pod.GenerateName, "-")}
	isLost := marks.MayHaveLostRelease(pod)
	if !metav1.HasLabel(pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey) {
		// Where Ebb may not change a pod's owners, only the move shows that it took the label off.
		surges := func(m marks.Move) bool { return m.UID == pod.UID && m.Phase == marks.Surging && m.Owner != nil }
		if i := slices.IndexFunc(v.InFlight.Moves, surges); i >= 0 {
			owner, isLost = *v.InFlight.Moves[i].Owner, isLost || !marks.IsReleased(pod)
		}
	}
	if !isLost {
		return nil
	}
	if replicaSet := v.Cluster.Workload(owner); replicaSet != nil {
		return marks.SalvageRelease(replicaSet.Object, replicaSet.Template)
	}
	return nil
}

package marks

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// ClaimAnnotation holds a node's [Claim].
const ClaimAnnotation = "ebb.dev/claim"

// Step is how far a claimed node is on its way out.
type Step string

// The steps, in order.
const (
	// Draining: its pods are being evicted.
	Draining Step = "Draining"
	// Waiting: its pods are ending, its volumes detaching and load balancers letting go.
	Waiting Step = "Waiting"
	// HandingOver: its pool's minimum is being lowered, if it has to be.
	HandingOver Step = "HandingOver"
	// HandedOver: it may be deleted.
	HandedOver Step = "HandedOver"
)

// Actor is the part of Ebb that wants a node gone.
type Actor string

// The two actors.
const (
	NodeOptimization Actor = "NodeOptimization"
	Evictor          Actor = "Evictor"
)

// Claim is Ebb's record on a node that it has taken out of service. It holds
// all that another process needs to finish the work or to undo it.
type Claim struct {
	Version int `json:"version"`
	// Namespace is that of the Ebb that made the claim. One in another leaves it alone.
	Namespace string    `json:"namespace"`
	Step      Step      `json:"step"`
	By        Actor     `json:"by"`
	Pool      string    `json:"pool"`
	ClaimedAt time.Time `json:"claimedAt"`
	// Since is when the step began or, while draining, when a pod last moved.
	Since time.Time `json:"since"`
	// Destinations are the nodes that the autoscaler must leave alone during the drain.
	Destinations []string `json:"destinations,omitempty"`
	// Planned has the plan's node for each pod, by "namespace/name", if pods are steered.
	Planned map[string]string `json:"planned,omitempty"`
	// Moving is the pod that is on its way.
	Moving *Move `json:"moving,omitempty"`
	// Disrupted are the workloads that have lost a Ready pod to the drain.
	Disrupted []Disrupted `json:"disrupted,omitempty"`
	// DeletingSince is written before Ebb asks the back end to delete the machine.
	DeletingSince time.Time `json:"deletingSince,omitzero"`
	Added         Added     `json:"added"`
	// WasOutOfLoadBalancers is true when the node had that label before the claim.
	WasOutOfLoadBalancers bool `json:"wasOutOfLoadBalancers,omitempty"`
}

// IsDeleting reports whether a deletion that Ebb asked for could still take effect.
func (c Claim) IsDeleting(now time.Time) bool {
	// This outlasts the longest write of a pool cache.
	return now.Sub(c.DeletingSince) < 2*time.Minute
}

// ebbsExclusion is Ebb's value for the load-balancer label. It means "true" to
// every reader, and lets Ebb tell when an EKS upgrade has written its own.
const ebbsExclusion = "True"

// Move records an eviction before it is made.
type Move struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	// Owner is nil when no replacement is awaited.
	Owner *cluster.Ref `json:"owner,omitempty"`
	// Bound is how many of the owner's pods had a node before the move.
	Bound int `json:"bound,omitempty"`
	// ReplacementFirst is true when the pod is released, and evicted once its replacement is Ready.
	ReplacementFirst bool `json:"replacementFirst,omitempty"`
	// GraceSeconds is how long the pod may take to end, if its replacement cannot be created before that.
	GraceSeconds int64 `json:"graceSeconds,omitempty"`
}

// Grace is the time that the move gets on top of drainTimeout. It is zero for a nil Move.
func (m *Move) Grace() time.Duration {
	if m == nil {
		return 0
	}
	return time.Duration(m.GraceSeconds) * time.Second
}

// Disrupted is a workload that a drain waits for, until it has as many pods available as it had Ready.
type Disrupted struct {
	Owner cluster.Ref `json:"owner"`
	Ready int         `json:"ready"`
}

// Added lists the marks that Ebb shares with other tools and has to take off
// again. The cordon and the taint are always Ebb's.
type Added struct {
	ScaleDownDisabled bool `json:"scaleDownDisabled,omitempty"`
	// ScaleDownDisabledWas is the annotation's earlier value, if it had one.
	ScaleDownDisabledWas  *string `json:"scaleDownDisabledWas,omitempty"`
	LoadBalancerExclusion bool    `json:"loadBalancerExclusion,omitempty"`
}

// IsClaimed reports whether the node carries a claim, readable or not.
func IsClaimed(node *corev1.Node) bool {
	_, claimed := node.Annotations[ClaimAnnotation]
	return claimed
}

// ClaimOf returns the node's claim, or nil if it has none.
func ClaimOf(node *corev1.Node) (*Claim, error) {
	if !IsClaimed(node) {
		return nil, nil
	}
	claim, err := decode[Claim](ClaimAnnotation, node.Annotations[ClaimAnnotation])
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]Step{Draining, Waiting, HandingOver, HandedOver}, claim.Step) {
		return nil, fmt.Errorf("annotation %s has the unknown step %q", ClaimAnnotation, claim.Step)
	}
	return claim, nil
}

// OwnClaimOf is [ClaimOf] for the Ebb in a namespace. Another's claim is an error.
func OwnClaimOf(node *corev1.Node, namespace string) (*Claim, error) {
	claim, err := ClaimOf(node)
	if claim != nil && claim.Namespace != namespace {
		return nil, fmt.Errorf("the claim belongs to the Ebb in namespace %s", claim.Namespace)
	}
	return claim, err
}

// Take puts a new claim on the node and closes it to pods and to the autoscaler.
func (c Claim) Take(node *corev1.Node, now time.Time) {
	Unshield(node)
	c.Version, c.ClaimedAt = Version, now
	c.Added = Added{ScaleDownDisabled: true, ScaleDownDisabledWas: disableScaleDown(node)}
	_, c.WasOutOfLoadBalancers = node.Labels[corev1.LabelNodeExcludeBalancers]
	Cordon(node)
	c.Enter(node, Draining, now)
}

// Enter moves the claim to a step, with the marks that go with it.
func (c Claim) Enter(node *corev1.Node, step Step, now time.Time) {
	c.Step, c.Since = step, now
	switch step {
	case Waiting:
		c.Destinations, c.Planned, c.Moving, c.Disrupted = nil, nil, nil, nil
		if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; !excluded {
			c.Added.LoadBalancerExclusion = true
			metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, ebbsExclusion)
		}
	case HandedOver:
		c.enableScaleDown(node)
		// If the annotation comes back, it is someone else's.
		c.Added.ScaleDownDisabled, c.Added.ScaleDownDisabledWas = false, nil
	case Draining, HandingOver:
	}
	c.Save(node)
}

// Save writes the claim on the node.
func (c Claim) Save(node *corev1.Node) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, ClaimAnnotation, encode(&c))
}

// Undo takes off the node what the claim added, and nothing else.
func (c Claim) Undo(node *corev1.Node) {
	// A reboot or an upgrade that began meanwhile found the node cordoned, and relies on it.
	exclusion := node.Labels[corev1.LabelNodeExcludeBalancers]
	takenByEKS := node.Labels[eksNodeGroup] != "" && exclusion == "true" && !c.WasOutOfLoadBalancers
	if MaintenanceSign(node) == "" && !takenByEKS {
		node.Spec.Unschedulable = false
	}
	if node.Annotations[aksScaleDownReason] == "" {
		c.enableScaleDown(node)
	}
	if c.Added.LoadBalancerExclusion && exclusion == ebbsExclusion {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
	SetTaint(node, ClaimTaint, false)
	delete(node.Annotations, ClaimAnnotation)
}

func (c Claim) enableScaleDown(node *corev1.Node) {
	if c.Added.ScaleDownDisabled {
		enableScaleDown(node, c.Added.ScaleDownDisabledWas)
	}
}

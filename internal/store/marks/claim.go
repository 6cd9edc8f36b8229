package marks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// ClaimAnnotation holds a node's [Claim].
const ClaimAnnotation = "ebb.dev/claim"

var claimRecord = annotation[Claim]{ClaimAnnotation, record.Format[Claim]{Oldest: 1, Version: 1, Migrate: migrateClaim}}

// Claim is Ebb's record on a node that it has taken out of service. It holds
// all that another process needs to finish the work or to undo it.
type Claim struct {
	Version int `json:"version"`
	// Namespace is that of the Ebb that made the claim. One in another leaves it alone.
	Namespace string          `json:"namespace"`
	Step      ebbv1.DrainStep `json:"step"`
	By        ebbv1.Method    `json:"by"`
	Pool      string          `json:"pool"`
	ClaimedAt time.Time       `json:"claimedAt"`
	// JobsEndedAt is when the drain began, if it had to wait for Jobs.
	JobsEndedAt time.Time `json:"jobsEndedAt,omitzero"`
	// Since is when the step began or, while draining, when a pod last moved.
	Since time.Time `json:"since"`
	// Destinations are the nodes that the autoscaler must leave alone during the drain.
	Destinations []string `json:"destinations,omitempty"`
	// Planned has the plan's node for each pod, by "namespace/name", if pods are steered.
	Planned map[string]string `json:"planned,omitempty"`
	// Displaced are the pods, named likewise, that move between nodes that stay, to make room for this node's.
	Displaced []string `json:"displaced,omitempty"`
	// Moves are under way. One leaves the list once its replacement is bound, and is then awaited as part of Disrupted.
	Moves []Move `json:"moves,omitempty"`
	// Disrupted are the workloads that have lost a Ready pod to the drain.
	Disrupted []Disrupted `json:"disrupted,omitempty"`
	// DeletingSince is written before Ebb asks the back end to delete the machine.
	DeletingSince time.Time `json:"deletingSince,omitzero"`
	Added         Added     `json:"added"`
	// WasOutOfLoadBalancers is true when the node had that label before the claim.
	WasOutOfLoadBalancers bool `json:"wasOutOfLoadBalancers,omitempty"`
	// Uncordoned is true once Ebb has lifted its cordon. Any other is then someone else's.
	Uncordoned bool `json:"uncordoned,omitempty"`
}

// DrainBegan returns when the node's pods were first free to move.
func (c Claim) DrainBegan() time.Time { return cmp.Or(c.JobsEndedAt, c.ClaimedAt) }

// DeletionTime is how long after Ebb's request a deletion could still take effect. It outlasts the longest write of a pool cache.
const DeletionTime = 2 * time.Minute

// IsDeleting reports whether a deletion that Ebb asked for could still take effect.
func (c Claim) IsDeleting(now time.Time) bool { return now.Sub(c.DeletingSince) < DeletionTime }

// ebbsExclusion is Ebb's value for the load-balancer label. It means "true" to
// every reader, and lets Ebb tell when an EKS upgrade has written its own.
const ebbsExclusion = "True"

// Added lists the marks that Ebb shares with other tools and has to take off
// again. The taint is always Ebb's.
type Added struct {
	ScaleDownDisabled bool `json:"scaleDownDisabled,omitempty"`
	// ScaleDownDisabledWas is the annotation's earlier value, if it had one.
	ScaleDownDisabledWas *string `json:"scaleDownDisabledWas,omitempty"`
	// DoNotDisrupt and DoNotDisruptWas are the same for Karpenter's annotation.
	DoNotDisrupt          bool    `json:"doNotDisrupt,omitempty"`
	DoNotDisruptWas       *string `json:"doNotDisruptWas,omitempty"`
	LoadBalancerExclusion bool    `json:"loadBalancerExclusion,omitempty"`
}

// ErrClaimLost is the error of a node that Ebb has claimed, and whose claim no Ebb can read.
var ErrClaimLost = errors.New("its claim is lost")

// IsClaimed reports whether the node carries a claim, readable or not, or the taint of one.
func IsClaimed(node *corev1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, ClaimAnnotation) || HasTaint(node, ClaimTaint)
}

// ClaimOf returns the node's claim, or nil if it has none.
func ClaimOf(node *corev1.Node) (*Claim, error) {
	if !IsClaimed(node) {
		return nil, nil
	}
	if !metav1.HasAnnotation(node.ObjectMeta, ClaimAnnotation) {
		return nil, fmt.Errorf("%w: annotation %s has been removed", ErrClaimLost, ClaimAnnotation)
	}
	switch claim, err := claimRecord.read(node); {
	case record.IsDamaged(err):
		return nil, fmt.Errorf("%w: %w", ErrClaimLost, err)
	case err != nil:
		return nil, err
	case !slices.Contains(ebbv1.DrainSteps(), claim.Step):
		return nil, fmt.Errorf("%w: annotation %s has the unknown step %.40q", ErrClaimLost, ClaimAnnotation, claim.Step)
	default:
		return claim, nil
	}
}

// SalvageClaim works out, from a node's other marks, as much of a lost claim as an undo needs.
func SalvageClaim(node *corev1.Node) Claim {
	c := Claim{Step: ebbv1.Draining}
	switch taint := cluster.Taint(node, ClaimTaint.Key); {
	case taint != nil && taint.Value != "":
		c.Step = ebbv1.DrainStep(taint.Value)
	case taint == nil && node.Labels[corev1.LabelNodeExcludeBalancers] == ebbsExclusion:
		c.Step = ebbv1.Waiting
	}
	c.Uncordoned = !c.Step.HasPods()
	// Either annotation holds a node, so it had neither before the claim, unless Ebb had launched it.
	c.Added = Added{
		ScaleDownDisabled:     c.Step != ebbv1.HandedOver,
		DoNotDisrupt:          node.Labels[nodePoolLabel] != "" && !metav1.HasAnnotation(node.ObjectMeta, LaunchedAnnotation),
		LoadBalancerExclusion: true,
	}
	return c
}

// OwnClaimOf is [ClaimOf] for the Ebb in a namespace. Another's claim is an error.
func OwnClaimOf(node *corev1.Node, namespace string) (*Claim, error) {
	claim, err := ClaimOf(node)
	switch {
	case claim == nil || claim.Namespace == namespace:
		return claim, err
	case claim.Namespace == "":
		return nil, fmt.Errorf("%w: annotation %s names no namespace", ErrClaimLost, ClaimAnnotation)
	}
	return nil, fmt.Errorf("the claim belongs to the Ebb in namespace %s", claim.Namespace)
}

// Take puts a new claim on the node and closes it to pods and to the autoscaler. With no step, it begins with Draining.
func (c Claim) Take(node *corev1.Node, now time.Time) {
	Unshield(node)
	c.ClaimedAt = now
	c.Added = Added{ScaleDownDisabled: true, ScaleDownDisabledWas: disableScaleDown(node)}
	c.Added.keepKarpenterOff(node)
	_, c.WasOutOfLoadBalancers = node.Labels[corev1.LabelNodeExcludeBalancers]
	Cordon(node)
	c.Enter(node, cmp.Or(c.Step, ebbv1.Draining), now)
}

// Enter moves the claim to a step, with the marks that go with it.
func (c Claim) Enter(node *corev1.Node, step ebbv1.DrainStep, now time.Time) {
	if c.Step == ebbv1.AwaitingJobs && step == ebbv1.Draining {
		c.JobsEndedAt = now
	}
	c.Step, c.Since = step, now
	switch step {
	case ebbv1.Waiting:
		c.Destinations, c.Planned, c.Displaced, c.Moves, c.Disrupted = nil, nil, nil, nil, nil
		if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; !excluded {
			c.Added.LoadBalancerExclusion = true
			metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, ebbsExclusion)
		}
	case ebbv1.HandedOver:
		c.enableScaleDown(node)
		// If the annotation comes back, it is someone else's.
		c.Added.ScaleDownDisabled, c.Added.ScaleDownDisabledWas = false, nil
	case ebbv1.AwaitingJobs, ebbv1.Draining, ebbv1.HandingOver:
	}
	// A second cordon writes nothing, so only a node without Ebb's can show that someone else wants it closed.
	if !step.HasPods() {
		c.liftCordon(node)
		taint := ClaimTaint
		taint.Value = string(step)
		SetTaint(node, taint, true)
	}
	c.Save(node)
}

// Open lets pods onto the node again. Ebb takes that for a request to undo the claim.
func (c Claim) Open(node *corev1.Node) {
	c.liftCordon(node)
	SetTaint(node, ClaimTaint, false)
	c.Save(node)
}

// Interference says, in a sentence, how someone has opened or closed the node since the claim, or returns "".
func (c Claim) Interference(node *corev1.Node) string {
	switch {
	case !c.Uncordoned && !node.Spec.Unschedulable:
		return "Someone uncordoned it."
	case !HasTaint(node, ClaimTaint):
		return "Someone asked to keep it, by taking Ebb's taint off."
	case c.Uncordoned && node.Spec.Unschedulable:
		return "Someone else cordoned it."
	}
	return ""
}

func (c *Claim) liftCordon(node *corev1.Node) {
	// A reboot or an upgrade that began meanwhile found the node cordoned, and relies on it.
	takenByEKS := node.Labels[eksNodeGroup] != "" && node.Labels[corev1.LabelNodeExcludeBalancers] == "true" && !c.WasOutOfLoadBalancers
	if !c.Uncordoned && MaintenanceSign(node) == "" && !takenByEKS {
		node.Spec.Unschedulable = false
	}
	c.Uncordoned = true
}

// Save writes the claim on the node.
func (c Claim) Save(node *corev1.Node) {
	c.Version = claimRecord.Version
	claimRecord.write(&node.ObjectMeta, &c)
}

// Undo takes off the node what the claim added, and nothing else.
func (c Claim) Undo(node *corev1.Node) {
	c.liftCordon(node)
	if node.Annotations[aksScaleDownReason] == "" {
		c.enableScaleDown(node)
	}
	if c.Added.LoadBalancerExclusion && node.Labels[corev1.LabelNodeExcludeBalancers] == ebbsExclusion {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
	c.Added.letKarpenterOn(node)
	SetTaint(node, ClaimTaint, false)
	delete(node.Annotations, ClaimAnnotation)
}

func (c Claim) enableScaleDown(node *corev1.Node) {
	if c.Added.ScaleDownDisabled {
		enableScaleDown(node, c.Added.ScaleDownDisabledWas)
	}
}

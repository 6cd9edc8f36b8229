package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Karpenter's labels on a node.
const (
	NodePoolLabel     = "karpenter.sh/nodepool"
	CapacityTypeLabel = "karpenter.sh/capacity-type"
)

// The values of [CapacityTypeLabel].
const (
	OnDemandCapacity = "on-demand"
	SpotCapacity     = "spot"
	ReservedCapacity = "reserved"
)

// WhenEmpty is the consolidation policy under which Karpenter moves no pod to save money.
const WhenEmpty = "WhenEmpty"

// NodePoolKind is Karpenter's. Only a replacement needs it.
var NodePoolKind = kind(schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodePool"},
	"nodepools", clusterScoped, func(o *Objects) *[]*NodePool { return &o.NodePools })

// NodePool is the part of Karpenter's that says what may be launched, and what disrupted.
type NodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              NodePoolSpec `json:"spec"`
}

// NodePoolSpec is the spec of a [NodePool].
type NodePoolSpec struct {
	Template   NodeClaimTemplate   `json:"template"`
	Disruption NodePoolDisruption  `json:"disruption,omitzero"`
	Limits     corev1.ResourceList `json:"limits,omitempty"`
	// Replicas is set for a pool of a fixed size.
	Replicas *int64 `json:"replicas,omitempty"`
}

// NodeClaimTemplate describes a [NodePool]'s machines.
type NodeClaimTemplate struct {
	Spec NodeClaimTemplateSpec `json:"spec"`
}

// NodeClaimTemplateSpec is the spec of a [NodeClaimTemplate].
type NodeClaimTemplateSpec struct {
	NodeClassRef NodeClassRef                     `json:"nodeClassRef,omitzero"`
	Requirements []corev1.NodeSelectorRequirement `json:"requirements,omitempty"`
}

// NodeClassRef names the cloud's part of a [NodePool].
type NodeClassRef struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// NodePoolDisruption says when Karpenter removes a [NodePool]'s nodes.
type NodePoolDisruption struct {
	ConsolidationPolicy string           `json:"consolidationPolicy,omitempty"`
	Budgets             []NodePoolBudget `json:"budgets,omitempty"`
}

// NodePoolBudget limits how many nodes may be disrupted at a time.
type NodePoolBudget struct {
	// Nodes is a number or a percentage.
	Nodes   string   `json:"nodes"`
	Reasons []string `json:"reasons,omitempty"`
	// Schedule, in cron's syntax, and Duration are both set for a budget that applies only at times.
	Schedule string          `json:"schedule,omitempty"`
	Duration metav1.Duration `json:"duration,omitzero"`
}

// LeavesUnderusedNodes reports whether Karpenter grows the pool for demand, and removes no node that has pods to save money.
func (p *NodePool) LeavesUnderusedNodes() bool {
	return p.Spec.Disruption.ConsolidationPolicy == WhenEmpty && p.Spec.Replicas == nil && p.DeletionTimestamp == nil
}

// DeepCopyObject implements [runtime.Object].
func (p *NodePool) DeepCopyObject() runtime.Object {
	copied := *p
	p.DeepCopyInto(&copied.ObjectMeta)
	spec, template := &copied.Spec, &copied.Spec.Template.Spec
	spec.Limits, spec.Disruption.Budgets, template.Requirements = spec.Limits.DeepCopy(), slices.Clone(spec.Disruption.Budgets), slices.Clone(template.Requirements)
	for i, budget := range spec.Disruption.Budgets {
		spec.Disruption.Budgets[i].Reasons = slices.Clone(budget.Reasons)
	}
	for i, requirement := range template.Requirements {
		template.Requirements[i].Values = slices.Clone(requirement.Values)
	}
	if spec.Replicas != nil {
		spec.Replicas = new(*spec.Replicas)
	}
	return &copied
}

// NodeClaimOf returns the name of the NodeClaim that owns a node, or "".
func NodeClaimOf(node *corev1.Node) string {
	for _, owner := range node.OwnerReferences {
		if owner.Kind == "NodeClaim" && owner.APIVersion == NodePoolKind.GroupVersion().String() {
			return owner.Name
		}
	}
	return ""
}

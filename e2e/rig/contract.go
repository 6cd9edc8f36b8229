package rig

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// This file spells out what Ebb shows to the outside. It imports none of
// Ebb's own definitions, so that a change to that contract fails a test.

// Marks on nodes.
const (
	ClaimAnnotation   = "ebb.dev/claim"
	RemovalDisabled   = "ebb.dev/removal-disabled"
	ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	ClaimTaint        = "status-taint.cluster-autoscaler.kubernetes.io/ebb"
	RoomTaint         = "status-taint.cluster-autoscaler.kubernetes.io/ebb-room"
	NextTaint         = "status-taint.cluster-autoscaler.kubernetes.io/ebb-next"
	ToBeDeletedTaint  = "ToBeDeletedByClusterAutoscaler"
)

// Step is how far a claimed node is on its way out.
type Step string

// The steps, in order.
const (
	Unclaimed    Step = ""
	AwaitingJobs Step = "AwaitingJobs"
	Draining     Step = "Draining"
	Waiting      Step = "Waiting"
	HandingOver  Step = "HandingOver"
	HandedOver   Step = "HandedOver"
	// Unreadable stands for a claim that names no step.
	Unreadable Step = "Unreadable"
)

// StepOf reads a node's claim.
func StepOf(node *corev1.Node) Step {
	text, claimed := node.Annotations[ClaimAnnotation]
	if !claimed {
		return Unclaimed
	}
	var claim struct {
		Step Step `json:"step"`
	}
	if err := json.Unmarshal([]byte(text), &claim); err != nil || claim.Step == Unclaimed {
		return Unreadable
	}
	return claim.Step
}

// HasTaint reports whether a node has a taint with the given key.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// Cordon stands for spec.unschedulable in the result of [MarksOn].
const Cordon = "cordon"

// MarksOn lists what a node carries of all that Ebb ever puts on one.
func MarksOn(node *corev1.Node) []string {
	var marks []string
	if node.Spec.Unschedulable {
		marks = append(marks, Cordon)
	}
	for _, taint := range node.Spec.Taints {
		if strings.HasPrefix(taint.Key, ClaimTaint) {
			marks = append(marks, taint.Key)
		}
	}
	for key := range node.Annotations {
		if key == ScaleDownDisabled || (strings.HasPrefix(key, "ebb.dev/") && key != RemovalDisabled) {
			marks = append(marks, key)
		}
	}
	if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; excluded {
		marks = append(marks, corev1.LabelNodeExcludeBalancers)
	}
	return marks
}

// Plan is the part of `ebb plan -o json` that tests read.
type Plan struct {
	Summary struct {
		Nodes  int `json:"nodes"`
		Remove int `json:"remove"`
	} `json:"summary"`
	Nodes []PlannedNode `json:"nodes"`
}

// PlannedNode is a plan's verdict on one node.
type PlannedNode struct {
	Name    string `json:"name"`
	Verdict string `json:"verdict"`
	Reasons []struct {
		Code string `json:"code"`
	} `json:"reasons"`
}

// Codes returns the codes of the reasons that keep a node.
func (p *Plan) Codes(name string) []string {
	var codes []string
	for _, node := range p.Nodes {
		if node.Name != name {
			continue
		}
		for _, reason := range node.Reasons {
			codes = append(codes, reason.Code)
		}
	}
	return codes
}

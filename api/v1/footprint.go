package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Footprint is all that Ebb has changed and not yet put back.
type Footprint struct {
	metav1.TypeMeta `json:",inline"`

	ClaimedNodes []string `json:"claimedNodes"`
	// MarkedNodes are in service, with a taint or a shield of Ebb's.
	MarkedNodes []string `json:"markedNodes"`
	// ReleasedPods have been taken from their ReplicaSets.
	ReleasedPods []string `json:"releasedPods"`
	// GatedPods wait behind Ebb's scheduling gate.
	GatedPods []string `json:"gatedPods,omitempty"`
	// MarkedPods have a deletion cost of Ebb's.
	MarkedPods []string `json:"markedPods,omitempty"`
	// Steering is true while a replacement may yet get the gate, or still have Ebb's nomination.
	Steering bool             `json:"steering,omitempty"`
	Minimums []LoweredMinimum `json:"minimums"`
	// Webhook is true while the pod webhook is registered.
	Webhook bool `json:"webhook,omitempty"`
	// LostPools have a lowered minimum on record, and are not among the back end's.
	LostPools []string `json:"lostPools,omitempty"`
	// Warnings say what this Ebb will leave as it is.
	Warnings []string `json:"warnings,omitempty"`
}

// LoweredMinimum is a minimum that is still at Ebb's value.
type LoweredMinimum struct {
	Pool     string `json:"pool"`
	Current  int    `json:"current"`
	Original int    `json:"original"`
	// AtCloud is false when Ebb has lowered only the minSize in its own settings.
	AtCloud bool `json:"atCloud"`
	// Starts is how many machines the original can start.
	Starts int `json:"starts"`
}

// HasMarks reports whether a node or a pod still bears a mark of Ebb's, or its webhook is still registered.
func (f Footprint) HasMarks() bool {
	return len(f.ClaimedNodes)+len(f.MarkedNodes)+len(f.ReleasedPods)+len(f.GatedPods)+len(f.MarkedPods) > 0 || f.Steering || f.Webhook
}

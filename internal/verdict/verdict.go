// Package verdict is the vocabulary in which Ebb says what happens to a node and why.
package verdict

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Verdict is what happens to a node. A node gets the first that applies.
type Verdict string

// The verdicts, in order.
const (
	// Skipped: the node is not Ebb's to touch.
	Skipped Verdict = "skipped"
	// Held: something on the node cannot move safely.
	Held Verdict = "held"
	// Needed: the cluster needs the node.
	Needed Verdict = "needed"
	// Remove: the node can go.
	Remove Verdict = "remove"
)

// Code is a kind of reason. docs/reasons.md gives the cause and the fix of each.
type Code string

// Codes of [Skipped].
const (
	PoolDisabled       Code = "PoolDisabled"
	NotInPool          Code = "NotInPool"
	ManagedByKarpenter Code = "ManagedByKarpenter"
	ControlPlane       Code = "ControlPlane"
	Cordoned           Code = "Cordoned"
	NotReady           Code = "NotReady"
	Deleting           Code = "Deleting"
	Upgrading          Code = "Upgrading"
	TooYoung           Code = "TooYoung"
	BackingOff         Code = "BackingOff"
	Cooldown           Code = "Cooldown"
	Paused             Code = "Paused"
	InProgress         Code = "InProgress"
)

// Codes of [Held].
const (
	DisruptionBudget Code = "DisruptionBudget"
	MultipleBudgets  Code = "MultipleBudgets"
	SystemPod        Code = "SystemPod"
	LocalStorage     Code = "LocalStorage"
	LocalVolume      Code = "LocalVolume"
	NoController     Code = "NoController"
	CustomController Code = "CustomController"
	PodMarker        Code = "PodMarker"
	NodeMarker       Code = "NodeMarker"
	OtherScheduler   Code = "OtherScheduler"
	ToleratesCordon  Code = "ToleratesCordon"
	Rollout          Code = "Rollout"
	RunningJob       Code = "RunningJob"
	Downtime         Code = "Downtime"
	SharedVolume     Code = "SharedVolume"
)

// Codes of [Needed].
const (
	NoRoom             Code = "NoRoom"
	PlacementRule      Code = "PlacementRule"
	Headroom           Code = "Headroom"
	RolloutRoom        Code = "RolloutRoom"
	LastNode           Code = "LastNode"
	PoolMinimum        Code = "PoolMinimum"
	NoDeletePermission Code = "NoDeletePermission"
)

// Reason is one thing that keeps a node.
type Reason struct {
	Code Code `json:"code"`
	// Object is what to look at, such as "Pod default/debug".
	Object string `json:"object"`
	// Workload is the controller behind Object, when that is a pod.
	Workload string `json:"workload,omitempty"`
	Message  string `json:"message"`
	Fix      string `json:"fix"`
	// Until is when the reason ends by itself, if that is known.
	Until time.Time `json:"until,omitzero"`

	// Remedy is set for a hold, and Manifest if an object makes the fix.
	Remedy   *Remedy   `json:"-"`
	Manifest *Manifest `json:"-"`
}

// Has reports whether any of the reasons has the code.
func Has(reasons []Reason, code Code) bool {
	return slices.ContainsFunc(reasons, func(r Reason) bool { return r.Code == code })
}

// Object names an API object for [Reason.Object].
func Object(kind string, object metav1.Object) string {
	if object.GetNamespace() == "" {
		return kind + " " + object.GetName()
	}
	return kind + " " + object.GetNamespace() + "/" + object.GetName()
}

// Time writes a moment for a message.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

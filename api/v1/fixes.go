package v1

import (
	"cmp"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Change lifts one hold.
type Change struct {
	Code Code `json:"code"`
	// Object is the workload, PodDisruptionBudget, volume or node that the hold comes from.
	Object Object `json:"object"`
	// Title names the change, as in "a budget for kube-system/metrics-server".
	Title string `json:"title"`
	Fix   Fix    `json:"fix"`
	Risk  string `json:"risk,omitempty"`
	// Holds counts the nodes that have this hold.
	Holds int `json:"holds"`
}

// SingleFix is what one Change would gain.
type SingleFix struct {
	Change `json:",inline"`

	// Frees counts the further nodes that a plan without the hold removes. Another
	// hold or a lack of room can make that fewer than it holds.
	Frees int `json:"frees"`
}

// FixSet is what several changes would gain together.
type FixSet struct {
	Title   string   `json:"title"`
	Changes []Change `json:"changes"`
	// Holds counts the nodes that have any of their holds.
	Holds int `json:"holds"`
	Frees int `json:"frees"`
}

// Compare puts first the set that frees the most nodes for each of its changes.
func (s FixSet) Compare(other FixSet) int {
	return cmp.Compare(other.Frees*len(s.Changes), s.Frees*len(other.Changes))
}

// Manifest is an object to create, or a merge patch for the one of its name.
type Manifest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec json.RawMessage `json:"spec"`
}

// The annotations on a fix's object. They are outside any pod template, so they restart nothing.
const (
	FreesAnnotation = "ebb.dev/frees"
	RisksAnnotation = "ebb.dev/risks"
)

// ManifestList is the answer of `ebb fixes -o json`.
type ManifestList struct {
	metav1.TypeMeta `json:",inline"`

	Items    []Manifest `json:"items"`
	Warnings []string   `json:"warnings,omitempty"`
}

package verdict

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Remedy is a kind of change that lifts a hold. Holds with the same one have the same cause.
type Remedy struct {
	// Title is followed by a name, as in "a budget for kube-system/metrics-server".
	Title string
	// One and Many give the cause after a count, as in "3 Jobs are running".
	One, Many string
	// Risk is what the change could cost. It is empty for waiting.
	Risk string
	// Loses is true if that is data or service.
	Loses bool
}

// Manifest is an object to create, or a merge patch for the one of its name.
type Manifest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec json.RawMessage `json:"spec"`
}

package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Grant lists the pools that `ebb grant-node-deletion` bears on.
type Grant struct {
	metav1.TypeMeta `json:",inline"`

	Pools []FixedPool `json:"pools"`
}

// FixedPool is what Ebb needs in order to delete a pool's machines itself.
type FixedPool struct {
	Name string `json:"name"`
	// Permissions are as the cloud's policies spell them, where the back end knows that.
	Permissions  []string `json:"permissions"`
	CannotDelete Obstacle `json:"cannotDelete,omitzero"`
}

// Obstacle is why a back end cannot do something, and what would change that.
type Obstacle struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

package planner

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Grant lists the pools that `ebb grant-node-deletion` bears on. Its JSON is a public format.
type Grant struct {
	metav1.TypeMeta `json:",inline"`

	Pools []FixedPool `json:"pools"`
}

// FixedPool is what Ebb needs in order to delete a pool's machines itself.
type FixedPool struct {
	Name string `json:"name"`
	// Permissions are as the cloud's policies spell them, where the back end knows that.
	Permissions  []string       `json:"permissions"`
	CannotDelete state.Obstacle `json:"cannotDelete,omitzero"`
}

// Grant describes the fixed-size pools.
func (v *View) Grant() Grant {
	grant := Grant{TypeMeta: metav1.TypeMeta{APIVersion: settings.APIVersion, Kind: "Grant"}, Pools: []FixedPool{}}
	for _, p := range v.pools {
		if !p.fixed {
			continue
		}
		pool := FixedPool{Name: p.Name, Permissions: []string{}, CannotDelete: p.CannotDelete}
		if p.Advice.DeletePermission != "" {
			pool.Permissions = append(pool.Permissions, p.Advice.DeletePermission)
		}
		// A cloud may hold even a fixed-size pool to a minimum.
		if p.MinSize > 0 && p.Advice.MinimumPermission != "" && p.Advice.MinimumPermission != p.Advice.DeletePermission {
			pool.Permissions = append(pool.Permissions, p.Advice.MinimumPermission)
		}
		grant.Pools = append(grant.Pools, pool)
	}
	return grant
}

package report

import (
	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
)

// Grant describes the fixed-size pools.
func Grant(v *decide.View) ebbv1.Grant {
	grant := ebbv1.Grant{TypeMeta: ebbv1.TypeMeta("Grant"), Pools: []ebbv1.FixedPool{}}
	for _, p := range v.Pools {
		if !p.IsFixed() {
			continue
		}
		pool := ebbv1.FixedPool{Name: p.Name, Permissions: []string{}, CannotDelete: p.CannotDelete}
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

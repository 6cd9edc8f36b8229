package console

import (
	"slices"
	"strconv"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

type poolList struct {
	Rows []poolRow
	Lock string
}

type poolRow struct {
	ebbv1.PoolSummary
	Size   int
	State  string
	Switch control
}

func (v *visit) pools() (poolList, error) {
	if v.controlsErr == nil && !v.controls.Running {
		// With no sidecar to name them, pools come from the nodes.
		if _, err := shown(v, v.plan()); err != nil && len(v.controls.Pools) == 0 {
			return poolList{}, err
		}
		v.controls, v.controlsErr = v.readControls(v.background)
	}
	if v.controlsErr != nil {
		return poolList{}, v.controlsErr
	}
	l := poolList{Lock: v.lockNote()}
	for _, pool := range v.controls.Pools {
		l.Rows = append(l.Rows, poolRow{
			PoolSummary: pool, Size: v.controls.sizeOf(pool), State: capital(render.DescribePool(pool)),
			Switch: control{
				ID: "pool-" + pool.Name, Action: "pool", Key: pool.Name, Label: "Ebb works in pool " + pool.Name,
				Value: strconv.FormatBool(pool.Enabled), IsLocked: v.isDump(), Override: v.controls.override(state.PoolKey(pool.Name)),
			},
		})
	}
	return l, nil
}

// sizeOf prefers a running sidecar's count, which is fresher than the survey and needs no right to list nodes.
func (c *controls) sizeOf(pool ebbv1.PoolSummary) int {
	if c.Running || len(pool.Nodes) == 0 && c.published != nil {
		if i := slices.IndexFunc(c.published.Pools, func(p state.PoolFacts) bool { return p.Name == pool.Name }); i >= 0 {
			return len(c.published.Pools[i].Nodes)
		}
	}
	return len(pool.Nodes)
}

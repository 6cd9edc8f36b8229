package render

import (
	"strings"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

// Grant writes the permissions that Ebb needs for each fixed-size pool.
func (p Printer) Grant(grant ebbv1.Grant) error { return show(p, grant, (*page).grant) }

func (p *page) grant(g ebbv1.Grant) {
	if len(g.Pools) == 0 {
		p.linef("No pool has a fixed size now. Run this again for the cloud's permission once one does.")
		return
	}
	var rows [][]cell
	for _, pool := range g.Pools {
		needs := strings.Join(pool.Permissions, "; ")
		if needs == "" {
			needs = "whatever its provider needs to delete a node"
		}
		rows = append(rows, cells(pool.Name, needs))
	}
	p.table([]string{"POOL", "PERMISSION NEEDED AT THE CLOUD"}, rows)
	for _, pool := range g.Pools {
		if pool.CannotDelete.Cause != "" {
			p.heading("Pool " + pool.Name + " keeps its nodes all the same")
			p.linef("%s %s", pool.CannotDelete.Cause, pool.CannotDelete.Fix)
		}
	}
}

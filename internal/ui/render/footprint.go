package render

import (
	"strconv"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Footprint writes what disconnecting Ebb puts back.
func (p Printer) Footprint(footprint ebbv1.Footprint) error {
	return show(p, footprint, (*page).footprint)
}

func (p *page) footprint(f ebbv1.Footprint) {
	const named = 10
	if len(f.ClaimedNodes) > 0 {
		p.linef("Nodes to put back in service: %s", text.Some(f.ClaimedNodes, named))
	}
	if len(f.MarkedNodes) > 0 {
		p.linef("Nodes to take marks off: %s", text.Some(f.MarkedNodes, named))
	}
	if len(f.ReleasedPods) > 0 {
		p.linef("Pods to give back to their ReplicaSets: %s", text.Some(f.ReleasedPods, named))
	}
	if len(f.MarkedPods) > 0 {
		p.linef("Pods to take the deletion cost off: %s", text.Some(f.MarkedPods, named))
	}
	if len(f.GatedPods) > 0 {
		p.linef("Pods to take the scheduling gate off: %s", text.Some(f.GatedPods, named))
	} else if f.Steering {
		p.linef("The steering of replacements is to be ended.")
	}
	if f.Webhook {
		p.linef("The pod webhook is to be removed. Running pods keep their sizes.")
	}
	if len(f.Minimums) > 0 {
		var rows [][]cell
		for _, minimum := range f.Minimums {
			where := "Ebb's settings"
			if minimum.AtCloud {
				where = "the cloud"
			}
			rows = append(rows, cells(minimum.Pool, strconv.Itoa(minimum.Current), strconv.Itoa(minimum.Original), where, text.Count(minimum.Starts, "machine")))
		}
		p.heading("Minimums to put back")
		p.table([]string{"POOL", "NOW", "ORIGINAL", "KEPT IN", "CAN START"}, rows)
	}
	if p.Len() == 0 {
		p.linef("There is nothing to put back.")
	}
}

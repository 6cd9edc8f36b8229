package constraints

import (
	"fmt"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

func poolFindings(pools []Pool) []ebbv1.Finding {
	var findings []ebbv1.Finding
	for _, pool := range pools {
		size := len(pool.Nodes)
		finding := ebbv1.Finding{Severity: ebbv1.SeverityWarning, Object: ebbv1.PoolObject(pool.Name)}
		switch {
		case size < pool.MinSize:
			finding.Code = ebbv1.PoolBelowMinimum
			finding.Message = fmt.Sprintf("It has %s and a minimum of %d. The autoscaler adds nodes only for pending pods.", text.Count(size, "node"), pool.MinSize)
			finding.Fix = ebbv1.Fix{Advice: fmt.Sprintf("Lower the minimum to %d, or run the autoscaler with --enforce-node-group-min-size.", size)}
		case pool.MaxSize > 0 && size > pool.MaxSize:
			finding.Code = ebbv1.PoolAboveMaximum
			finding.Message = fmt.Sprintf("It has %s and a maximum of %d, so a node that is removed cannot be bought back.", text.Count(size, "node"), pool.MaxSize)
			finding.Fix = ebbv1.Fix{Advice: fmt.Sprintf("Raise the maximum to %d or more, unless the pool is meant to shrink or is being upgraded.", size)}
		default:
			continue
		}
		findings = append(findings, finding)
	}
	return findings
}

func (p Pool) isAtMaximum() bool { return p.MaxSize > 0 && len(p.Nodes) >= p.MaxSize }

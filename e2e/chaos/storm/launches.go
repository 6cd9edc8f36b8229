package storm

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// launchFault befalls the next machine of the cheap pool.
type launchFault struct {
	name   string
	inject func(*rig.Proxy) *rig.Fault
}

var launchFaults = []launchFault{
	{"launches refused", func(p *rig.Proxy) *rig.Fault { return p.Refuse(isCheapLaunch, http.StatusForbidden) }},
	{"launches that hang", func(p *rig.Proxy) *rig.Fault { return p.Hang(isCheapLaunch) }},
	{"machines that are never Ready", func(p *rig.Proxy) *rig.Fault { return p.Annotate(isCheapLaunch, rig.NeverReady, "true") }},
}

func isCheapLaunch(c rig.Call) bool {
	return c.Verb == "create" && c.Resource == "nodes" && strings.HasPrefix(c.Name, cheap.Name)
}

// replacements strands pods on dear nodes, so that Ebb launches cheap ones. The first launch of each wave meets a fault.
func (s *storm) replacements() actor {
	waves := 0
	return func(ctx context.Context, dice *rand.Rand) error {
		nodes, fault := 4+dice.IntN(3), launchFaults[(int(s.Seed%3)+waves)%len(launchFaults)]
		waves++
		if err := s.applyAndAwait(ctx, s.isPlaced(ballast), s.scale(ballast, nodes)); err != nil {
			return err
		}
		if err := s.applyAndAwait(ctx, s.isPlaced(nomad), s.scale(nomad, nodes+2)); err != nil {
			return err
		}
		if err := s.disturbLaunch(ctx, fault); err != nil {
			return err
		}
		return errors.Join(s.applyAndAwait(ctx, s.hasShrunk(dear, 1)), s.applyAndAwait(ctx, s.hasShrunk(cheap, 1), s.scale(nomad, 0)))
	}
}

func (s *storm) disturbLaunch(ctx context.Context, fault launchFault) error {
	first, second := fault.inject(s.survivor.proxy), fault.inject(s.victim.proxy)
	defer first.Lift()
	defer second.Lift()
	err := s.applyAndAwait(ctx, func(context.Context) (bool, error) { return first.Hits()+second.Hits() > 0, nil }, s.scale(ballast, 0))
	if first.Hits()+second.Hits() > 0 {
		s.report.LaunchFaults[fault.name]++
		pause(ctx, workPatience)
	}
	return err
}

package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestAFixNamesTheOverrideThatIsTheCause(t *testing.T) {
	for want, stored := range map[string]state.State{
		"ebb overrides clear nodeOptimization.enabled": {Settings: settings.Overlay{settings.NodeOptimizationEnabled: "false"}},
		"ebb overrides clear evictor.enabled":          {Settings: settings.Overlay{settings.EvictorEnabled: "perhaps", settings.EvictorDryRun: "true"}},
		"ebb overrides clear pools.general.enabled":    {Pools: map[string]state.Pool{"general": {Enabled: new(false)}}},
	} {
		s, n1, _ := spareFixture(t)
		s.state = &stored
		s.settings, _ = stored.InForce(s.settings) // One is invalid on purpose.
		claim(n1, ebbv1.Draining, ct.Now)
		view := s.view()
		assert.Equal(t, want, lifecycle.Obstacles(view, view.Claimed[0])[0].Fix.Command)
	}
}

package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestAFixNamesTheOverrideThatIsTheCause(t *testing.T) {
	for want, stored := range map[string]state.State{
		"ebb overrides clear nodeOptimization.enabled": {Settings: settings.Overlay{settings.NodeOptimizationEnabled: "false"}},
		"ebb overrides clear evictor.enabled":          {Settings: settings.Overlay{settings.EvictorEnabled: "perhaps", settings.EvictorDryRun: "true"}},
		"ebb overrides clear pools.general.enabled":    {Pools: map[string]state.Pool{"general": {Enabled: new(false)}}},
	} {
		s, n1, _ := spareScene(t)
		s.state = &stored
		s.settings, _ = stored.InForce(s.settings) // One is invalid on purpose.
		claim(n1, marks.Draining, ct.Now)
		view := s.view()
		assert.Regexp(t, ": "+want+"$", view.Obstacles(view.Claims()[0])[0].Fix)
	}
}

package drain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

func TestAClaimHoldsThePlannedNodesOnlyOfSteeredPods(t *testing.T) {
	for steered, want := range map[bool]map[string]string{true: {"default/web-0": "n1"}, false: nil} {
		s := newScene(t)
		s.claim()
		view := s.view()
		view.Steered = steered

		require.NoError(t, s.drainer.Start(t.Context(), view, planner.Step{Node: "n2", Moves: []planner.Move{{Pod: "default/web-0", To: "n1"}}}))

		claim, err := marks.ClaimOf(s.node("n2"))
		require.NoError(t, err)
		assert.Equal(t, want, claim.Planned)
	}
}

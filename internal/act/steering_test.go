package act_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

func TestAClaimHoldsThePlannedNodesOnlyOfSteeredPods(t *testing.T) {
	for steered, want := range map[bool]map[string]string{true: {"default/web-0": "n1"}, false: nil} {
		s := newFixture(t)
		s.claim()
		view := s.view()
		view.Steered = steered

		require.NoError(t, s.executor.Start(t.Context(), view, decide.Action{Remove: []string{"n2"}, Moves: []decide.Move{{Pod: s.App("web", "1", "n2").Pods[0], From: "n2", To: "n1"}}}))

		claim, err := marks.ClaimOf(s.node("n2"))
		require.NoError(t, err)
		assert.Equal(t, want, claim.Planned)
	}
}

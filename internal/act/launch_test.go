package act_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/pools"
)

// launch has Ebb ask for a machine in place of n1, from a cloud that has no capacity.
func (s *fixture) launch() decide.Machine {
	s.t.Helper()
	s.settings.Replacement.Enabled, s.pool.Instances = true, make([]pools.Instance, len(s.members))
	s.connect()
	v := s.view()
	machine := decide.Machine{Name: "new:1", Offer: &decide.Offer{Pool: v.Pool("general"), Template: s.Nodes[0]}}
	require.NoError(s.t, s.executor.Start(s.t.Context(), v, decide.Action{By: ebbv1.Replacement, Launch: []decide.Machine{machine}, Remove: []string{"n1"}}))
	s.after(0)
	require.Equal(s.t, 1, s.awaited)
	return machine
}

func TestARequestThatIsNeverMetIsWithdrawn(t *testing.T) {
	s := newFixture(t)
	machine := s.launch()

	assert.Empty(t, s.after(14*time.Minute), "no drain starts")
	assert.Equal(t, 1, s.awaited)
	s.after(2 * time.Minute)

	assert.Zero(t, s.awaited)
	assert.Nil(t, s.view().State.Replacement)
	assert.False(t, s.view().State.MayLaunch(machine.Public(), s.now))
	assert.True(t, s.view().State.MayLaunch(machine.Public(), s.now.Add(2*time.Hour)))
}

func TestAWithdrawalTakesNothingThatTheAutoscalerMayHaveAskedFor(t *testing.T) {
	s := newFixture(t)
	s.launch()
	require.NoError(t, s.IncreaseSize(t.Context(), "general", 2))
	require.NoError(t, s.guarded.UpdateState(t.Context(), func(stored *state.State) { stored.LastScaleUp = s.now.Add(time.Minute) }))

	s.after(16 * time.Minute)
	s.after(16 * time.Minute)

	assert.Equal(t, 3, s.awaited)
	assert.Nil(t, s.view().State.Replacement)
}

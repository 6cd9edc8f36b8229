package act_test

import (
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/pools"
)

var (
	errForbidden = fmt.Errorf("%w: 403", pools.ErrDenied)
	advice       = pools.Advice{DeletePermission: "machines:Delete", MinimumPermission: "groups:Update", KeepMinimum: "Ignore min_size."}
)

func (s *fixture) reasonToStay() ebbv1.Reason {
	s.t.Helper()
	why, err := explain.Why(s.view(), "n1")
	require.NoError(s.t, err)
	require.Len(s.t, why.Reasons, 1)
	return why.Reasons[0]
}

func TestADeniedMinimumGivesTheNodeBackAtOnceAndNamesThePermission(t *testing.T) {
	s := atMinimum(t)
	s.pool.Advice = advice
	s.setMinimum = func(int) error { return errForbidden }

	s.after(time.Second)
	require.Equal(t, inService, s.after(time.Second))

	assert.Nil(t, s.view().State.Pools["general"].Lowering)
	assert.Equal(t, ebbv1.PoolMinimum, s.reasonToStay().Code)
	assert.Contains(t, s.reasonToStay().Message, "which needs groups:Update")
}

func TestADeniedDeletionGivesTheNodeBackUntilTheNextGrant(t *testing.T) {
	s := atMinimum(t)
	s.pool.Advice, s.pool.Scaling, s.settings.DeleteFixedPoolNodes = advice, pools.Fixed, true
	s.deleteNodes = func() error { return errForbidden }

	s.after(time.Second)
	require.Equal(t, inService, s.after(time.Second))

	assert.Equal(t, 2, s.pool.MinSize)
	assert.Equal(t, ebbv1.NoDeletePermission, s.reasonToStay().Code)
	assert.Contains(t, s.reasonToStay().Message, "which needs machines:Delete")

	require.NoError(t, s.guarded.UpdateState(t.Context(), func(stored *state.State) { stored.GrantNodeDeletion(true) }))
	assert.Equal(t, ebbv1.BackingOff, s.reasonToStay().Code)
}

func TestAMinimumThatIsPutBackGetsItsCloudsAdvice(t *testing.T) {
	s := atMinimum(t)
	s.pool.Advice = advice
	require.Equal(t, ebbv1.HandedOver, s.after(time.Second))

	s.pool.MinSize = 2
	require.Equal(t, inService, s.after(time.Second))

	assert.Equal(t, []string{"Someone changed the minimum from Ebb's 1 to 2. Ignore min_size."}, s.messages(ebbv1.EventMinimumRestored))
}

func TestAGroupsMinimumIsDownOnlyWhileTheOtherNodesAreShielded(t *testing.T) {
	s := atMinimum(t)
	s.pool.Scaling = pools.CloudAutoscaled
	before := s.node("n2")

	s.nodePatchErr = errors.New("the API server is away")
	require.Equal(t, ebbv1.HandingOver, s.after(time.Second))
	require.Equal(t, 2, s.pool.MinSize)

	s.nodePatchErr = nil
	require.Equal(t, ebbv1.HandedOver, s.after(time.Second))
	require.Equal(t, 1, s.pool.MinSize)
	assert.True(t, marks.IsScaleDownDisabled(s.node("n2")))
	assert.False(t, marks.IsScaleDownDisabled(s.node("n1")))

	// The cloud takes its time to raise the minimum again, and both nodes stay closed until it has.
	s.setMinimum = func(int) error { return nil }
	s.settings.DryRun = true
	require.Equal(t, inService, s.after(time.Second))
	assert.True(t, marks.IsScaleDownDisabled(s.node("n1")))
	assert.True(t, marks.IsScaleDownDisabled(s.node("n2")))

	s.pool.MinSize = 2
	s.after(time.Second)
	assert.Empty(t, s.node("n1").Annotations)
	assert.True(t, maps.Equal(before.Annotations, s.node("n2").Annotations), s.node("n2").Annotations)
}

func TestDisconnectingWaitsForAMachineThatMayBeDying(t *testing.T) {
	s := atMinimum(t)
	s.pool.Scaling, s.settings.DeleteFixedPoolNodes = pools.Fixed, true
	s.deleteNodes = func() error { return nil }
	require.Equal(t, ebbv1.HandedOver, s.after(time.Second))
	require.NoError(t, s.guarded.UpdateState(t.Context(), func(stored *state.State) {
		stored.Disconnected = &ebbv1.Disconnection{RestoreMinimums: []string{"general"}}
	}))

	// Long after the request, a command with no back end still cannot tell what came of it.
	s.now, s.executor = s.now.Add(time.Hour), act.New(act.Config{Client: s.guarded})
	withdrawn, err := s.executor.Disconnect(t.Context(), s.view())
	require.NoError(t, err)
	restored, err := s.executor.RestoreMinimums(t.Context(), s.view())
	require.NoError(t, err)

	assert.False(t, withdrawn)
	assert.False(t, restored)
	assert.Equal(t, []string{"n1"}, report.Footprint(s.view()).ClaimedNodes)
}

func (s *fixture) lowering() *state.Lowering { return s.view().State.Pools["general"].Lowering }

func TestTheOriginalMinimumOutlastsDoubt(t *testing.T) {
	for name, doubt := range map[string]func(*fixture){
		"limits that cannot be read": func(s *fixture) {
			s.after(time.Second)
			s.pool.MinSize, s.pool.MinimumLowerable = 0, false
		},
		"a refusal after an accepted request": func(s *fixture) {
			s.setMinimum = func(int) error { return nil }
			s.after(time.Second)
			s.setMinimum = func(int) error { return errForbidden }
			s.after(time.Minute)
		},
		"a stale read that shows the original": func(s *fixture) {
			s.after(time.Second)
			s.settings.DryRun, s.setMinimum = true, func(int) error { return nil }
			s.after(time.Second)
			s.pool.MinSize = 2
			s.refresh = func() error {
				s.pool.MinSize = 1
				return nil
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := atMinimum(t)
			doubt(s)
			s.after(2 * time.Second)
			s.after(2 * time.Second)

			require.NotNil(t, s.lowering())
			assert.Equal(t, 2, s.lowering().BackendOriginal)
		})
	}
}

func TestAnotherPoolsFailureHoldsNoMinimumUp(t *testing.T) {
	s := atMinimum(t)
	s.refresh = func() error { return &pools.PartialError{Failed: map[pools.ID]error{"other": errForbidden}} }
	require.Equal(t, ebbv1.HandedOver, s.after(time.Second))

	s.pool.MinSize = 2

	assert.Equal(t, inService, s.after(time.Second))
	assert.Nil(t, s.lowering())
}

func TestShieldsStayUpWhereTheAutoscalerStillActs(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"the settings call the pool fixed": func(s *fixture) {
			s.settings.Pools = []settings.Pool{{Name: "general", Fixed: true}}
			s.setMinimum = func(int) error { return nil }
		},
		"the pool cannot be read": func(s *fixture) { s.backendDown = true },
	} {
		t.Run(name, func(t *testing.T) {
			s := atMinimum(t)
			s.pool.Scaling = pools.CloudAutoscaled
			require.Equal(t, ebbv1.HandedOver, s.after(time.Second))

			change(s)
			s.after(time.Second)

			require.Equal(t, 1, s.pool.MinSize)
			assert.True(t, marks.IsScaleDownDisabled(s.node("n2")))
		})
	}
}

func TestOnlyAnAgreedMinimumIsRestoredAndNeverPastTheMaximum(t *testing.T) {
	s := newFixture(t)
	s.claim()
	s.pool.MinSize, s.pool.MaxSize = 2, 4
	store := func(agreed ...string) {
		require.NoError(t, s.guarded.UpdateState(t.Context(), func(stored *state.State) {
			stored.Disconnected = &ebbv1.Disconnection{RestoreMinimums: agreed}
			stored.EditPool("general", func(p *state.Pool) {
				p.Lowering = &state.Lowering{BackendOriginal: 5, Reported: 2, Floor: 2, Requested: 2, Applied: 2, Lowest: 2, Highest: 2}
			})
		}))
		s.after(time.Second)
	}

	store("other")
	require.Equal(t, 2, s.pool.MinSize)

	store("general")
	assert.Equal(t, 4, s.pool.MinSize)
	assert.Nil(t, s.lowering())
}

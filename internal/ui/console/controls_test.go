package console

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

func TestTheModeAndTheSwitchesAreTheSidecars(t *testing.T) {
	s, stored := serveLive(t, parse(t, "{dryRun: true, pools: [{name: general, enabled: false}]}"))
	off := s.post("pools", url.Values{"action": {"pool"}, "key": {"general"}, "value": {"false"}}).text()
	assert.Contains(t, off, "test Active")
	assert.Contains(t, off, "Overrides the file, which says on")

	require.NoError(t, stored.Publish(t.Context(), state.Status{Leader: "ebb-0", Updated: time.Now(), DryRun: true}))
	assert.Contains(t, s.get("settings").text(), "Dry run. Ebb only logs what it would do while the sidecar has not loaded settings")

	_, err := stored.Update(t.Context(), func(s *state.State) {
		s.Settings = settings.Overlay{settings.EvictorEnabled: "perhaps", settings.EvictorDryRun: "true"}
	})
	require.NoError(t, err)
	invalid := s.get("settings").text()
	assert.Contains(t, invalid, "while an override is invalid. ebb overrides clear evictor.enabled ")
	assert.NotContains(t, invalid, "dryRun: true")
}

func TestLiftingAPauseLeavesThePoolsSwitchAlone(t *testing.T) {
	s, stored := serveLive(t, nil)
	for _, enabled := range []*bool{nil, new(false)} {
		_, err := stored.Update(t.Context(), func(s *state.State) {
			s.Pools = map[string]state.Pool{"general": {Enabled: enabled, Paused: &ebbv1.Pause{Cause: "buy-backs"}}}
		})
		require.NoError(t, err)
		if enabled == nil {
			assert.Contains(t, s.get("pools").body, `name="action" value="resume-pool">Lift the pause`)
		}

		s.post("pools", url.Values{"action": {"resume-pool"}, "key": {"general"}})

		_, err = stored.Update(t.Context(), func(s *state.State) { assert.Equal(t, state.Pool{Enabled: enabled}, s.Pools["general"]) })
		require.NoError(t, err)
	}
}

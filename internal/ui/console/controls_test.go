package console

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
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

func TestEveryPageTellsOfALostStateOnce(t *testing.T) {
	damaged, deleted := smallCluster(), smallCluster()
	damaged.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: ct.Meta("ebb", cluster.StateConfigMap), Data: map[string]string{"state.json": "{,"}}}
	store(t, deleted, cluster.StatusConfigMap, "status.json", state.Status{Leader: "ebb-0", Updated: time.Now(), State: &state.State{Version: 1}})

	for fate, b := range map[string]*ct.Builder{"damaged": damaged, "deleted": deleted} {
		s := serve(t, Config{Dump: b.Cluster()})
		for _, page := range navigation {
			shown := s.get(strings.TrimPrefix(page.Path, "./")).text()
			assert.Contains(t, shown, "Ebb has lost its stored state. The state in ConfigMap ebb-state was "+fate, page.Title)
			assert.Equal(t, 1, strings.Count(shown, "Nothing is drained until"), page.Title)
		}
	}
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

package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

func TestTheStoredOverlayWinsOverEveryEditOfTheFile(t *testing.T) {
	s := &standIn{}
	path, rewrite := settingsFile(t, "sizing: {automaticallyOptimize: true}")
	source := s.settings(path)
	webhook := &admitter{cluster: s, settings: source}
	require.True(t, webhook.uses().sizing)

	s.store(cluster.StateConfigMap, "state.json", `{"version": 1, "settings": {"sizing.automaticallyOptimize": "false"}}`)
	assert.False(t, webhook.uses().sizing, "it should not wait for a poll")

	rewrite("sizing: {automaticallyOptimize: true}\nlowerMinimums: false")
	source.poll()
	source.poll()
	assert.False(t, source.get().LowerMinimums)
	assert.False(t, source.get().Sizing.AutomaticallyOptimize)
	assert.True(t, source.get().lastGood.Sizing.AutomaticallyOptimize, "what is published is the file's, or a cleared override would live on")

	s.ConfigMaps = nil
	assert.True(t, webhook.uses().sizing)
}

func TestAnInvalidOverlayMakesADryRun(t *testing.T) {
	s := &standIn{}
	path, _ := settingsFile(t, "pools: [{name: general, minSize: 4}]")
	source := s.settings(path)

	s.store(cluster.StateConfigMap, "state.json", `{"version": 1, "settings": {"nodeOptimization.enabled": "nope"}}`)

	assert.True(t, source.get().DryRun)
	assert.Equal(t, 4, source.get().Pool("general").MinSize)
	require.ErrorContains(t, source.get().problem, `nodeOptimization.enabled: want true or false, not "nope"`)
}

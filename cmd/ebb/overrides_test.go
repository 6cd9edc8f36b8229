package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// dumpWithOverlay has one node to spare, and an Ebb whose state holds the overlay.
func dumpWithOverlay(t *testing.T, overlay string) string {
	t.Helper()
	b := &ct.Builder{}
	b.App("web", "100m", b.Node("n1").Name, b.Node("n2").Name)
	b.ConfigMaps = []*corev1.ConfigMap{{
		ObjectMeta: ct.Meta(cluster.DefaultNamespace, cluster.StateConfigMap),
		Data:       map[string]string{"state.json": `{"version": 1, "settings": ` + overlay + `}`},
	}}
	return asDump(t, b.Objects, dump.JSON)
}

func TestCommandsAndSnapshotsFollowTheOverlay(t *testing.T) {
	plan := func(input string, flags ...string) ebbv1.Plan {
		return decode[ebbv1.Plan](t, output(t, input, append([]string{"plan", "-f", "-", "-o", "json"}, flags...)...))
	}
	require.Equal(t, 1, plan(dumpWithOverlay(t, `{}`)).Summary.Remove)
	off := output(t, dumpWithOverlay(t, `{"nodeOptimization.enabled": "false", "evictor.enabled": "false"}`), "snapshot", "-f", "-")

	got := plan(off, "--config", write(t, "settings.yaml", "nodeOptimization: {enabled: true}"))

	assert.Zero(t, got.Summary.Remove)
	assert.Contains(t, got.Warnings, "nodeOptimization.enabled is false, and not the file's true, until: ebb overrides clear nodeOptimization.enabled")
	assert.Regexp(t, `THE FILE SAYS\nevictor.enabled +false +true\n`, output(t, off, "status", "-f", "-"))

	list, out := newOverridesCommand(&clusterAccess{namespace: cluster.DefaultNamespace}), &strings.Builder{}
	list.SetArgs([]string{"-f", "-"})
	list.SetIn(strings.NewReader(off))
	list.SetOut(out)
	list.SetErr(&strings.Builder{})
	require.NoError(t, list.ExecuteContext(t.Context()))
	assert.Regexp(t, `\nnodeOptimization.enabled +false +true\n$`, out.String())
}

func TestAnInvalidOverlayIsReported(t *testing.T) {
	r := ebb(t, dumpWithOverlay(t, `{"evictor.enabled": "perhaps"}`), "status", "-f", "-")

	assert.Contains(t, r.stdout, "Mode:     dry run")
	assert.Contains(t, r.stderr, `evictor.enabled: want true or false, not "perhaps"`)
}

func TestADamagedStateIsShownWithItsCauseAndTheWayOut(t *testing.T) {
	r := ebb(t, dumpWithOverlay(t, `{},`), "status", "-f", "-")

	assert.Zero(t, r.exitCode)
	assert.Regexp(t, `paused since \S+: the state in ConfigMap ebb-state was damaged`, r.stdout)
	assert.Regexp(t, "invalid character '}'.*run `ebb resume`", r.stderr)
}

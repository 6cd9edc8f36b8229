package dump

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// configMapYAML also has a key that Ebb does not read.
func configMapYAML(namespace, name, key, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: %s, name: %s}\ndata: {%s: %q, password: PRIVATE}\n", namespace, name, key, value)
}

// snapshotOf has Ebb in the namespace "ebb".
func snapshotOf(t *testing.T, configMaps string) *cluster.Cluster {
	t.Helper()
	snapshot := written(t, Redact(mustRead(t, nodeYAML+configMaps), "ebb"), YAML)
	assert.NotContains(t, snapshot, "PRIVATE")
	return cluster.New(mustRead(t, snapshot))
}

func TestASnapshotLeavesOutATenantsConfigMaps(t *testing.T) {
	var configMaps string
	for name, key := range map[string]string{
		"ebb-settings": "settings.yaml", "ebb-state": "state.json", "ebb-status": "status.json", "cluster-autoscaler-status": "status",
		"dns-autoscaler": "linear", "kube-dns-autoscaler": "linear", "coredns-autoscaler": "linear",
	} {
		configMaps += configMapYAML("shop", name, key, `{"token": "PRIVATE"}`)
	}
	assert.Empty(t, snapshotOf(t, configMaps).ConfigMaps)
}

func TestASnapshotKeepsWhatIsReadOfAConfigMap(t *testing.T) {
	c := snapshotOf(t, configMapYAML("ebb", "ebb-settings", "settings.yaml", "dryRun: true # PRIVATE")+
		configMapYAML("ebb", "ebb-state", "demand.json", "{}")+
		configMapYAML("ebb", "ebb-status", "status.json", "{}")+
		configMapYAML("kube-system", "dns-autoscaler", "linear", `{"preventSinglePointFailure": true, "note": "PRIVATE"}`)+
		configMapYAML("scaling", "cluster-autoscaler-status", "status", "clusterWide: {health: {status: Unhealthy}, scaleUp: {errorMessage: PRIVATE}}"))

	kept, err := settings.Parse("kept", []byte(c.ConfigMap("ebb", "ebb-settings").Data["settings.yaml"]))
	require.NoError(t, err)
	assert.True(t, kept.DryRun)
	assert.Equal(t, map[string]string{"demand.json": "{}"}, c.ConfigMap("ebb", "ebb-state").Data)
	assert.Equal(t, map[string]string{"status.json": "{}"}, c.ConfigMap("ebb", "ebb-status").Data)
	assert.JSONEq(t, `{"preventSinglePointFailure": true}`, c.ConfigMap("kube-system", "dns-autoscaler").Data["linear"])
	assert.True(t, c.AutoscalerStatus().ClusterWide.IsUnhealthy())
}

func TestWhatCouldNotBeReadStaysSoInASnapshot(t *testing.T) {
	c := snapshotOf(t, configMapYAML("ebb", "ebb-settings", "settings.yaml", "sizing: {prometheus: {url: 'https://me:PRIVATE@prometheus'}}")+
		configMapYAML("kube-system", "cluster-autoscaler-status", "status", "PRIVATE"))

	_, err := settings.Parse("kept", []byte(c.ConfigMap("ebb", "ebb-settings").Data["settings.yaml"]))
	require.ErrorContains(t, err, "invalid settings, which the snapshot left out")
	assert.Nil(t, c.AutoscalerStatus())
}

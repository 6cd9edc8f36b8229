package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestSizesWithNoUsageAnswerOnlyAnOOMKill(t *testing.T) {
	var b ct.Builder
	b.App("api\x1b[2J", "1", "n1")
	web := b.App("web", "1", "n1").With(ct.Sized("1/800Mi", "/800Mi"))
	ct.OOMKilled(web.Pods[0], time.Now().Add(-time.Hour), time.Now())
	objects := asDump(t, b.Objects, dump.JSON)

	table := ebb(t, objects, "sizes", "-f", "-")

	require.Zero(t, table.exitCode, table.stderr)
	assert.Regexp(t, `deployment/web +main +1 +1 +- +800Mi -> 1000Mi +- +NoHistory,OOMKilled`, table.stdout)
	assert.Contains(t, table.stdout, `deployment/api\x1b[2J`)
	assert.Contains(t, table.stderr, "pass --prometheus")
	assert.Contains(t, table.stderr, "the dump lacks LimitRanges, HorizontalPodAutoscalers and VerticalPodAutoscalers")
	assert.NotContains(t, table.stderr, "PodDisruptionBudget")
	report := decode[sizing.Report](t, output(t, objects, "sizes", "-f", "-", "-o", "json"))
	assert.Equal(t, report.Workloads[0].Containers[0].Current, report.Workloads[0].Containers[0].Recommended)
	assert.Len(t, report.Warnings, 2)
}

func TestSizesAskOnlyThePrometheusThatTheUserNames(t *testing.T) {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Store(true)
		_, _ = w.Write([]byte(`{"status": "success", "data": {"resultType": "matrix", "result": []}}`))
	}))
	defer server.Close()
	file := "sizing: {prometheus: {url: '" + server.URL + "'}}"
	var b ct.Builder
	b.App("web", "1", "n1")
	b.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: ct.Meta(cluster.DefaultNamespace, cluster.SettingsConfigMap), Data: map[string]string{settings.ConfigMapKey: file}}}
	objects := asDump(t, b.Objects, dump.JSON)

	output(t, objects, "sizes", "-f", "-")
	assert.False(t, asked.Load())

	empty := ebb(t, objects, "sizes", "-f", "-", "--config", write(t, "settings.yaml", file))
	assert.True(t, asked.Load())
	assert.Contains(t, empty.stderr, "Prometheus has no cAdvisor series")
	assert.NotContains(t, empty.stdout, "->")

	assert.Contains(t, ebb(t, objects, "sizes", "-f", "-", "--prometheus", "prometheus:9090").stderr, "want a URL such as")
	assert.Contains(t, ebb(t, objects, "sizes", "-f", "-", "--prometheus-ca-file", "ca.pem").stderr, "no use without --prometheus")
}

func TestSizesTakeTheTenantAndTheClusterFromFlagsBeforeTheSettings(t *testing.T) {
	var asked atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.Header.Get("AccountID") + " " + r.Header.Get("X-Key") + " " + r.FormValue("query"))
		_, _ = w.Write([]byte(`{"status": "success", "data": {"resultType": "matrix", "result": []}}`))
	}))
	defer server.Close()
	config := write(t, "settings.yaml", "sizing: {prometheus: {url: '"+server.URL+"', tenant: '1', tenantHeader: AccountID, clusterLabels: cluster=a, headersFile: '"+
		write(t, "headers", "X-Key: first")+"'}}")
	var b ct.Builder
	b.App("web", "1", "n1")
	objects := asDump(t, b.Objects, dump.JSON)

	ebb(t, objects, "sizes", "-f", "-", "--config", config)
	assert.Regexp(t, `^1 first .*cluster="a"`, asked.Load())

	ebb(t, objects, "sizes", "-f", "-", "--config", config,
		"--prometheus-tenant=2", "--prometheus-cluster-labels=cluster=b", "--prometheus-headers-file", write(t, "more", "X-Key: second"))
	assert.Regexp(t, `^2 second .*cluster="b"`, asked.Load())
}

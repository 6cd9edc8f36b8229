package settings

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheNarrowerOverrideWinsKeyByKey(t *testing.T) {
	s := mustParse(t, `
sizing:
  policy: savings
  overrides:
  - {container: proxy, enabled: false}
  - {namespace: shop, kind: Deployment, name: web, enabled: true, max: {cpu: 2}}
  - {namespace: shop, enabled: false, policy: balanced, min: {memory: 1Gi}, max: {cpu: 500m, memory: 2G}}
  - {namespace: shop, policy: stability}`)
	shop := Rule{Policy: Stability, Min: Amounts{Memory: 1 << 30}, Max: Amounts{CPU: 500, Memory: 2e9}}
	web := shop
	web.Enabled, web.Max.CPU = true, 2000

	assert.Equal(t, Rule{Enabled: true, Policy: Savings}, s.Sizing.RuleFor("other", "Deployment", "web", "main"))
	assert.Equal(t, shop, s.Sizing.RuleFor("shop", "StatefulSet", "web", "main"))
	assert.Equal(t, web, s.Sizing.RuleFor("shop", "Deployment", "web", "main"))
	assert.False(t, s.Sizing.RuleFor("shop", "Deployment", "web", "proxy").Enabled)

	published, err := json.Marshal(s)
	require.NoError(t, err)
	assert.Equal(t, s, mustParse(t, string(published)))
}

func TestBadSizing(t *testing.T) {
	for input, want := range map[string]string{
		"policy: cheap":                               "sizing.policy: want balanced, stability or savings",
		"floor: {memory: 512m}":                       "sizing.floor.memory: want an amount of memory",
		"floor: {cpu: -1}":                            "sizing.floor.cpu: want an amount of CPU",
		"floor: {cpu: 1e999999999}":                   "sizing.floor.cpu: want an amount of CPU",
		"floor: {cpu: 1e-999999999}":                  "sizing.floor.cpu: want an amount of CPU",
		"maxOOMGrowth: 0.5":                           "sizing.maxOOMGrowth: want 1 to 100",
		"sampleInterval: 0s":                          "sizing.sampleInterval: want 1s to 10m",
		"prometheus: {url: 'prometheus:9090'}":        "sizing.prometheus.url: want a URL such as",
		"prometheus: {caFile: ca.pem}":                "sizing.prometheus.url: want a URL such as",
		"prometheus: {url: 'http://me:PRIVATE@host'}": "sizing.prometheus.url: want a URL with no password",
		`prometheus: {url: 'http://a', clusterLabels: 'cluster="prod"'}`: "sizing.prometheus.clusterLabels: want labels such as",
		"prometheus: {url: 'http://a', clusterLabels: 'cluster=~p.*'}":   "sizing.prometheus.clusterLabels: want labels such as",
		"prometheus: {url: 'http://a', clusterLabels: 'a} or b{c=d'}":    "sizing.prometheus.clusterLabels: want labels such as",
		"prometheus: {url: 'http://a', clusterLabels: 'a=b,a=c'}":        "sizing.prometheus.clusterLabels: want each label once",
		`prometheus: {url: 'http://a', tenant: "a\nb: c"}`:               "sizing.prometheus.tenant: want a tenant with no control",
		"prometheus: {url: 'http://a', tenantHeader: AccountID}":         "sizing.prometheus.tenantHeader: want a tenant to send",
		"prometheus: {url: 'http://a', tenantHeader: authorization}":     "sizing.prometheus.tenantHeader: want a header that is no secret",
		"overrides: [{name: 'web-*'}]":                                   "sizing.overrides[0].name: want a workload's name",
		"overrides: [{container: main, allowSensitive: true}]":           "sizing.overrides[0].allowSensitive: want an entry with no container",
		"overrides: [{kind: deployment}]":                                "sizing.overrides[0].kind: want a kind",
		"overrides: [{min: {cpu: 2}, max: {cpu: 1500m}}]":                "sizing.overrides[0].min.cpu: want no more than max.cpu",
	} {
		_, err := Parse("s.yaml", []byte("sizing: {"+input+"}"))
		require.ErrorContains(t, err, want, input)
		assert.NotContains(t, err.Error(), "PRIVATE")
	}
}

package helm

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/testing/helmtest"
	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
)

// settingsOf reads the rendered ConfigMap as Ebb would.
func settingsOf(t *testing.T, rendered manifest.Manifest) *settings.Settings {
	t.Helper()
	file := manifest.Find[*corev1.ConfigMap](rendered, cluster.SettingsConfigMap).Data[settings.ConfigMapKey]
	parsed, err := settings.Parse("the chart's settings", []byte(file))
	require.NoError(t, err)
	return parsed
}

func TestTheAutoscalersFlagsAreThoseOfTheProfile(t *testing.T) {
	t.Parallel()
	const changed = `{
  balance-similar-node-groups: true, daemonset-eviction-for-empty-nodes: "true", daemonsetEvictionForOccupiedNodes: false,
  expander: "priority,least-waste", ignoreDaemonsetsUtilization: "true", max-empty-bulk-delete: 1000000, maxGracefulTerminationSec: "90",
  max-node-provision-time: 90m, max-total-unready-percentage: 33.3, new-pod-scale-up-delay: 1.5s, ok-total-unready-count: 0,
  scale-down-delay-after-add: "0", scaleDownDelayAfterDelete: 500ms, scale-down-delay-after-failure: 1h, scale-down-unneeded-time: 1h30m,
  scale-down-unready-time: 61s, scaleDownUtilizationThreshold: "0.650", scan-interval: 1m, skip-nodes-with-local-storage: "false",
  skip-nodes-with-system-pods: false}`
	helm, releases := helmtest.New(t), 0
	for minor := 25; minor < 50; minor++ {
		version := fmt.Sprint("1.", minor)
		flags := []string{withKwok, "--set-string=autoscaler.version=" + version, "--kube-version=1.50.0"}
		if _, err := settings.Default().AutoscalerProfile.Flags(version); err != nil {
			continue
		}
		releases++
		for _, profile := range []string{"{scanInterval: null, expander: null}", changed} {
			rendered := helm.Render("settings: {autoscalerProfile: "+profile+"}", flags...)
			want, err := settingsOf(t, rendered).AutoscalerProfile.Flags(version)
			require.NoError(t, err)
			autoscaler := podOf(t, rendered).Spec.Containers[0]
			args := slices.DeleteFunc(autoscaler.Args, func(arg string) bool { return strings.HasPrefix(arg, "--balancing-ignore-label=") })
			assert.Equal(t, want, args[len(args)-len(want):], version)
			assert.Regexp(t, ":v"+version+`\.\d+$`, autoscaler.Image)
		}
	}
	assert.GreaterOrEqual(t, releases, 7)
}

func TestTheAutoscalerIsTheClustersOwnReleaseOrTheNearest(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--kube-version=v1.34.2-eks-1234567": ":v1.34.5",
		"--kube-version=1.45.0":              ":v1.36.1",
		"--set=autoscaler.version=v1.33.2":   ":v1.33.2",
	} {
		assert.Contains(t, podOf(t, helmtest.New(t).Render("", withKwok, flag)).Spec.Containers[0].Image, want)
	}
}

type schema struct {
	Ref         string             `json:"$ref"`
	Properties  map[string]*schema `json:"properties"`
	Items       *schema            `json:"items"`
	Definitions map[string]*schema `json:"definitions"`
}

// paths lists the keys under s that hold a single value.
func (s *schema) paths(root *schema, at string) (paths []string) {
	switch {
	case s.Ref != "":
		return root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")].paths(root, at)
	case s.Items != nil:
		return s.Items.paths(root, at+"[]")
	case s.Properties == nil:
		return []string{at}
	}
	for name, property := range s.Properties {
		paths = append(paths, property.paths(root, at+"."+name)...)
	}
	return paths
}

func pathsOf(t *testing.T, section reflect.Type, at string) (paths []string) {
	switch {
	case section == reflect.TypeFor[settings.AutoscalerProfile]():
		for _, key := range profileKeys(t) {
			paths = append(paths, at+"."+key)
		}
		return paths
	case section.Kind() == reflect.Slice:
		return pathsOf(t, section.Elem(), at+"[]")
	case section.Kind() != reflect.Struct, section == reflect.TypeFor[metav1.Duration](), section.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{at}
	}
	for field := range section.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		paths = append(paths, pathsOf(t, field.Type, strings.TrimSuffix(at+"."+name, "."))...)
	}
	return paths
}

// profileKeys returns both spellings of each.
func profileKeys(t *testing.T) []string {
	var values map[string]string
	text, err := json.Marshal(settings.Default().AutoscalerProfile)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &values))
	for _, key := range slices.Collect(maps.Keys(values)) {
		words := strings.Split(key, "-")
		for i := 1; i < len(words); i++ {
			words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
		}
		values[strings.Join(words, "")] = ""
	}
	return slices.Collect(maps.Keys(values))
}

func TestTheSchemaHasEverySettingAndNoOther(t *testing.T) {
	text, err := os.ReadFile(helmtest.Chart("values.schema.json"))
	require.NoError(t, err)
	var root schema
	require.NoError(t, json.Unmarshal(text, &root))
	assert.ElementsMatch(t, pathsOf(t, reflect.TypeFor[settings.Settings](), ""), root.Properties["settings"].paths(&root, ""))
}

func TestSettingsReachEbbAsWritten(t *testing.T) {
	t.Parallel()
	defaults, err := json.Marshal(settings.Default())
	require.NoError(t, err)
	for _, file := range []string{"{}", string(defaults), `{
  nodeOptimization: {allowDuring: [{days: [Mon, sunday], start: "22:00", end: "24:00", timeZone: Europe/Berlin}]},
  sizing: {prometheus: {url: "http://prometheus:9090/a", clusterLabels: "cluster=prod,region=", tenant: "007", tenantHeader: AccountID, headersFile: /a},
    overrides: [{container: "no", min: {cpu: 0.5, memory: 1G}, max: {cpu: 2}}]},
  expendablePriorityCutoff: -2000000000, safeOwnerKinds: [Rollout.argoproj.io],
  pools: [{name: "a: {{ .b }} #c", enabled: false, minSize: 1000000, hourlyPrice: 0.0000052}, {name: "007"}]}`} {
		want, err := settings.Parse("the test's settings", []byte(file))
		require.NoError(t, err)
		assert.Equal(t, want, settingsOf(t, helmtest.New(t).Render("settings: "+file, withKwok)))
	}
}

func TestTheSchemaRefusesWhatEbbWould(t *testing.T) {
	t.Parallel()
	for key, file := range map[string]string{
		"minNodeAge":         "{nodeOptimization: {minNodeAge: 10}}",
		"drainTimeout":       "{nodeOptimization: {drainTimeout: 0s}}",
		"backOff":            "{nodeOptimization: {backOff: 1d}}",
		"maxAwaitingRemoval": "{nodeOptimization: {maxAwaitingRemoval: 0}}",
		"days":               "{nodeOptimization: {allowDuring: [{days: [Mo]}]}}",
		"threshold":          "{evictor: {threshold: 50}}",
		"policy":             "{sizing: {policy: cheap}}",
		"memory":             "{sizing: {floor: {memory: 512m}}}",
		"url":                `{sizing: {prometheus: {url: "http://prometheus?a=b"}}}`,
		"expander":           "{autoscalerProfile: {expander: cheapest}}",
		"scanInterval":       "{autoscalerProfile: {scanInterval: 0s}}",
		"name":               "{pools: [{minSize: 1}]}",
	} {
		_, err := settings.Parse("the test's settings", []byte(file))
		require.Error(t, err, file)
		_, err = helmtest.New(t).Template("settings: "+file, withKwok)
		require.ErrorContains(t, err, "schema", file)
		assert.ErrorContains(t, err, key)
	}
}

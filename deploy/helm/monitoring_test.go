package helm

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/internal/testing/helmtest"
	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
	"github.com/ebb-autoscaler/ebb/internal/testing/tooltest"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestEachAlertFiresOnItsFault(t *testing.T) {
	t.Parallel()
	promtool, rules, cases := tooltest.Require(t, "promtool"), helmtest.Chart("files", "alerts.yaml"), "testdata/alerts_test.yaml"
	for _, args := range [][]string{{"check", "rules", rules}, {"test", "rules", cases}} {
		output, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, rules), -1) {
		assert.Contains(t, read(t, cases), `alertname="`+alert[1]+`"`)
	}
}

func TestPrometheusIsGivenTheRulesAndPortsThatThePodHas(t *testing.T) {
	t.Parallel()
	rendered := helmtest.New(t).Render(allExtras, withKwok)
	specs := map[string]string{}
	for _, object := range manifest.All[*unstructured.Unstructured](rendered) {
		spec, err := yaml.Marshal(object.Object["spec"])
		require.NoError(t, err)
		specs[object.GetKind()] = string(spec)
		assert.Equal(t, "prometheus", object.GetLabels()["release"])
	}
	assert.YAMLEq(t, read(t, helmtest.Chart("files", "alerts.yaml")), specs["PrometheusRule"])

	var monitor struct {
		Selector  struct{ MatchLabels map[string]string }
		Endpoints []struct{ Port string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(specs["ServiceMonitor"]), &monitor))
	service, pod := manifest.Find[*corev1.Service](rendered, "ebb"), podOf(t, rendered)
	assert.Subset(t, service.Labels, monitor.Selector.MatchLabels)
	assert.Subset(t, pod.Labels, service.Spec.Selector)
	require.Len(t, monitor.Endpoints, 2)
	for i, container := range []corev1.Container{pod.Spec.InitContainers[0], pod.Spec.Containers[0]} {
		assert.Equal(t, monitor.Endpoints[i].Port, service.Spec.Ports[i].Name)
		assert.Equal(t, container.Ports[0].ContainerPort, service.Spec.Ports[i].Port)
	}
}

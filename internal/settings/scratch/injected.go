package scratch

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// injector is a webhook that adds containers and volumes to other people's pods.
// Both are known by how their names start, since some get a suffix.
type injector struct {
	container string
	volumes   []string
	// elsewhere is where the application gets a volume, if not where the injected container has it.
	elsewhere []string
}

var injectors = []injector{
	{container: "istio-proxy", volumes: []string{"istio-data", "istio-envoy", "istio-xds", "workload-socket", "workload-certs", "credential-socket"}},
	{container: "linkerd-proxy", volumes: []string{"linkerd-identity-end-entity"}},
	{container: "consul-dataplane", volumes: []string{"consul-connect-inject-data", "envoy-access-logs"}},
	{container: "kuma-sidecar", volumes: []string{"kuma-sidecar-tmp"}},
	{container: "vault-agent", volumes: []string{"vault-secrets", "vault-agent-cache", "home-sidecar"}},
	{container: "datadog-agent", volumes: []string{"ddsockets"}},
	{
		container: "datadog-", volumes: []string{"datadog-auto-instrumentation"},
		elsewhere: []string{"/datadog-lib", "/opt/datadog/apm/library", "/opt/datadog-packages/datadog-apm-inject"},
	},
}

// injected reports whether an injector made this mount. The volume's name is not
// enough: the injector's container must have the volume too, and at the same path.
func injected(pod *corev1.Pod, mount *corev1.VolumeMount) bool {
	for _, by := range injectors {
		if !slices.ContainsFunc(by.volumes, func(name string) bool { return strings.HasPrefix(mount.Name, name) }) {
			continue
		}
		for container, its := range mountsOf(pod, mount.Name) {
			if strings.HasPrefix(container.name, by.container) && (its.MountPath == mount.MountPath || slices.Contains(by.elsewhere, mount.MountPath)) {
				return true
			}
		}
	}
	return false
}

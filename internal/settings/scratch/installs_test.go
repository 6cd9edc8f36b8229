package scratch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

// The pods here have the emptyDir mounts of public installs. Each comment names the repository and commit that was read.

const istioProxy = `istio-proxy workload-socket:/var/run/secrets/workload-spiffe-uds credential-socket:/var/run/secrets/credential-uds
	workload-certs:/var/run/secrets/workload-spiffe-credentials istio-data:/var/lib/istio/data istio-envoy:/etc/istio/proxy:mem`

func TestInjectedVolumesNeedNoPaths(t *testing.T) {
	const (
		grpc    = " istio-data:/var/lib/istio/data istio-xds:/etc/istio/proxy:mem"
		linkerd = "linkerd-proxy linkerd-identity-end-entity:/var/run/linkerd/identity/end-entity:mem"
		consul  = " consul-connect-inject-data:/consul/connect-inject:mem"
		vault   = " vault-secrets:/vault/secrets:mem"
	)
	for name, pod := range map[string]*corev1.Pod{
		// istio/istio 86c9f01fd7
		"Istio's sidecar":    podOf("app", "sidecar "+istioProxy),
		"Istio's gateway":    podOf(istioProxy),
		"Istio's gRPC agent": podOf("app"+grpc, "istio-proxy"+grpc),
		// linkerd/linkerd2 b24cd40598
		"Linkerd's sidecar":  podOf("init linkerd-init linkerd-proxy-init-xtables-lock:/run", "sidecar "+linkerd, "app"),
		"Linkerd's identity": podOf("init linkerd-init linkerd-proxy-init-xtables-lock:/run", "identity", linkerd),
		// hashicorp/consul-k8s a507b1d1e3. The user chooses the directory of access logs.
		"Consul": podOf("app", "consul-dataplane envoy-access-logs:/access"+consul),
		// kumahq/kuma 348b6528bc
		"Kuma": podOf("init kuma-init kuma-init-tmp:/tmp", "sidecar kuma-sidecar kuma-sidecar-tmp:/tmp", "app"),
		// hashicorp/vault-k8s fbc5b1f0cd. The user may choose the directory of a secret.
		"Vault's agent": podOf("init vault-agent-init home-init:/home/vault:mem"+vault, "app"+vault,
			"vault-agent home-sidecar:/home/vault:mem vault-agent-cache:/vault/agent-cache:mem"+vault),
		"Vault's agent, own path": podOf("init vault-agent-init vault-secrets-custom-0:/app/db:mem", "app vault-secrets-custom-0:/app/db"),
		// DataDog/datadog-agent 3bf6dd5ede
		"Datadog's sidecar": podOf("app ddsockets:/var/run/datadog", "datadog-agent-injected ddsockets:/var/run/datadog"),
		// DataDog/datadog-agent 2ebcfa0589
		"Datadog's libraries": podOf(
			"init datadog-init-apm-inject datadog-auto-instrumentation:/datadog-inject datadog-auto-instrumentation-etc:/datadog-etc",
			`app datadog-auto-instrumentation-etc:/etc/ld.so.preload:ro datadog-auto-instrumentation:/opt/datadog/apm/library
			datadog-auto-instrumentation:/opt/datadog-packages/datadog-apm-inject:ro`),
	} {
		assert.Empty(t, dataMounts(pod, nil), name)
	}
}

// These have no emptyDir: kubernetes-sigs/aws-load-balancer-controller 225f445688, cert-manager/cert-manager 2d0d7f7f74,
// kubernetes/ingress-nginx dbb11b92dd, kubernetes-sigs/external-dns 2bf1bf8af2, coredns/helm caac031697, and the operator
// and kube-state-metrics of prometheus-community/helm-charts cf408a290a.
func TestAddOns(t *testing.T) {
	const (
		keys    = " gpg-keyring:/app/config/gpg/keys tmp:/tmp"
		dex     = " static-files:/shared dexconfig:/tmp"
		socket  = " socket-dir:/var/lib/csi/sockets/pluginproxy/"
		boards  = " sc-dashboard-volume:/tmp/dashboards"
		sources = " sc-datasources-volume:/etc/grafana/provisioning/datasources"
		datadog = " datadogrun:/opt/datadog-agent/run varlog:/var/log/datadog tmpdir:/tmp config:/etc/datadog-agent"
	)
	for name, c := range map[string]struct {
		pod   *corev1.Pod
		holds string
	}{
		// argoproj/argo-cd 37ee0097cf
		"Argo CD's server":          {pod: podOf("argocd-server plugins-home:/home/argocd tmp:/tmp")},
		"Argo CD's controller":      {pod: podOf("argocd-application-controller argocd-home:/home/argocd argocd-application-controller-tmp:/tmp")},
		"Argo CD's ApplicationSets": {pod: podOf("argocd-applicationset-controller" + keys)},
		"Argo CD's Dex":             {pod: podOf("init copyutil"+dex, "dex"+dex)},
		"Argo CD's repo server": {pod: podOf("init copyutil var-files:/var/run/argocd",
			"argocd-repo-server helm-working-dir:/helm-working-dir plugins:/home/argocd/cmp-server/plugins"+keys)},
		"Argo CD's HA Redis": {podOf("init config-init data:/data", "redis data:/data", "sentinel data:/data"), "/data"},
		"Argo CD's HAProxy":  {pod: podOf("init config-init data:/data", "haproxy data:/usr/local/etc/haproxy shared-socket:/run/haproxy")},
		// argoproj/argo-helm af0a9310ba
		"Argo CD's Dex, from the chart": {pod: podOf("init copyutil"+dex, "dex-server"+dex)},
		// kubernetes-sigs/aws-ebs-csi-driver 429e202e58
		"EBS CSI controller": {pod: podOf("ebs-plugin"+socket, "csi-provisioner"+socket, "csi-attacher"+socket,
			"csi-snapshotter"+socket, "csi-resizer"+socket, "liveness-probe socket-dir:/csi")},
		// kubernetes-sigs/metrics-server 5ed5d3a2cf
		"metrics-server": {pod: podOf("metrics-server tmp-dir:/tmp")},
		// istio/istio 86c9f01fd7
		"istiod": {pod: podOf("discovery local-certs:/var/run/secrets/istio-dns:mem")},
		// linkerd/linkerd2 b24cd40598
		"Linkerd Viz's Prometheus": {podOf("prometheus data:/data"), "/data"},
		// prometheus-operator/prometheus-operator 6adcebc507
		"Prometheus":   {podOf("prometheus config-out:/etc/prometheus/config_out:mem db:/prometheus"), "/prometheus"},
		"Alertmanager": {podOf("alertmanager config-out:/etc/alertmanager/config_out:mem db:/alertmanager"), "/alertmanager"},
		// grafana-community/helm-charts 3386a11561, chart 12.11.1
		"Grafana": {podOf("grafana-sc-dashboard"+boards, "grafana-sc-datasources"+sources,
			"grafana storage:/var/lib/grafana search:/var/lib/grafana-search"+boards+sources), "/var/lib/grafana"},
		// bitnami/charts 5165628ae0
		"Bitnami's PostgreSQL": {pod: podOf(`postgresql empty-dir:/tmp:sub=tmp-dir empty-dir:/opt/bitnami/postgresql/conf:sub=app-conf-dir
			empty-dir:/opt/bitnami/postgresql/tmp:sub=app-tmp-dir dshm:/dev/shm:mem`)},
		"Bitnami's Redis":                {pod: podOf("redis empty-dir:/opt/bitnami/redis/etc/:sub=app-conf-dir empty-dir:/tmp:sub=tmp-dir")},
		"Bitnami's Redis, with no claim": {podOf("redis redis-data:/data empty-dir:/tmp:sub=tmp-dir"), "/data"},
		// DataDog/helm-charts 79f7c74fd2
		"Datadog's cluster agent": {pod: podOf("init init-volume config:/opt/datadog-agent", "cluster-agent"+datadog)},
		"Datadog's check runner":  {pod: podOf("init init-volume config:/opt/datadog-agent", "init init-config config:/etc/datadog-agent", "agent"+datadog)},
	} {
		assert.Equal(t, c.holds, dataMounts(c.pod, DefaultPaths()), name)
	}
}

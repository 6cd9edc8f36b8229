package main

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withoutCluster hides the kubeconfig and the service account of whoever runs the tests.
func withoutCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
}

func accessWith(t *testing.T, args ...string) *clusterAccess {
	t.Helper()
	access, flags := newClusterAccess(), pflag.NewFlagSet("ebb", pflag.ContinueOnError)
	access.addFlags(flags)
	require.NoError(t, flags.Parse(args))
	return access
}

// recordingServer refuses every request, and keeps the last. It has TLS, without which no credentials are sent.
type recordingServer struct {
	url, caFile string
	last        atomic.Pointer[http.Request]
}

func newRecordingServer(t *testing.T) *recordingServer {
	s := &recordingServer{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.last.Store(r.Clone(r.Context()))
		http.Error(w, "refused", http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.caFile = write(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return s
}

func (s *recordingServer) take(t *testing.T) *http.Request {
	t.Helper()
	request := s.last.Swap(nil)
	require.NotNil(t, request, "the server was not called")
	return request
}

func kubeconfigOf(t *testing.T, prod, staging *recordingServer) string {
	return write(t, "kubeconfig", fmt.Sprintf(`
current-context: prod
contexts:
- {name: prod, context: {cluster: prod-eu, user: ann, namespace: shop}}
- {name: staging, context: {cluster: staging-eu, user: bob}}
clusters:
- {name: prod-eu, cluster: {server: %q, certificate-authority: %q}}
- {name: staging-eu, cluster: {server: %q, certificate-authority: %q}}
users:
- {name: ann, user: {token: secret-of-ann}}
- {name: bob, user: {token: secret-of-bob}}
`, prod.url, prod.caFile, staging.url, staging.caFile))
}

func TestKubectlsFlagsChooseTheServerAndTheUser(t *testing.T) {
	withoutCluster(t)
	prod, staging := newRecordingServer(t), newRecordingServer(t)
	kubeconfig := kubeconfigOf(t, prod, staging)
	for name, tc := range map[string]struct {
		flags            []string
		server           *recordingServer
		token, namespace string
	}{
		"no flags":  {server: prod, token: "secret-of-ann"},
		"namespace": {flags: []string{"-n", "ebb"}, server: prod, token: "secret-of-ann", namespace: "ebb"},
		"context":   {flags: []string{"--context=staging"}, server: staging, token: "secret-of-bob"},
		"cluster":   {flags: []string{"--cluster=staging-eu"}, server: staging, token: "secret-of-ann"},
		"user":      {flags: []string{"--user=bob"}, server: prod, token: "secret-of-bob"},
		"token":     {flags: []string{"--token=secret-given"}, server: prod, token: "secret-given"},
		"no kubeconfig": {
			flags:  []string{"--kubeconfig=" + os.DevNull, "-s", staging.url, "--certificate-authority=" + staging.caFile, "--token=secret-given"},
			server: staging, token: "secret-given",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("KUBECONFIG", kubeconfig)
			for _, program := range []string{"ebb", pluginName} {
				r := runAs(t, program, "", append([]string{"events"}, tc.flags...)...)

				request := tc.server.take(t)
				assert.Equal(t, "Bearer "+tc.token, request.Header.Get("Authorization"))
				assert.Equal(t, "ebb/events", request.UserAgent())
				assert.Contains(t, request.URL.Path, "/namespaces/"+cmp.Or(tc.namespace, "kube-system")+"/")
				assert.Equal(t, 1, r.exitCode)
				assert.NotContains(t, r.stdout+r.stderr, "secret")
			}
		})
	}
}

func TestCommandsAndCompletionImpersonate(t *testing.T) {
	server := newRecordingServer(t)
	args := []string{"why", "--kubeconfig=" + kubeconfigOf(t, server, server), "--as=eve", "--as-group=dev", "--as-group=ops", "n1"}
	for _, program := range []string{"ebb", completerName} {
		runAs(t, program, "", args...)

		header := server.take(t).Header
		assert.Equal(t, "eve", header.Get("Impersonate-User"), program)
		assert.Subset(t, header.Values("Impersonate-Group"), []string{"dev", "ops"}, program)
	}
}

func TestAManagementClusterGetsNoneOfTheWorkloadClustersFlags(t *testing.T) {
	management := newRecordingServer(t)
	cmd := &cobra.Command{}
	backend := addBackendFlags(cmd)
	require.NoError(t, cmd.ParseFlags([]string{"--backend=clusterapi", "--clusterapi-cluster=prod", "--clusterapi-kubeconfig=" + kubeconfigOf(t, management, management)}))
	workload := accessWith(t, "--server=https://127.0.0.1:1", "--token=secret-given", "--as=eve")

	cache, _, err := backend.open(t.Context(), workload, logr.Discard())
	require.NoError(t, err)
	require.Error(t, cache.Refresh(t.Context()))

	header := management.take(t).Header
	assert.Equal(t, "Bearer secret-of-ann", header.Get("Authorization"))
	assert.Empty(t, header.Get("Impersonate-User"))
}

func TestKubectlsLastResortIsUsedOnlyIfItIsNamed(t *testing.T) {
	withoutCluster(t)
	const lastResort = "http://localhost:8080"
	const clusters = "clusters: [{name: proxy, cluster: {server: '" + lastResort + "'}}]\n"
	kubeconfig := func(content string) string { return "--kubeconfig=" + write(t, "kubeconfig", content) }

	for _, flags := range [][]string{nil, {"--token=secret"}, {"--as=eve"}, {kubeconfig(clusters)}} {
		_, err := accessWith(t, flags...).restConfig("test")
		require.ErrorIs(t, err, errNoCluster, flags)
	}
	for _, flags := range [][]string{
		{"--server=" + lastResort},
		{kubeconfig(clusters), "--cluster=proxy"},
		{kubeconfig(clusters + "contexts: [{name: c, context: {cluster: proxy}}]\ncurrent-context: c")},
	} {
		config, err := accessWith(t, flags...).restConfig("test")
		require.NoError(t, err, flags)
		assert.Equal(t, lastResort, config.Host)
	}

	t.Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
	_, err := accessWith(t, "--as=eve").restConfig("test")
	require.ErrorIs(t, err, errNoClusterInPod)
}

func TestTheClusterIsNamedByWhatChoseIt(t *testing.T) {
	withoutCluster(t)
	assert.Equal(t, "this pod's cluster", accessWith(t).clusterName())

	t.Setenv("KUBECONFIG", kubeconfigOf(t, &recordingServer{}, &recordingServer{}))
	for want, flags := range map[string][]string{
		"prod":           nil,
		"staging":        {"--context=staging"},
		"staging-eu":     {"--cluster=staging-eu"},
		"127.0.0.1:6443": {"--context=staging", "--server=https://ann:secret@127.0.0.1:6443/k8s"},
		"127.0.0.1:8001": {"--server=127.0.0.1:8001"},
	} {
		assert.Equal(t, want, accessWith(t, flags...).clusterName())
	}
}

func TestAMistakeDoesNotPrintTheToken(t *testing.T) {
	server := newRecordingServer(t)
	kubeconfig := "--kubeconfig=" + kubeconfigOf(t, server, server)
	for _, flags := range [][]string{
		{"-token=secret"}, {"---token=secret"}, {"--tokn=secret"}, {"--token=secret\n"},
		{"--token=secret", "--help"}, {"--token=secret", "--context=other"}, {"--token=secret", "--request-timeout=soon"},
	} {
		r := ebb(t, "", append([]string{"plan", kubeconfig}, flags...)...)
		assert.NotEmpty(t, r.stdout+r.stderr, flags)
		assert.NotContains(t, r.stdout+r.stderr, "secret", flags)
	}
}

func TestNoCommandShadowsAFlagOfKubectl(t *testing.T) {
	for _, path := range commandPaths(newRootCommand())[1:] {
		root := newRootCommand()
		cmd, _, err := root.Find(path)
		require.NoError(t, err)
		// Cobra panics here if two flags have one shorthand.
		inherited := cmd.InheritedFlags()
		root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
			assert.Same(t, flag, inherited.Lookup(flag.Name), "%s --%s", strings.Join(path, " "), flag.Name)
		})
	}
}

package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/pools"
)

// kubeconfigOfRefuser names a server that refuses every call, and says its own name.
func kubeconfigOfRefuser(t *testing.T, name string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this is "+name, http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return write(t, name, "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '"+server.URL+"'}}]}")
}

// A flag's prefix is all that ties it to its back end.
func TestEveryBackEndsFlagsStartWithItsName(t *testing.T) {
	for _, d := range newDrivers() {
		flags := pflag.NewFlagSet(d.Name(), pflag.ContinueOnError)
		d.AddFlags(flags)
		flags.VisitAll(func(flag *pflag.Flag) {
			owner, _, _ := strings.Cut(flag.Name, "-")
			assert.Equal(t, d.Name(), owner, "--%s", flag.Name)
		})
	}
}

func TestClusterAPIFlags(t *testing.T) {
	workload, management := accessWith(t, "--kubeconfig="+kubeconfigOfRefuser(t, "workload")), kubeconfigOfRefuser(t, "management")
	open := func(args ...string) (*pools.Cache, error) {
		cmd := &cobra.Command{}
		backend := addBackendFlags(cmd)
		require.NoError(t, cmd.ParseFlags(append(args, "--backend=clusterapi")))
		cache, _, err := backend.open(t.Context(), workload, logr.Discard())
		return cache, err
	}
	const prod = "--clusterapi-cluster=prod"

	for cause, args := range map[string][]string{
		"needs --clusterapi-cluster":                         nil,
		`"fleet/prod" is not the name of a Cluster`:          {"--clusterapi-cluster=fleet/prod"},
		`"" is not the name of a namespace`:                  {prod, "--clusterapi-namespace="},
		"--clusterapi-context needs --clusterapi-kubeconfig": {prod, "--clusterapi-context=c"},
		"--clusterapi-kubeconfig " + management + ".missing": {prod, "--clusterapi-kubeconfig=" + management + ".missing"},
		`"other" does not exist`:                             {prod, "--clusterapi-kubeconfig=" + management, "--clusterapi-context=other"},
	} {
		_, err := open(args...)
		require.ErrorContains(t, err, cause)
	}

	for server, args := range map[string][]string{"workload": {prod}, "management": {prod, "--clusterapi-kubeconfig=" + management}} {
		cache, err := open(args...)
		require.NoError(t, err)
		assert.ErrorContains(t, cache.Refresh(t.Context()), "this is "+server)
	}
}

package yandex_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/yandex"
)

// open points the flags at the stand-in.
func (f *fixture) open(args ...string) (pools.Backend, error) {
	standIn := []string{"--yandex-endpoint=" + f.config.Endpoint, "--yandex-plaintext", "--yandex-cluster-id=" + f.config.ClusterID}
	return poolstest.Open(f.t, &yandex.Driver{}, append(standIn, args...)...)
}

func TestFlagsOpenTheCluster(t *testing.T) {
	f := newFixture(t, &standIn{})
	backend, err := f.open("--yandex-token-file="+poolstest.CredentialsFile(t, "t1.static\n"), "--yandex-node-group=2:5:general", "--yandex-node-group=0:2:batch")
	require.NoError(t, err)
	assert.Zero(t, f.faults.Tally().Requests, "opening calls nothing")

	all, err := backend.Pools(t.Context())
	require.NoError(t, err)
	require.Len(t, all, 1)
	assert.Equal(t, []int{2, 5}, []int{all[0].MinSize, all[0].MaxSize})
	assert.Contains(t, all[0].Deletion.Obstacle().Fix, "--yandex-delete-instances", "deletion is opt-in")
}

func TestFlagMistakes(t *testing.T) {
	f := newFixture(t, &standIn{})
	token, key := "--yandex-token-file="+poolstest.CredentialsFile(t, "t1.static"), "--yandex-key-file="+poolstest.CredentialsFile(t, "{}")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{token, "--yandex-cluster-id="}, "needs --yandex-cluster-id"},
		{nil, "exactly one of"},
		{[]string{token, key}, "exactly one of"},
		{[]string{key}, "--yandex-key-file: key validation failed"},
		{[]string{"--yandex-token-file=" + filepath.Join(t.TempDir(), "missing")}, "no such file"},
		{[]string{"--yandex-token-file=" + poolstest.CredentialsFile(t, "\n")}, "must hold one token"},
		{[]string{token, "--yandex-node-group=web"}, "is not MIN:MAX:NAME"},
		{[]string{token, "--yandex-node-group=web:1:5"}, `the minimum is "web", not a number`},
		{[]string{token, "--yandex-node-group=5:1:web"}, "above the maximum"},
		{[]string{token, "--yandex-node-group=1:5:web", "--yandex-node-group=1:6:web"}, `names "web" twice`},
		{[]string{token, "--yandex-endpoint=127.0.0.1"}, "is not host:port"},
		{[]string{token, "--yandex-endpoint=https://127.0.0.1:1"}, "is not host:port"},
		{[]string{token, "--yandex-endpoint=localhost:1"}, "needs TLS"},
	} {
		_, err := f.open(c.args...)
		assert.ErrorContains(t, err, c.want, "%q", c.args)
	}
}

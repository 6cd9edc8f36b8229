package poolstest

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/driver"
)

// Open opens a back end that needs no cluster from its flags, and closes it with the test.
func Open(t *testing.T, d driver.Driver, args ...string) (pools.Backend, error) {
	t.Helper()
	flags := pflag.NewFlagSet("ebb", pflag.ContinueOnError)
	d.AddFlags(flags)
	require.NoError(t, flags.Parse(args))
	backend, err := d.Open(t.Context(), driver.Host{})
	if closer, ok := backend.(io.Closer); ok && err == nil {
		t.Cleanup(func() { require.NoError(t, closer.Close()) })
	}
	return backend, err
}

// CredentialsFile returns the path of a new file, for a flag that names a key or a token.
func CredentialsFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "credentials")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

package wiretest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// SocketPath returns a free path for a unix socket. One under t.TempDir has the
// test's name in it, and can pass the limit of about 100 bytes.
func SocketPath(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "ebb") //nolint:usetesting // The path would be too long.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return filepath.Join(dir, "grpc.sock")
}

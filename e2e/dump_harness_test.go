//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	"github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// writeDump returns a file for `-f` that lasts until the test ends.
func writeDump(t *testing.T, b *clustertest.Builder) string {
	t.Helper()
	var objects bytes.Buffer
	require.NoError(t, dump.Write(&objects, b.Objects, dump.JSON))
	file := filepath.Join(t.TempDir(), "cluster.json")
	require.NoError(t, os.WriteFile(file, objects.Bytes(), 0o600))
	return file
}

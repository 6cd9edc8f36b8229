package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/tooltest"
	"github.com/ebb-autoscaler/ebb/internal/version"
)

const (
	checkout    = "../.."
	testVersion = "v1.2.3-rc.1"
	testCommit  = "0123456789abcdef"
)

// run returns the output of a program that must succeed in the root of the checkout.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = checkout, &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, stdout, &stderr)
	return string(stdout)
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}

func decode[T any](t *testing.T, document string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(document), &value), document)
	return value
}

func namesIn(t *testing.T, folder string) []string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(folder), "*")
	require.NoError(t, err)
	return names
}

// The test builds for this machine and without -trimpath. Anything else would compile Kubernetes once more.
func TestARelease(t *testing.T) {
	dist, unpacked := t.TempDir(), t.TempDir()
	platform := runtime.GOOS + "/" + runtime.GOARCH
	run(t, tooltest.Require(t, "make"), "dist", "DIST="+dist, "DIST_FLAGS=", "PLATFORMS="+platform, "VERSION="+testVersion, "COMMIT="+testCommit)

	archive := fmt.Sprintf("ebb_%s_%s_%s.tar.gz", testVersion, runtime.GOOS, runtime.GOARCH)
	require.Equal(t, []string{checksumsFile, archive}, namesIn(t, dist))
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, dist, archive)), archive), string(read(t, dist, checksumsFile)))
	run(t, tooltest.Require(t, "tar"), "-xzf", filepath.Join(dist, archive), "-C", unpacked)
	require.Equal(t, []string{"LICENSE", "ebb", "kubectl-ebb", "kubectl_complete-ebb"}, namesIn(t, unpacked))
	assert.Equal(t, read(t, checkout, "LICENSE"), read(t, unpacked, "LICENSE"))

	t.Run("knows its version", func(t *testing.T) {
		scheduler := strings.TrimSpace(run(t, "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes"))
		assert.Equal(t, version.Info{Version: testVersion, Commit: testCommit, Scheduler: scheduler, Go: runtime.Version(), Platform: platform},
			decode[version.Info](t, run(t, filepath.Join(unpacked, "ebb"), "version", "-o", "json")))
	})
	t.Run("is a kubectl plugin", func(t *testing.T) { testPlugin(t, unpacked) })
	t.Run("runs in the image", func(t *testing.T) { testImage(t, unpacked) })
}

func testPlugin(t *testing.T, folder string) {
	kubectl := tooltest.Require(t, "kubectl")
	t.Setenv("PATH", folder)
	t.Setenv("KUBECONFIG", os.DevNull)

	assert.Contains(t, run(t, kubectl, "plugin", "list"), filepath.Join(folder, "kubectl-ebb"))
	assert.Contains(t, run(t, kubectl, "ebb", "plan", "--help"), "\n  kubectl ebb plan -f dump.json")
	assert.Contains(t, run(t, kubectl, "ebb", "plan", "-f", "cmd/ebb/testdata/cases/plain/cluster.yaml"), "VERDICT")
	// This is what kubectl's completion scripts call on a tab.
	assert.Regexp(t, `(?m)^plan\t`, run(t, kubectl, "__complete", "ebb", "pl"))
	assert.Regexp(t, `^table\njson\nyaml\nwide\n:4\n`, run(t, kubectl, "__complete", "ebb", "plan", "-o", ""))
}

func TestAnArchiveHoldsNothingOfItsBuilder(t *testing.T) {
	c := contents{program: []byte("program"), license: []byte("license")}

	tarball, extension, err := c.archiveFor("darwin")
	require.NoError(t, err)
	assert.Equal(t, ".tar.gz", extension)
	unzipped, err := gzip.NewReader(bytes.NewReader(tarball))
	require.NoError(t, err)
	assert.Zero(t, unzipped.ModTime)
	entries := tar.NewReader(unzipped)
	for range 4 {
		header, err := entries.Next()
		require.NoError(t, err)
		assert.Equal(t, "2000-01-01 00:00:00 0:0 :",
			fmt.Sprintf("%s %d:%d %s:%s", header.ModTime.UTC().Format(time.DateTime), header.Uid, header.Gid, header.Uname, header.Gname))
	}

	zipped, extension, err := c.archiveFor("windows")
	require.NoError(t, err)
	assert.Equal(t, ".zip", extension)
	files, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	require.NoError(t, err)
	require.Len(t, files.File, 2)
	for i, want := range []struct{ name, content string }{{"LICENSE", "license"}, {"ebb.exe", "program"}} {
		content, err := fs.ReadFile(files, want.name)
		require.NoError(t, err)
		assert.Equal(t, want.content, string(content))
		assert.Equal(t, "2000-01-01 00:00:00", files.File[i].Modified.UTC().Format(time.DateTime))
	}
}

func TestAFailedRunKeepsTheLastRelease(t *testing.T) {
	t.Chdir(checkout)
	linux := []string{"linux/amd64"}
	for want, r := range map[string]release{
		"set VERSION":                    {platforms: linux},
		`the version "../v1"`:            {version: "../v1", platforms: linux},
		`the version "v1 beta"`:          {version: "v1 beta", platforms: linux},
		`"a b" is not the name`:          {version: "v1", commit: "a b", platforms: linux},
		"no platform":                    {version: "v1"},
		`the platform "linux,darwin"`:    {version: "v1", platforms: []string{"linux,darwin"}},
		"linux/pdp11: go build: exit st": {version: "v1", platforms: []string{"linux/pdp11"}},
	} {
		r.out = t.TempDir()
		require.NoError(t, publish(r.out, checksumsFile, []byte("the last")))

		require.ErrorContains(t, r.write(t.Context()), want)

		assert.Equal(t, []string{checksumsFile}, namesIn(t, r.out), want)
		assert.Equal(t, "the last", string(read(t, r.out, checksumsFile)), want)
	}
}

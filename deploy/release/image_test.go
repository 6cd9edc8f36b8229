package main

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/tooltest"
	"github.com/ebb-autoscaler/ebb/internal/version"
)

const certificates = "etc/ssl/certs/ca-certificates.crt"

// newBuildah returns a function that runs buildah on a store of its own, with no container engine.
func newBuildah(t *testing.T) func(args ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("buildah's chroot isolation is tested only as root on Linux")
	}
	program, store := tooltest.Require(t, "buildah"), t.TempDir()
	t.Setenv("BUILDAH_ISOLATION", "chroot")
	return func(args ...string) string {
		t.Helper()
		flags := []string{"--storage-driver", "vfs", "--root", filepath.Join(store, "root"), "--runroot", filepath.Join(store, "run")}
		return strings.TrimSpace(run(t, program, append(flags, args...)...))
	}
}

func place(t *testing.T, root, path string, content []byte, mode os.FileMode) {
	t.Helper()
	path = filepath.Join(root, path)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, content, mode))
}

// testImage builds the Dockerfile's last stage. The first would need a registry,
// so a folder with a release's files and a stand-in for the certificates takes its place.
func testImage(t *testing.T, unpacked string) {
	buildah := newBuildah(t)
	binary, err := elf.NewFile(bytes.NewReader(read(t, unpacked, "ebb")))
	require.NoError(t, err)
	assert.Nil(t, binary.Section(".interp"), "the binary should need no loader")

	stage := t.TempDir()
	place(t, stage, "src/ebb", read(t, unpacked, "ebb"), 0o755)
	place(t, stage, "src/LICENSE", read(t, unpacked, "LICENSE"), 0o644)
	place(t, stage, certificates, []byte("authorities"), 0o644)
	image := buildah("build", "--quiet", "--pull=never", "--build-context", "build="+stage,
		"--build-arg", "VERSION="+testVersion, "--build-arg", "COMMIT="+testCommit, ".")

	type runtimeConfig struct {
		User       string
		Entrypoint []string
		Labels     map[string]string
	}
	config := decode[struct {
		OCIv1 struct{ Config runtimeConfig }
	}](t, buildah("inspect", "--type", "image", image)).OCIv1.Config
	assert.Equal(t, "65532:65532", config.User)
	require.Equal(t, []string{"/ebb"}, config.Entrypoint)
	assert.Subset(t, config.Labels, map[string]string{"org.opencontainers.image.version": testVersion, "org.opencontainers.image.revision": testCommit})

	container := buildah("from", "--pull=never", image)
	root := buildah("mount", container)
	assert.Equal(t, []string{"LICENSE", "ebb", "etc"}, namesIn(t, root))
	assert.Equal(t, "authorities", string(read(t, root, certificates)))
	assert.Equal(t, testVersion, decode[version.Info](t, buildah("run", container, "/ebb", "version", "-o", "json")).Version)

	// A plan needs the scheduler, and a window needs time zones, with nothing else in the root.
	place(t, root, "cluster.yaml", read(t, checkout, "cmd/ebb/testdata/cases/plain/cluster.yaml"), 0o644)
	place(t, root, "settings.yaml", []byte("nodeOptimization: {allowDuring: [{timeZone: Europe/Berlin}]}"), 0o644)
	assert.Contains(t, buildah("run", container, "/ebb", "plan", "-f", "/cluster.yaml", "--config", "/settings.yaml"), "VERDICT")
}

func TestTheBuildContextHasAllThatIsCompiledAndNoMore(t *testing.T) {
	buildah, scratch := newBuildah(t), t.TempDir()
	place(t, scratch, "Containerfile", []byte("FROM scratch\nCOPY . /\n"), 0o644)
	image := buildah("build", "--quiet", "--pull=never", "--file", filepath.Join(scratch, "Containerfile"), ".")
	context := buildah("mount", buildah("from", "--pull=never", image))

	const ownFiles = `{{if and .Module .Module.Main}}{{.ImportPath}} {{.GoFiles}} {{.EmbedFiles}}{{end}}`
	want := run(t, "go", "list", "-deps", "-f", ownFiles, "./cmd/ebb")
	require.Contains(t, want, versionPackage)
	assert.Equal(t, want, run(t, "go", "list", "-C", context, "-deps", "-f", ownFiles, "./cmd/ebb"))
	assert.FileExists(t, filepath.Join(context, "LICENSE"))
	assert.NotContains(t, namesIn(t, context), ".git")
}

func TestTheImageIsBuiltLikeTheArchives(t *testing.T) {
	dockerfile := string(read(t, checkout, "Dockerfile"))
	find := func(file, pattern string) string {
		match := regexp.MustCompile(pattern).FindSubmatch(read(t, checkout, file))
		require.NotNil(t, match, "%s has no %s", file, pattern)
		return string(match[1])
	}

	assert.Contains(t, dockerfile, "/golang:"+find("go.mod", `(?m)^go (\d+\.\d+)`)+" ")
	assert.Contains(t, dockerfile, "go build "+find("Makefile", `(?m)^DIST_FLAGS \?= (.+)`)+" \\\n")
	assert.Contains(t, dockerfile, `-ldflags "`+release{version: "$VERSION", commit: "$COMMIT"}.linkerFlags()+`"`)
}

package nodes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const (
	kubeletPackage       = "kubernetes-node=1.34.3"
	metricsServerPackage = "sigs.k8s.io/metrics-server/cmd/metrics-server@v0.8.1"
	debianPackages       = "linux-image-cloud-amd64 busybox-static containerd runc containernetworking-plugins iptables"
)

// Parts are what a cluster is made of.
type Parts struct {
	rig.Binaries

	// system is a guest's root folder, without its configuration.
	system               string
	metricsServer, guest string
}

// Gather finds, downloads or builds each part, and says on progress what takes time.
func Gather(ctx context.Context, progress io.Writer) (p Parts, err error) {
	if err := checkHost(); err != nil {
		return p, err
	}
	if p.system, err = rig.BuildOnce(ctx, "guest-system", debianPackages+" "+kubeletPackage, progress, func(draft string) error {
		return unpackSystem(ctx, draft)
	}); err != nil {
		return p, err
	}
	if p.metricsServer, err = rig.BuildOnce(ctx, "metrics-server", metricsServerPackage, progress, func(draft string) error {
		c := commands{env: []string{"GOBIN=" + draft, "CGO_ENABLED=0"}}
		c.run(ctx, "go", "install", "-ldflags=-s -w", metricsServerPackage)
		return c.err
	}); err != nil {
		return p, err
	}
	p.metricsServer = filepath.Join(p.metricsServer, "metrics-server")
	if p.guest, err = rig.BuildCommand(ctx, "./e2e/nodes/guest", progress); err != nil {
		return p, err
	}
	p.Binaries, err = rig.Build(ctx, rig.OverridesFromEnv(), progress)
	return p, err
}

// unpackSystem installs nothing on the host, and runs no package's scripts.
func unpackSystem(ctx context.Context, root string) (err error) {
	downloads, err := os.MkdirTemp(filepath.Dir(root), "downloads")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(downloads)) }()

	c := commands{dir: downloads}
	c.run(ctx, "mkdir", "-p", "archives/partial", root)
	// Told that nothing is installed, apt fetches every library too.
	c.run(ctx, "apt-get", append([]string{
		"install", "--download-only", "--yes", "--no-install-recommends",
		"-o", "Dir::State::status=/dev/null", "-o", "Dir::Cache=" + downloads, "-o", "Debug::NoLocking=true",
	}, strings.Fields(debianPackages)...)...)
	c.run(ctx, "micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge", "--no-deps", "--prefix="+filepath.Join(downloads, "conda"), kubeletPackage)
	packages, err := filepath.Glob(filepath.Join(downloads, "archives", "*.deb"))
	if err != nil {
		return err
	}

	c.dir = root
	c.run(ctx, "mkdir", "-p", "dev", "proc", "run", "sys", "tmp", "var/log", "usr/bin", "usr/sbin", "usr/lib", "usr/lib64")
	c.run(ctx, "ln", "-s", "usr/bin", "usr/sbin", "usr/lib", "usr/lib64", ".")
	c.run(ctx, "ln", "-s", "../run", "var/run")
	for _, file := range packages {
		c.run(ctx, "sh", "-c", `dpkg-deb --fsys-tarfile "$1" | tar --extract --keep-directory-symlink`, "sh", file)
	}
	c.run(ctx, "cp", filepath.Join(downloads, "conda/bin/kubelet"), filepath.Join(downloads, "conda/bin/kube-proxy"), "usr/bin")
	if c.err != nil {
		return c.err
	}
	kernels, err := os.ReadDir(filepath.Join(root, "lib/modules"))
	if err != nil || len(kernels) != 1 {
		return errors.Join(err, fmt.Errorf("the packages have %d kernels, not one", len(kernels)))
	}
	c.run(ctx, "bin/busybox", "depmod", "-b", ".", kernels[0].Name())
	c.run(ctx, "ln", "-s", "boot/vmlinuz-"+kernels[0].Name(), "vmlinuz")
	return c.err
}

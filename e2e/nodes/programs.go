package nodes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

const (
	qemu = "qemu-system-x86_64"
	// A user's PATH on Debian lacks this folder.
	mke2fs = "/sbin/mke2fs"
)

// checkHost names all that is missing at once, before anything slow begins.
func checkHost() error {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return fmt.Errorf("the guests are made of the host's own packages, which needs Debian on amd64, not %s on %s", runtime.GOOS, runtime.GOARCH)
	}
	var errs []error
	for _, needed := range []struct{ program, source string }{
		{"apt-get", "Debian"},
		{qemu, "Debian's package qemu-system-x86"},
		{mke2fs, "Debian's package e2fsprogs"},
		{"buildah", "Debian's package buildah"},
		{"micromamba", "https://mamba.readthedocs.io"},
		{"helm", "https://helm.sh"},
	} {
		if _, err := exec.LookPath(needed.program); err != nil {
			errs = append(errs, fmt.Errorf("%s is missing: it comes from %s", needed.program, needed.source))
		}
	}
	return errors.Join(errs...)
}

// commands runs programs in a folder, one after another, until one fails.
type commands struct {
	dir string
	// env is added to the caller's own.
	env []string
	err error
}

func (c *commands) run(ctx context.Context, program string, args ...string) {
	if c.err != nil {
		return
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), c.env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		c.err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, output)
	}
}

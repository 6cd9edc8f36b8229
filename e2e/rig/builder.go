package rig

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const progressInterval = 15 * time.Second

// builder compiles programs into the user's cache folder.
type builder struct {
	checkout string
	cache    string
	log      *log.Logger
}

func newBuilder(ctx context.Context, progress io.Writer) (*builder, error) {
	goMod, err := goTool(ctx, ".", "env", "GOMOD")
	if err != nil {
		return nil, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	b := &builder{checkout: filepath.Dir(goMod), cache: filepath.Join(cache, "ebb"), log: log.New(progress, "", 0)}
	if _, err := os.Stat(b.controlPlaneModule()); err != nil {
		return nil, fmt.Errorf("the rig must run inside Ebb's checkout: %w", err)
	}
	return b, nil
}

func (b *builder) controlPlaneModule() string {
	return filepath.Join(b.checkout, "e2e", "controlplane")
}

// fromCheckout builds each time, because the source may have changed. The go
// command returns at once when it has not.
func (b *builder) fromCheckout(ctx context.Context, name, source string) (string, error) {
	binary := filepath.Join(b.cache, "checkout-"+digest([]byte(b.checkout)), name)
	return binary, b.locked(ctx, binary, func() error {
		return b.compile(ctx, name, b.checkout, "-o", binary, source)
	})
}

// fromControlPlane builds once for each version of the control plane's module.
func (b *builder) fromControlPlane(ctx context.Context, name, source string) (string, error) {
	module := b.controlPlaneModule()
	goMod, modErr := os.ReadFile(filepath.Join(module, "go.mod"))
	goSum, sumErr := os.ReadFile(filepath.Join(module, "go.sum"))
	if err := errors.Join(modErr, sumErr); err != nil {
		return "", err
	}
	return b.once(ctx, name, append(goMod, goSum...), func(draft string) error {
		version, err := goTool(ctx, module, "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes")
		if err != nil {
			return err
		}
		return b.compile(ctx, name, module, "-ldflags", linkerFlags(version), "-o", draft, source)
	})
}

// once has build make a file or a folder, unless the cache has one from the same inputs.
func (b *builder) once(ctx context.Context, name string, inputs []byte, build func(draft string) error) (string, error) {
	result := filepath.Join(b.cache, digest(inputs), name)
	return result, b.locked(ctx, result, func() error {
		if _, err := os.Stat(result); err == nil {
			return nil
		}
		b.log.Printf("Building %s, once, into %s", name, filepath.Dir(result))
		// An interrupted build must not pass for a finished one.
		draft := result + ".new"
		if err := os.RemoveAll(draft); err != nil {
			return err
		}
		if err := build(draft); err != nil {
			return err
		}
		return os.Rename(draft, result)
	})
}

// linkerFlags stamp the Kubernetes version, which the binaries would
// otherwise report as 0.0.0, and drop debug data, which slows the linker.
func linkerFlags(version string) string {
	return "-s -w -X k8s.io/component-base/version.gitVersion=" + version
}

func (b *builder) compile(ctx context.Context, name, dir string, args ...string) error {
	done := make(chan error, 1)
	go func() {
		_, err := goTool(ctx, dir, append([]string{"build"}, args...)...)
		done <- err
	}()
	started := time.Now()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(progressInterval):
			b.log.Printf("  still building %s (%s)", name, time.Since(started).Round(time.Second))
		}
	}
}

// locked runs build while no other caller, in any process, builds the same binary.
func (b *builder) locked(ctx context.Context, binary string, build func() error) (err error) {
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return err
	}
	lock, err := syscall.Open(binary+".lock", syscall.O_CREAT|syscall.O_RDWR|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return fmt.Errorf("locking %s: %w", binary, err)
	}
	defer func() { err = errors.Join(err, syscall.Close(lock)) }()
	for attempt := 0; ; attempt++ {
		err := syscall.Flock(lock, syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return build()
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("locking %s: %w", binary, err)
		}
		if attempt == 1 {
			b.log.Printf("Waiting for another build of %s", filepath.Base(binary))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second):
		}
	}
}

func goTool(ctx context.Context, dir string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := command("go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if err := runChild(ctx, cmd); err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

package rig

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// The environment variables that replace programs which the rig would build.
const (
	// EnvEbb names an ebb binary.
	EnvEbb = "EBB_BINARY"
	// EnvAutoscaler names a Cluster Autoscaler binary with the externalgrpc provider.
	EnvAutoscaler = "CLUSTER_AUTOSCALER"
	// EnvKubernetes names a folder with kube-apiserver, kube-scheduler and kube-controller-manager.
	EnvKubernetes = "KUBERNETES_BIN_DIR"
)

// AutoscalerKind says which autoscaler a rig runs.
type AutoscalerKind string

// The kinds of autoscaler.
const (
	RealAutoscaler    AutoscalerKind = "real"
	StandInAutoscaler AutoscalerKind = "stand-in"
)

// Binaries are the paths of the programs that a rig runs.
type Binaries struct {
	Etcd              string
	APIServer         string
	Scheduler         string
	ControllerManager string
	Kwok              string
	Ebb               string
	Autoscaler        string
	AutoscalerKind    AutoscalerKind
}

// Overrides name programs to use as they are. An empty field means "build it".
type Overrides struct {
	Ebb           string
	Autoscaler    string
	KubernetesDir string
}

// OverridesFromEnv reads [EnvEbb], [EnvAutoscaler] and [EnvKubernetes].
func OverridesFromEnv() Overrides {
	return Overrides{Ebb: os.Getenv(EnvEbb), Autoscaler: os.Getenv(EnvAutoscaler), KubernetesDir: os.Getenv(EnvKubernetes)}
}

// Build finds or builds every program, and says on progress what takes time
// and which autoscaler it chose. It must run inside the checkout. Concurrent
// callers, also in other processes, share the work.
func Build(ctx context.Context, overrides Overrides, progress io.Writer) (Binaries, error) {
	b, err := newBuilder(ctx, progress)
	if err != nil {
		return Binaries{}, err
	}
	var binaries Binaries
	kubernetes := func(name string) string {
		if overrides.KubernetesDir == "" {
			return ""
		}
		return filepath.Join(overrides.KubernetesDir, name)
	}
	for _, program := range []struct {
		path           *string
		name, override string
		source         string
		build          func(ctx context.Context, name, source string) (string, error)
	}{
		{&binaries.Ebb, "ebb", overrides.Ebb, "./cmd/ebb", b.fromCheckout},
		{&binaries.Autoscaler, "standin", overrides.Autoscaler, "./e2e/standin", b.fromCheckout},
		{&binaries.Etcd, "etcd", "", "go.etcd.io/etcd/server/v3", b.fromControlPlane},
		{&binaries.APIServer, "kube-apiserver", kubernetes("kube-apiserver"), "k8s.io/kubernetes/cmd/kube-apiserver", b.fromControlPlane},
		{&binaries.Scheduler, "kube-scheduler", kubernetes("kube-scheduler"), "k8s.io/kubernetes/cmd/kube-scheduler", b.fromControlPlane},
		{&binaries.ControllerManager, "kube-controller-manager", kubernetes("kube-controller-manager"), "k8s.io/kubernetes/cmd/kube-controller-manager", b.fromControlPlane},
		{&binaries.Kwok, "kwok", "", "sigs.k8s.io/kwok/cmd/kwok", b.fromControlPlane},
	} {
		if program.override != "" {
			*program.path, err = findExecutable(program.override)
		} else {
			*program.path, err = program.build(ctx, program.name, program.source)
		}
		if err != nil {
			return Binaries{}, err
		}
	}
	if overrides.Autoscaler != "" {
		binaries.AutoscalerKind = RealAutoscaler
		b.log.Printf("Autoscaler: the real one, %s", binaries.Autoscaler)
	} else {
		binaries.AutoscalerKind = StandInAutoscaler
		b.log.Printf("Autoscaler: a stand-in. Set %s to run the real one.", EnvAutoscaler)
	}
	return binaries, nil
}

// BuildCommand builds one of the checkout's main packages, such as
// "./e2e/demo", and returns the binary's path.
func BuildCommand(ctx context.Context, source string, progress io.Writer) (string, error) {
	b, err := newBuilder(ctx, progress)
	if err != nil {
		return "", err
	}
	return b.fromCheckout(ctx, filepath.Base(source), source)
}

// BuildOnce returns the path of a file or a folder in the rig's cache. If that
// has none from the same inputs, build first makes it at the path that it is given.
func BuildOnce(ctx context.Context, name, inputs string, progress io.Writer, build func(draft string) error) (string, error) {
	b, err := newBuilder(ctx, progress)
	if err != nil {
		return "", err
	}
	return b.once(ctx, name, []byte(inputs), build)
}

func findExecutable(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", name, err)
	}
	return filepath.Abs(path)
}

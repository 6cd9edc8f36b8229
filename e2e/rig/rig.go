// Package rig runs a real Kubernetes control plane on loopback, with kwok in
// place of the kubelets, and runs Ebb and an autoscaler against it.
//
// Every program is a child process that ends with the caller, however the
// caller ends.
package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Namespace is where Ebb and the autoscaler keep their state.
const Namespace = "kube-system"

// Rig is one control plane and the programs that run against it.
type Rig struct {
	// Client and Config act as [UserTest], who may do anything.
	Client kubernetes.Interface
	Config *rest.Config
	// APIServer can be stopped and started again. It keeps its port and its data.
	APIServer *Process

	dir       string
	binaries  Binaries
	waitLimit time.Duration

	mu        sync.Mutex
	processes []*Process
	ports     []io.Closer
	// holders are keyed by the IDs of their tokens.
	holders map[string]User
}

// Start starts a whole control plane that keeps its data and logs in dir.
func Start(ctx context.Context, binaries Binaries, dir string) (*Rig, error) {
	r, err := StartAPIServer(ctx, binaries, dir)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(r.StartKubelets(), r.StartControllers(ctx)); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// StartAPIServer starts only etcd and the API server, so that objects can be
// loaded before anything reacts to them. [Rig.StartKubelets] and
// [Rig.StartControllers] start the rest.
func StartAPIServer(ctx context.Context, binaries Binaries, dir string) (*Rig, error) {
	return start(binaries, dir, func(r *Rig) error {
		// No container runs, so a pod needs no account.
		if err := r.startAPIServer(ctx, "--disable-admission-plugins=ServiceAccount"); err != nil {
			return err
		}
		return r.openAccount(ctx)
	})
}

// start leaves nothing running if the steps fail.
func start(binaries Binaries, dir string, steps func(*Rig) error) (*Rig, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := &Rig{dir: dir, binaries: binaries, holders: map[string]User{}}
	if err := steps(r); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close kills every process and frees the ports. The files stay.
func (r *Rig) Close() error {
	var errs []error
	for _, process := range slices.Backward(r.Processes()) {
		errs = append(errs, process.Kill())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, port := range r.ports {
		errs = append(errs, port.Close())
	}
	r.ports = nil
	return errors.Join(errs...)
}

// Processes returns every process that the rig has started, oldest first.
func (r *Rig) Processes() []*Process {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.processes)
}

// Crashes returns an error for each process that has ended without being told to.
func (r *Rig) Crashes() error {
	var errs []error
	for _, process := range r.Processes() {
		errs = append(errs, process.crash())
	}
	return errors.Join(errs...)
}

func (r *Rig) launch(name, binary string, args ...string) (*Process, error) {
	return r.Launch(nil, name, binary, args...)
}

// Launch starts any program as one of the rig's. Each of env is NAME=value.
func (r *Rig) Launch(env []string, name, binary string, args ...string) (*Process, error) {
	process, err := r.register(env, name, binary, args)
	if err != nil {
		return nil, err
	}
	return process, process.Start()
}

func (r *Rig) register(env []string, name, binary string, args []string) (*Process, error) {
	process := &Process{Name: name, binary: binary, args: args, env: append(r.environment(), env...), dir: r.dir, logFile: r.path(name + ".log")}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.processes, func(p *Process) bool { return p.Name == name }) {
		return nil, fmt.Errorf("the rig already has a process named %s", name)
	}
	r.processes = append(r.processes, process)
	return process, nil
}

// environment keeps the caller's kubeconfig, proxies and cloud credentials
// away from the children.
func (r *Rig) environment() []string {
	return []string{"HOME=" + r.dir, "PATH=" + os.Getenv("PATH")}
}

func (r *Rig) path(name string) string { return filepath.Join(r.dir, name) }

// write replaces a file in one step, so that a reader never sees half of it.
func (r *Rig) write(name string, content []byte) error {
	draft := r.path(name + ".new")
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, r.path(name))
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/driver"
)

// backendNone is for an Ebb that has no credentials for the cloud.
const backendNone = "none"

// backendChoice is --backend, with the flags of every back end.
type backendChoice struct {
	*choice[string]
	cmd     *cobra.Command
	drivers map[string]driver.Driver
	cache   pools.CacheOptions
}

func addBackendFlags(cmd *cobra.Command) *backendChoice {
	b := &backendChoice{cmd: cmd, drivers: map[string]driver.Driver{}}
	names := []string{backendNone}
	for _, d := range newDrivers() {
		d.AddFlags(cmd.Flags())
		b.drivers[d.Name()], names = d, append(names, d.Name())
	}
	b.choice = addChoice(cmd, "backend", "", "who owns the node groups (upstream if --upstream-address is given)", names...)
	return b
}

// open returns the chosen back end behind a cache, which is nil for none, and a function that closes it.
func (b *backendChoice) open(ctx context.Context, access *clusterAccess, log logr.Logger) (_ *pools.Cache, closeBackend func(), _ error) {
	if flags := b.cmd.Flags(); !flags.Changed("backend") && flags.Changed("upstream-address") {
		b.value = "upstream"
	}
	if err := b.checkStrayFlags(); err != nil || b.value == backendNone {
		return nil, func() {}, err
	}
	backend, err := b.drivers[b.value].Open(ctx, b.host(access, log))
	if err != nil {
		return nil, nil, err
	}
	return pools.NewCache(backend, b.cache), func() {
		if closer, ok := backend.(io.Closer); ok {
			_ = closer.Close() // The process is ending.
		}
	}, nil
}

// host puts the back end's name on its log lines and on its requests.
func (b *backendChoice) host(access *clusterAccess, log logr.Logger) driver.Host {
	return driver.Host{
		Logger:     log.WithName(b.value),
		Namespace:  access.namespace,
		Client:     func() (kubernetes.Interface, error) { return access.client(b.value) },
		RESTConfig: func() (*rest.Config, error) { return access.restConfig(b.value) },
		RESTConfigFrom: func(kubeconfig, context string) (*rest.Config, error) {
			other := newClusterAccess()
			other.kubectl.KubeConfig, other.kubectl.Context = &kubeconfig, &context
			return other.restConfig(b.value)
		},
	}
}

// checkStrayFlags catches the flags of a back end that was not chosen.
func (b *backendChoice) checkStrayFlags() (err error) {
	b.cmd.Flags().Visit(func(flag *pflag.Flag) {
		if owner, _, _ := strings.Cut(flag.Name, "-"); b.drivers[owner] != nil && owner != b.value {
			err = errors.Join(err, fmt.Errorf("--%s has no use with --backend %s", flag.Name, b.value))
		}
	})
	return err
}

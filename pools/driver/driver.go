// Package driver is how the ebb command configures and opens a back end, without knowing its cloud.
package driver

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/ebb-autoscaler/ebb/pools"
)

// Driver holds the flags of one back end, and makes the back end from them.
type Driver interface {
	// Name is the value of --backend that chooses the driver. It has no dash.
	Name() string
	// AddFlags binds the driver's flags, each of which starts with its name and a dash.
	AddFlags(flags *pflag.FlagSet)
	// Open checks the flags and returns the back end, without calling the cloud.
	// One that is an [io.Closer] is closed when the command ends.
	Open(ctx context.Context, host Host) (pools.Backend, error)
}

// Host is what the command lends to a back end. Its functions read a kubeconfig
// only when they are called, so a back end that calls none needs none.
type Host struct {
	Logger logr.Logger
	// Namespace is Ebb's own.
	Namespace string
	// Client and RESTConfig reach the cluster that Ebb looks after.
	Client     func() (kubernetes.Interface, error)
	RESTConfig func() (*rest.Config, error)
	// RESTConfigFrom reaches another cluster. An empty context is the file's current one.
	RESTConfigFrom func(kubeconfig, context string) (*rest.Config, error)
}

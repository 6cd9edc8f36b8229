package clusterapi

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/driver"
)

// Driver opens the back end from the --clusterapi flags.
type Driver struct {
	options Options
	// kubeconfig and context choose the management cluster.
	kubeconfig, context string
}

// Name implements [driver.Driver].
func (*Driver) Name() string { return "clusterapi" }

// AddFlags implements [driver.Driver].
func (d *Driver) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&d.options.Cluster, "clusterapi-cluster", "", "name of the Cluster object that describes this cluster")
	flags.StringVar(&d.options.Namespace, "clusterapi-namespace", metav1.NamespaceDefault, "namespace of that Cluster")
	flags.StringVar(&d.kubeconfig, "clusterapi-kubeconfig", "", "kubeconfig file of the management cluster (default: this cluster manages itself)")
	flags.StringVar(&d.context, "clusterapi-context", "", "context to use in that file")
	flags.StringSliceVar(&d.options.DeletableMachinePools, "clusterapi-deletable-machine-pools", []string{"AzureMachinePool"},
		"kinds of MachinePool infrastructure that remove the Machine marked for deletion")
}

// Open implements [driver.Driver].
func (d *Driver) Open(_ context.Context, host driver.Host) (pools.Backend, error) {
	if d.options.Cluster == "" {
		return nil, errors.New("--backend clusterapi needs --clusterapi-cluster")
	}
	config, err := d.managementConfig(host)
	if err != nil {
		return nil, err
	}
	backend, err := New(config, d.options)
	if err != nil {
		return nil, fmt.Errorf("--backend clusterapi: %w", err)
	}
	return backend, nil
}

func (d *Driver) managementConfig(host driver.Host) (*rest.Config, error) {
	if d.kubeconfig == "" {
		if d.context != "" {
			return nil, errors.New("--clusterapi-context needs --clusterapi-kubeconfig")
		}
		return host.RESTConfig()
	}
	config, err := host.RESTConfigFrom(d.kubeconfig, d.context)
	if err != nil {
		return nil, fmt.Errorf("--clusterapi-kubeconfig %s: %w", d.kubeconfig, err)
	}
	return config, nil
}

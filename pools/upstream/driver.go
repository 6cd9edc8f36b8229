package upstream

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/driver"
)

// Driver opens the back end from the --upstream flags.
type Driver struct{ config Config }

// Name implements [driver.Driver].
func (*Driver) Name() string { return "upstream" }

// AddFlags implements [driver.Driver].
func (d *Driver) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&d.config.Address, "upstream-address", "", "the externalgrpc provider to wrap: host:port or unix:///path")
	flags.StringVar(&d.config.CertFile, "upstream-cert", "", "client certificate for the upstream")
	flags.StringVar(&d.config.KeyFile, "upstream-key", "", "key of that certificate")
	flags.StringVar(&d.config.CAFile, "upstream-ca", "", "authority of the upstream's certificate")
}

// Open implements [driver.Driver].
func (d *Driver) Open(_ context.Context, host driver.Host) (pools.Backend, error) {
	if d.config.Address == "" {
		return nil, errors.New("--backend upstream needs --upstream-address")
	}
	d.config.Logger = host.Logger
	return Dial(d.config)
}

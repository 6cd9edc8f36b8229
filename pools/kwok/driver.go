package kwok

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/driver"
)

// Driver opens the back end from the cluster that Ebb looks after.
type Driver struct{}

// Name implements [driver.Driver].
func (*Driver) Name() string { return "kwok" }

// AddFlags implements [driver.Driver].
func (*Driver) AddFlags(*pflag.FlagSet) {}

// Open implements [driver.Driver].
func (*Driver) Open(_ context.Context, host driver.Host) (pools.Backend, error) {
	client, err := host.Client()
	if err != nil {
		return nil, err
	}
	return New(client, host.Namespace), nil
}

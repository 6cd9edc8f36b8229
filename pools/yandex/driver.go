package yandex

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"github.com/yandex-cloud/go-sdk/v2/credentials"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/driver"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// Driver opens the back end from the --yandex flags.
type Driver struct {
	config     backendConfig
	nodeGroups []string

	keyFile, tokenFile     string
	instanceServiceAccount bool
}

// Name implements [driver.Driver].
func (*Driver) Name() string { return "yandex" }

// AddFlags implements [driver.Driver].
func (d *Driver) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&d.config.ClusterID, "yandex-cluster-id", "", "ID of the Managed Kubernetes cluster")
	flags.StringVar(&d.keyFile, "yandex-key-file", "", "a service account's authorized key, in JSON")
	flags.StringVar(&d.tokenFile, "yandex-token-file", "", "a file with an IAM token, read again for each call")
	flags.BoolVar(&d.instanceServiceAccount, "yandex-instance-service-account", false, "use the service account of the machine that Ebb runs on")
	flags.StringArrayVar(&d.nodeGroups, "yandex-node-group", nil, "give a fixed-size node group to the autoscaler: MIN:MAX:NAME or MIN:MAX:ID (repeatable)")
	flags.BoolVar(&d.config.DeleteInstances, "yandex-delete-instances", false, "delete machines through their instance group, which Yandex does not document for node groups")
	flags.StringVar(&d.config.Endpoint, "yandex-endpoint", "api.cloud.yandex.net:443", "the API's host:port")
	flags.BoolVar(&d.config.Plaintext, "yandex-plaintext", false, "use no TLS, for an endpoint on loopback")
}

// Open implements [driver.Driver].
func (d *Driver) Open(_ context.Context, host driver.Host) (_ pools.Backend, err error) {
	config := d.config
	config.Logger = host.Logger
	if config.ClusterID == "" {
		return nil, errors.New("--backend yandex needs --yandex-cluster-id")
	}
	if config.Bounds, err = d.bounds(); err != nil {
		return nil, err
	}
	if config.Credentials, err = d.credentials(); err != nil {
		return nil, err
	}
	backend, err := newBackend(config)
	if err != nil {
		return nil, fmt.Errorf("--backend yandex: %w", err)
	}
	return backend, nil
}

func (d *Driver) bounds() (map[string]kit.Bounds, error) {
	byGroup := map[string]kit.Bounds{}
	for _, value := range d.nodeGroups {
		parts := strings.Split(value, ":")
		if len(parts) != 3 || parts[2] == "" {
			return nil, fmt.Errorf("--yandex-node-group %q is not MIN:MAX:NAME", value)
		}
		bounds, err := kit.ParseBounds(kit.Size{Name: "the minimum", Text: parts[0]}, kit.Size{Name: "the maximum", Text: parts[1]})
		if err != nil {
			return nil, fmt.Errorf("--yandex-node-group %q: %w", value, err)
		}
		group := parts[2]
		if _, repeated := byGroup[group]; repeated {
			return nil, fmt.Errorf("--yandex-node-group names %q twice", group)
		}
		byGroup[group] = bounds
	}
	return byGroup, nil
}

// credentials has no default: every pod on a node can use the node's service
// account, so giving that one the right to resize is a choice to spell out.
func (d *Driver) credentials() (creds credentials.Credentials, err error) {
	switch hasKey, hasToken := d.keyFile != "", d.tokenFile != ""; {
	case hasKey && !hasToken && !d.instanceServiceAccount:
		if creds, err = credentials.ServiceAccountKeyFile(d.keyFile); err != nil {
			return nil, fmt.Errorf("--yandex-key-file: %w", err)
		}
		return creds, nil
	case hasToken && !hasKey && !d.instanceServiceAccount:
		if creds, err = newTokenFile(d.tokenFile); err != nil {
			return nil, fmt.Errorf("--yandex-token-file: %w", err)
		}
		return creds, nil
	case d.instanceServiceAccount && !hasKey && !hasToken:
		return credentials.InstanceServiceAccount(), nil
	}
	return nil, errors.New("--backend yandex needs exactly one of --yandex-key-file, --yandex-token-file and --yandex-instance-service-account")
}

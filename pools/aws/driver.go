package aws

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/pflag"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/driver"
)

// Driver opens the back end from the --aws flags.
type Driver struct {
	options  backendOptions
	region   string
	endpoint string
}

// Name implements [driver.Driver].
func (*Driver) Name() string { return "aws" }

// AddFlags implements [driver.Driver].
func (d *Driver) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&d.options.Cluster, "aws-cluster", "", "the cluster's name, as in the tag kubernetes.io/cluster/NAME")
	flags.StringVar(&d.region, "aws-region", "", "the cluster's region (default $AWS_REGION, or the profile's)")
	flags.StringVar(&d.endpoint, "aws-endpoint", "", "one URL for Auto Scaling, EC2 and EKS, in place of AWS's own")
	flags.StringSliceVar(&d.options.AutoscalerTags, "aws-autoscaler-tags", nil,
		"key or key=value: a group without all of these is fixed-size (default the two under k8s.io/cluster-autoscaler/ that EKS adds)")
	flags.BoolVar(&d.options.AllowAZRebalance, "aws-allow-az-rebalance", false,
		"also shrink groups that rebalance their zones, where AWS may then replace another node")
	flags.BoolVar(&d.options.IgnoreInstanceRefresh, "aws-ignore-instance-refresh", false,
		"do not ask whether an instance refresh is replacing a group's machines")
}

// Open implements [driver.Driver].
func (d *Driver) Open(ctx context.Context, host driver.Host) (pools.Backend, error) {
	if d.options.Cluster == "" {
		return nil, errors.New("--backend aws needs --aws-cluster")
	}
	if d.endpoint != "" {
		endpoint, err := url.Parse(d.endpoint)
		if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
			return nil, fmt.Errorf("--aws-endpoint must be an http or https URL, not %q", d.endpoint)
		}
	}
	// Credentials are looked for at the first call, not here.
	sdk, err := config.LoadDefaultConfig(ctx, config.WithRegion(d.region), config.WithAppID("ebb"))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if sdk.Region == "" {
		return nil, errors.New("--backend aws needs --aws-region or AWS_REGION")
	}
	if d.endpoint != "" {
		sdk.BaseEndpoint = &d.endpoint
	}
	d.options.Logger = host.Logger
	return newBackend(sdk, d.options)
}

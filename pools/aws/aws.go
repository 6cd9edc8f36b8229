// Package aws is the back end for EC2 Auto Scaling groups, including those
// behind EKS managed node groups.
//
// Sizes and machines always come from the Auto Scaling group. EKS is asked only
// for what it owns: a managed group's minimum, labels, taints and updates.
package aws

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
	"github.com/ebb-autoscaler/ebb/pools/internal/panics"
)

const (
	defaultRecheck  = time.Minute
	defaultPatience = 10 * time.Second
	// detailsTimeout keeps a slow answer about one group from holding back the sizes of all.
	detailsTimeout = 10 * time.Second
	// instanceTypeLife is long because an instance type never changes.
	instanceTypeLife = 24 * time.Hour
)

// backendOptions configure a [backend]. Only Cluster is required.
type backendOptions struct {
	// Cluster is the cluster's name, as the tags of its groups spell it.
	Cluster string
	// AutoscalerTags, each "key" or "key=value", are all on every group that the
	// autoscaler manages. The default is the two that EKS adds.
	AutoscalerTags []string
	// AllowAZRebalance accepts that AWS may answer a deletion by replacing a machine in another zone.
	AllowAZRebalance bool
	// IgnoreInstanceRefresh stops Ebb from asking whether an instance refresh is running.
	IgnoreInstanceRefresh bool
	// Recheck is how long upgrades, scaling policies and templates are cached. The default is 1m.
	Recheck time.Duration
	// Patience is how long to look for the effect of a termination whose reply was lost. The default is 10s.
	Patience time.Duration
	Logger   logr.Logger
}

// backend reads and resizes one cluster's Auto Scaling groups.
type backend struct {
	options        backendOptions
	region         string
	autoscalerTags tagSelector

	autoscaling *autoscaling.Client
	eks         *eks.Client
	ec2         catalog

	upgrades      kit.Memo[string, bool]
	policies      kit.Memo[struct{}, sets.Set[string]]
	templates     kit.Memo[string, *corev1.Node]
	instanceTypes kit.Memo[string, hardware]

	// writing is keyed by the name of the Auto Scaling group.
	writing kit.Locks[string]

	// mu is never held while AWS is called.
	mu sync.Mutex
	// known is the latest listing.
	known map[pools.ID]group
	// histories is keyed by the name of the Auto Scaling group.
	histories map[string]*history
}

var (
	_ pools.Backend       = (*backend)(nil)
	_ pools.MinimumSetter = (*backend)(nil)
	_ pools.GPUDescriber  = (*backend)(nil)
)

// newBackend returns a back end that uses the region, credentials and endpoint in config. It calls nothing.
func newBackend(config aws.Config, options backendOptions) (*backend, error) {
	autoscalerTags, err := newAutoscalerSelector(options.Cluster, options.AutoscalerTags)
	if err != nil {
		return nil, err
	}
	options.Recheck = cmp.Or(options.Recheck, defaultRecheck)
	options.Patience = cmp.Or(options.Patience, defaultPatience)
	return &backend{
		options:        options,
		region:         config.Region,
		autoscalerTags: autoscalerTags,
		autoscaling:    autoscaling.NewFromConfig(config),
		eks:            eks.NewFromConfig(config),
		ec2:            newCatalog(config),
		upgrades:       kit.Memo[string, bool]{Life: options.Recheck, DenialLife: options.Recheck},
		policies:       kit.Memo[struct{}, sets.Set[string]]{Life: options.Recheck, DenialLife: options.Recheck},
		templates:      kit.Memo[string, *corev1.Node]{Life: options.Recheck, DenialLife: options.Recheck},
		instanceTypes:  kit.Memo[string, hardware]{Life: instanceTypeLife, DenialLife: options.Recheck},
		histories:      map[string]*history{},
	}, nil
}

// Pools reads every group of the cluster. Only the listing has to succeed: a
// group whose details cannot be read can still grow, and says why Ebb must not shrink it.
func (b *backend) Pools(ctx context.Context) ([]pools.Pool, error) {
	groups, err := b.discover(ctx)
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, detailsTimeout)
	defer cancel()
	var withPolicies sets.Set[string]
	policiesErr := panics.Catch(ctx, func() (err error) {
		withPolicies, err = b.groupsWithPolicies(ctx)
		return err
	})
	return kit.ReadPools(ctx, groups, func(g group) pools.ID { return g.id }, func(g group) (pools.Pool, error) {
		pool := g.pool(nil)
		detailsErr := panics.Catch(ctx, func() error {
			upgrading, err := b.isUpgrading(ctx, g)
			pool = g.pool(b.launchFailure(ctx, g))
			pool.Upgrading = upgrading
			return err
		})
		pool.Deletion = b.deletion(g, withPolicies.Has(g.name), cmp.Or(policiesErr, detailsErr))
		return pool, nil
	})
}

// write runs one change at a time to a group, which it reads afresh first.
func (b *backend) write(ctx context.Context, id pools.ID, change func(group) error) error {
	g, err := b.find(ctx, id)
	if err != nil {
		return err
	}
	defer b.writing.Lock(g.name)()

	if g, err = b.reread(ctx, g); err != nil {
		return err
	}
	if err := kit.CheckObstacle(g.unfit()); err != nil {
		return err
	}
	return change(g)
}

// Package yandex is the back end for the node groups of Yandex Managed Service
// for Kubernetes.
//
// A node group holds the settings, and a Compute instance group behind it holds
// the machines and the live target. A group with an auto_scale policy belongs to
// Yandex's own autoscaler, and only its minimum can be changed here. One with a
// fixed_scale policy is fixed, unless it is given bounds.
package yandex

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/compute/v1/instancegroup"
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/operation"
	"github.com/yandex-cloud/go-sdk/v2/credentials"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// defaultPatience ends before the autoscaler gives up on a call.
const defaultPatience = 3 * time.Second

// backendConfig says which cluster to manage, and how to reach its cloud.
type backendConfig struct {
	ClusterID   string
	Credentials credentials.Credentials
	// Endpoint is the host:port of the service that lists the addresses of the others.
	Endpoint string
	// Plaintext turns TLS off. Every address must then be a loopback IP address.
	Plaintext bool
	// Bounds gives fixed_scale groups, by ID or name, to the autoscaler. It overrides their labels.
	Bounds map[string]kit.Bounds
	// DeleteInstances lets DeleteNodes delete machines through the instance
	// group, which Yandex does not document for a cluster's groups.
	DeleteInstances bool
	// Patience is how long a write waits for the instance group to show an
	// earlier one. The default is 3s.
	Patience time.Duration
	Logger   logr.Logger
}

// backend reads and resizes the node groups of one cluster.
type backend struct {
	config backendConfig
	conn   *connection

	clusters       k8s.ClusterServiceClient
	nodeGroups     k8s.NodeGroupServiceClient
	instanceGroups instancegroup.InstanceGroupServiceClient
	operations     operation.OperationServiceClient

	// cluster is read once, for its folder and its nodes' subnet mask.
	cluster  kit.Memo[struct{}, *k8s.Cluster]
	accepted acceptedChanges
	// writing keeps a check and its write together, since the API has no conditional write.
	writing kit.Locks[pools.ID]
	// warned holds the warnings that have been logged.
	warned sync.Map
}

var (
	_ pools.Backend       = (*backend)(nil)
	_ pools.MinimumSetter = (*backend)(nil)
)

// newBackend checks the endpoint, and calls nothing yet.
func newBackend(config backendConfig) (*backend, error) {
	if err := checkAddress(config.Endpoint, config.Plaintext); err != nil {
		return nil, err
	}
	config.Patience = cmp.Or(config.Patience, defaultPatience)
	conn := &connection{endpoint: config.Endpoint, plaintext: config.Plaintext, credentials: config.Credentials}
	return &backend{
		config:         config,
		conn:           conn,
		clusters:       k8s.NewClusterServiceClient(conn),
		nodeGroups:     k8s.NewNodeGroupServiceClient(conn),
		instanceGroups: instancegroup.NewInstanceGroupServiceClient(conn),
		operations:     operation.NewOperationServiceClient(conn),
	}, nil
}

// Close drops the connections. Operations that the cloud has accepted go on.
func (b *backend) Close() error {
	return b.conn.close()
}

// warnOnce logs a mistake in the set-up, which every read would find again.
func (b *backend) warnOnce(warning string) {
	if _, logged := b.warned.LoadOrStore(warning, true); !logged {
		b.config.Logger.Error(errors.New(warning), "Check the set-up of the node groups")
	}
}

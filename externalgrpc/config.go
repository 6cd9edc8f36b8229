// Package externalgrpc serves the Cluster Autoscaler's external cloud-provider
// contract, for releases 1.30 to 1.36, from a [pools.Cache]. It also serves the
// autoscaler's gRPC expander.
package externalgrpc

import (
	"github.com/go-logr/logr"

	"github.com/ebb-autoscaler/ebb/pools"
)

// DefaultAddress is where an autoscaler in the same pod finds the server.
const DefaultAddress = "127.0.0.1:8086"

// Config describes a [Server].
type Config struct {
	// Address is host:port or unix:///path, and [DefaultAddress] if empty. Any
	// host but a loopback one needs TLS.
	Address string
	TLS     TLSFiles
	// Pools is required. The caller runs it.
	Pools *pools.Cache
	// Policy is optional. Without one, the back end's own answers are served,
	// and the pools that it calls fixed or the cloud's to scale are hidden.
	Policy    Policy
	Observers Observers
	Logger    logr.Logger
}

// TLSFiles names the PEM files for mutual TLS: all three, or none for
// plaintext. They are read again for every new connection.
type TLSFiles struct {
	CertFile     string
	KeyFile      string
	ClientCAFile string
}

// Policy is how Ebb changes the back end's answers. Its methods answer from
// memory, and are called concurrently.
type Policy interface {
	// Hidden reports whether the autoscaler must not see a pool. The nodes of a
	// hidden pool are unmanaged, and its ID is unknown.
	Hidden(pool pools.Pool) bool
	// PoolMinimum is the minSize in NodeGroups.
	PoolMinimum(pool pools.Pool) int
	// NodeMinimum is the minSize in the named node's NodeGroupForNode reply.
	NodeMinimum(pool pools.Pool, node string) int
	// CheckDelete refuses a DeleteNodes call, with FailedPrecondition, by
	// returning an error. It is given only nodes of the pool that are not being
	// deleted already, and the pool as every earlier write left it.
	CheckDelete(pool pools.Pool, nodes []pools.Node) error
	// HourlyPrice is the price of one of a pool's nodes. A known one is positive.
	HourlyPrice(id pools.ID) (price float64, known bool)
}

// MachinePricer is a [Policy] that can price a machine by its labels too.
type MachinePricer interface {
	// MachinePrice is the hourly price of a node of a pool, which may be "". A known one is positive.
	MachinePrice(id pools.ID, labels map[string]string) (price float64, known bool)
}

// priceOf returns what a policy knows of the price of a pool's machine.
func priceOf(policy Policy, id pools.ID, labels map[string]string) (price float64, known bool) {
	if pricer, ok := policy.(MachinePricer); ok {
		return pricer.MachinePrice(id, labels)
	}
	return policy.HourlyPrice(id)
}

// backendPolicy leaves the back end's answers as they are.
type backendPolicy struct{}

func (backendPolicy) Hidden(pool pools.Pool) bool                { return pool.Scaling.IsHidden() }
func (backendPolicy) PoolMinimum(pool pools.Pool) int            { return pool.MinSize }
func (backendPolicy) NodeMinimum(pool pools.Pool, _ string) int  { return pool.MinSize }
func (backendPolicy) CheckDelete(pools.Pool, []pools.Node) error { return nil }
func (backendPolicy) HourlyPrice(pools.ID) (float64, bool)       { return 0, false }

func orBackendPolicy(policy Policy) Policy {
	if policy == nil {
		return backendPolicy{}
	}
	return policy
}

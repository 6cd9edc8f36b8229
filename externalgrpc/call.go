package externalgrpc

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/pools"
)

// Call is one answered call from the autoscaler.
type Call struct {
	// Method is the RPC's name without its service, as in "NodeGroupForNode".
	Method   string
	Start    time.Time
	Duration time.Duration
	Code     codes.Code
	Err      error

	// Pool and Nodes are those that the call was about, if any.
	Pool  pools.ID
	Nodes []string
	// Change is empty for a read.
	Change ChangeKind
	// Delta is the change in the target that was asked for. It is negative for
	// Decreased and Deleted.
	Delta int
	// Chosen are the groups that the expander chose.
	Chosen []string
	// Alterations are where the answer is not the back end's. Only NodeGroups can have several.
	Alterations []Alteration
}

// Failed reports whether the answer was an error. To a read, Unimplemented is
// none: it tells the autoscaler to use its defaults.
func (c Call) Failed() bool {
	return c.Err != nil && (c.Code != codes.Unimplemented || c.Change != "")
}

// ChangeKind says what a call was to bring about.
type ChangeKind string

// The kinds of change.
const (
	Increased ChangeKind = "Increased"
	Decreased ChangeKind = "Decreased"
	Deleted   ChangeKind = "Deleted"
	// Expanded is the expander's choice of a pool to grow.
	Expanded ChangeKind = "Expanded"
)

// Alteration is what a [Policy] made of the back end's answer about one pool.
type Alteration struct {
	Kind AlterationKind
	Pool pools.ID
	// Minimums is set for a [PoolMinimum] or a [NodeMinimum].
	Minimums Minimums
}

// Minimums are a pool's minimum as three parties see it.
type Minimums struct {
	// Real is the back end's own.
	Real int
	// Pool is what the policy reports for the pool as a whole.
	Pool int
	// Reported is what this answer said.
	Reported int
}

// AlterationKind says how an answer was changed.
type AlterationKind string

// The kinds of alteration.
const (
	// HiddenPool: the pool was left out, or its node was called unmanaged.
	HiddenPool AlterationKind = "HiddenPool"
	// PoolMinimum: the whole pool has a minimum other than the back end's.
	PoolMinimum AlterationKind = "PoolMinimum"
	// NodeMinimum: one node got a minimum other than its pool's, to let it go or to keep it.
	NodeMinimum AlterationKind = "NodeMinimum"
	// RefusedDeletion: the back end was not asked to delete the nodes.
	RefusedDeletion AlterationKind = "RefusedDeletion"
)

func changeOf(request any) ChangeKind {
	switch request.(type) {
	case *protos.NodeGroupIncreaseSizeRequest:
		return Increased
	case *protos.NodeGroupDecreaseTargetSizeRequest:
		return Decreased
	case *protos.NodeGroupDeleteNodesRequest:
		return Deleted
	case *protos.BestOptionsRequest:
		return Expanded
	}
	return ""
}

// describe fills in what a request is about.
func (c *Call) describe(request any) {
	if named, ok := request.(interface{ GetId() string }); ok {
		c.Pool = pools.ID(named.GetId())
	}
	switch request := request.(type) {
	case *protos.NodeGroupForNodeRequest:
		c.Nodes = []string{request.GetNode().GetName()}
	case interface{ GetDelta() int32 }:
		c.Delta = int(request.GetDelta())
	case *protos.NodeGroupDeleteNodesRequest:
		c.Delta = -len(request.GetNodes())
		for _, node := range request.GetNodes() {
			c.Nodes = append(c.Nodes, node.GetName())
		}
	}
}

func (c *Call) alter(kind AlterationKind, pool pools.ID) {
	c.Alterations = append(c.Alterations, Alteration{Kind: kind, Pool: pool})
}

// reportMinimum notes a minimum that is not simply the back end's.
func (c *Call) reportMinimum(pool pools.ID, minimums Minimums) {
	switch {
	case minimums.Reported != minimums.Pool:
		c.Alterations = append(c.Alterations, Alteration{Kind: NodeMinimum, Pool: pool, Minimums: minimums})
	case minimums.Reported != minimums.Real:
		c.Alterations = append(c.Alterations, Alteration{Kind: PoolMinimum, Pool: pool, Minimums: minimums})
	}
}

type callKey struct{}

// callOf returns the record to which a handler adds what only it knows. It is
// for the handler's own goroutine.
func callOf(ctx context.Context) *Call { return ctx.Value(callKey{}).(*Call) }

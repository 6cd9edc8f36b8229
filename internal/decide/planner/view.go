package planner

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// View is an [Input] with its nodes sorted into pools. It works out the rest
// when asked and remembers it, so it is not safe for concurrent use.
type View struct {
	Input
	Holds *holds.Checker

	// nodes are in the order of Cluster.Nodes.
	nodes      []*node
	nodeByName map[string]*node
	claimed    []*node
	pools      []*pool
	scale      simulator.Scale
	// hasPlaceholders spares most clusters the search for one.
	hasPlaceholders func() bool
	// hasMixedNodes is false if a pod that starts on one node starts on any.
	hasMixedNodes bool
	provenImages  func() sets.Set[imageOn]
	closedWindow  func() []verdict.Reason
	// unrecovered keep every drain from starting.
	unrecovered []verdict.Reason
}

type pool struct {
	state.PoolFacts
	configured settings.Pool
	stored     state.Pool
	nodes      []*node
	enabled    bool
	fixed      bool
	// minimum is the one that the autoscaler is told.
	minimum int
	// serving counts the Ready, uncordoned nodes that nobody is removing.
	serving int
	newest  time.Time
	// upgradeSign is empty unless the pool is being upgraded.
	upgradeSign string
}

type node struct {
	*corev1.Node
	index int
	// pool is nil for a node that is in none.
	pool *pool
	// claim is nil on an unclaimed node, and when claimErr is set.
	claim      *marks.Claim
	claimErr   error
	spot       bool
	serverless bool
	platform   cluster.Platform
	// taints are its hardTaints.
	taints string
	// closed is empty if the node is a destination.
	closed closure

	holds      []verdict.Reason
	holdsKnown bool
	// These are nil until asked for.
	load   *load
	movers []*mover
}

// Look returns the View of an Input.
func Look(in Input) *View {
	v := &View{Input: in, Holds: holds.New(in.Cluster, in.Settings, in.Now), nodeByName: map[string]*node{}}
	for i, object := range in.Cluster.Nodes {
		n := &node{Node: object, index: i, spot: cluster.IsSpot(object), taints: hardTaints(object)}
		n.serverless, n.platform = cluster.Serverless(object) != "", cluster.PlatformOf(object)
		n.claim, n.claimErr = marks.OwnClaimOf(object, in.Namespace)
		v.nodes = append(v.nodes, n)
		v.nodeByName[n.Name] = n
		v.hasMixedNodes = v.hasMixedNodes || n.serverless || n.platform != v.nodes[0].platform
		if marks.IsClaimed(object) {
			v.claimed = append(v.claimed, n)
		}
	}
	v.hasPlaceholders = sync.OnceValue(func() bool { return slices.ContainsFunc(in.Cluster.Pods, v.isPlaceholder) })
	v.provenImages = sync.OnceValue(v.findProvenImages)
	v.closedWindow = sync.OnceValue(v.findClosedWindow)
	for _, facts := range in.Pools {
		v.pools = append(v.pools, v.newPool(facts))
	}
	for _, n := range v.nodes {
		n.closed = closureOf(n)
	}
	v.heedUndoneDrains()
	return v
}

func (v *View) newPool(facts state.PoolFacts) *pool {
	p := &pool{PoolFacts: facts, configured: v.Settings.Pool(facts.Name), stored: v.State.Pools[facts.Name]}
	p.enabled = v.State.IsPoolEnabled(p.configured)
	p.fixed = facts.Fixed || p.configured.Fixed
	p.minimum = p.stored.Lowering.Minimum(p.sizes())
	for _, name := range facts.Nodes {
		n := v.nodeByName[name]
		if n == nil {
			continue
		}
		n.pool, p.nodes = p, append(p.nodes, n)
		if n.isServing() {
			p.serving++
		}
		if created := n.CreationTimestamp.UTC(); created.After(p.newest) {
			p.newest = created
		}
	}
	p.upgradeSign = upgradeSign(p)
	return p
}

func (p *pool) sizes() state.Sizes {
	return state.Sizes{Backend: p.MinSize, Configured: p.configured.MinSize, Target: p.TargetSize}
}

func (n *node) isServing() bool {
	return cluster.IsNodeReady(n.Node) && !n.Spec.Unschedulable && !marks.IsBeingDeleted(n.Node) && !marks.IsClaimed(n.Node)
}

func (n *node) poolName() string {
	if n.pool == nil {
		return ""
	}
	return n.pool.Name
}

func (v *View) holdsOn(n *node) []verdict.Reason {
	if !n.holdsKnown {
		n.holds, n.holdsKnown = v.Holds.Node(n.Node), true
	}
	return n.holds
}

// IsExpendable reports whether a pod's priority is so low that the autoscaler would buy no node for it.
func (v *View) IsExpendable(pod *corev1.Pod) bool {
	return v.Cluster.Priority(pod) < v.Settings.ExpendablePriorityCutoff
}

// isPlaceholder reports whether a pod only keeps room free for others.
func (v *View) isPlaceholder(pod *corev1.Pod) bool {
	return v.Cluster.Priority(pod) < 0 && !v.IsExpendable(pod) && !cluster.GoesWithNode(pod)
}

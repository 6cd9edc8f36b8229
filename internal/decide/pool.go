package decide

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Pool is a pool with the settings and the stored state applied.
type Pool struct {
	state.PoolFacts
	Configured settings.Pool
	Stored     state.Pool
	// NodePool is set for a pool of Karpenter's.
	NodePool *cluster.NodePool
	// Members are those of its nodes that the cluster has.
	Members []*Node
	Enabled bool
	// Minimum is the one that the autoscaler is told.
	Minimum int
	// Serving counts the members of which [Node.IsServing] is true.
	Serving int
	// Newest is when the last node that Ebb did not launch was created.
	Newest time.Time
	// UpgradeSign is empty unless the pool is being upgraded.
	UpgradeSign string
}

func (v *View) newPool(facts state.PoolFacts) *Pool {
	p := &Pool{PoolFacts: facts, Configured: v.Settings.Pool(facts.Name), Stored: v.State.Pools[facts.Name]}
	p.Enabled = v.State.IsPoolEnabled(p.Configured)
	p.Minimum = p.Stored.Lowering.Minimum(p.Sizes())
	for _, name := range facts.Nodes {
		n := v.Node(name)
		if n == nil {
			continue
		}
		n.Pool, p.Members = p, append(p.Members, n)
		if n.IsServing() {
			p.Serving++
		}
		if created := n.CreationTimestamp.UTC(); created.After(p.Newest) && !v.WasLaunched(n) {
			p.Newest = created
		}
	}
	p.UpgradeSign = upgradeSign(p)
	return p
}

// IsFixed reports whether the pool's machines are Ebb's to delete, and not the autoscaler's. The pool may be nil.
func (p *Pool) IsFixed() bool { return p != nil && (p.Fixed || p.Configured.Fixed) }

// IsEbbsToShrink reports whether no autoscaler takes a node that is handed over, so that Ebb deletes it. The pool may be nil.
func (p *Pool) IsEbbsToShrink() bool { return p.IsFixed() || p.IsKarpenters() }

// AllowsSpot reports whether the pods of the pool's on-demand nodes may move to spot machines. The pool may be nil.
func (p *Pool) AllowsSpot() bool {
	if p == nil || p.Configured.AllowSpot || p.NodePool == nil {
		return p != nil && p.Configured.AllowSpot
	}
	return slices.ContainsFunc(p.NodePool.Spec.Template.Spec.Requirements, func(r corev1.NodeSelectorRequirement) bool {
		return r.Key == cluster.CapacityTypeLabel && r.Operator == corev1.NodeSelectorOpIn && slices.Contains(r.Values, cluster.SpotCapacity)
	})
}

// Sizes returns the numbers that the pool's minimum depends on.
func (p *Pool) Sizes() state.Sizes {
	return state.Sizes{Backend: p.MinSize, Configured: p.Configured.MinSize, Target: p.TargetSize}
}

// Departures counts the pool's nodes by whether a minimum has to give way for them.
func (p *Pool) Departures() state.Departures {
	nodes := state.Departures{Staying: len(p.Nodes)}
	for _, n := range p.Members {
		if claim := n.Claim; claim != nil && claim.By.MayChangeCloud() && (claim.Step == ebbv1.HandingOver || claim.Step == ebbv1.HandedOver) {
			nodes.Leaving++
			nodes.Staying--
		}
	}
	return nodes
}

// HasClaims reports whether this Ebb has taken one of the pool's nodes out of service. The pool may be nil.
func (p *Pool) HasClaims() bool {
	return p != nil && slices.ContainsFunc(p.Members, func(n *Node) bool { return n.Claim != nil })
}

// Reason returns a reason that is about the pool.
func (p *Pool) Reason(code ebbv1.Code, message string, fix ebbv1.Fix) ebbv1.Reason {
	return ebbv1.Reason{Code: code, Object: ebbv1.PoolObject(p.Name), Message: message, Fix: fix}
}

// GroupOf returns the autoscaler's group for a node of a reported pool, or nil.
func (p *Pool) GroupOf(n *Node) *state.Group {
	for i, group := range p.Reported.Groups {
		if slices.Contains(group.Nodes, n.Name) {
			return &p.Reported.Groups[i]
		}
	}
	return nil
}

// upgradeSign says how a pool shows that it is being upgraded, or returns "".
// A node that Ebb has emptied is cordoned and out of load balancers, just like
// one in an EKS upgrade, so only the cordons of others count.
func upgradeSign(p *Pool) string {
	if p.Upgrading {
		return "its cloud says so"
	}
	versions := sets.New[string]()
	var cordoned *Node
	for _, n := range p.Members {
		if sign := marks.MaintenanceSign(n.Node); sign != "" {
			return fmt.Sprintf("node %s has the %s", n.Name, sign)
		}
		if version := n.Status.NodeInfo.KubeletVersion; version != "" {
			versions.Insert(version)
		}
		if !marks.IsCordonedByOthers(n.Node) || cluster.IsControlPlane(n.Node) {
			continue
		}
		if n.Labels[corev1.LabelNodeExcludeBalancers] == "true" {
			return fmt.Sprintf("node %s is cordoned and out of load balancers", n.Name)
		}
		cordoned = n
	}
	if cordoned != nil && len(versions) > 1 {
		return fmt.Sprintf("it runs the kubelets %s, and node %s is cordoned", text.List(sets.List(versions)), cordoned.Name)
	}
	return ""
}

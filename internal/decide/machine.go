package decide

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// BuyBackTime is how soon after a removal a new node counts as the same one bought back.
const BuyBackTime = 30 * time.Minute

// Offer is a kind of machine that could be launched.
type Offer struct {
	Pool *Pool
	// Template is the node that it would become, but for its name.
	Template *corev1.Node
	// Model is a node of the cluster whose storage drivers it would have. It may be nil.
	Model *Node
	// Daemons are the pods that would start on it by themselves.
	Daemons []*corev1.Pod
	Price   prices.Price
	// Only is set if the machine is for the pods of one pool.
	Only *Pool
	// ZoneIsGuessed is true if the pool spans zones, and puts a machine in the one where it has the fewest.
	ZoneIsGuessed bool
}

// Zone is empty if the machine would be in none.
func (o *Offer) Zone() string { return o.Template.Labels[corev1.LabelTopologyZone] }

// Machine is one launch of an offer.
type Machine struct {
	// Name stands for its node in moves.
	Name string
	*Offer
}

// Public returns the machine as users read it.
func (m Machine) Public() ebbv1.Machine {
	return ebbv1.Machine{
		Name: m.Name, Pool: m.Pool.Name, Type: cluster.InstanceType(m.Template), Zone: m.Zone(), Spot: cluster.IsSpot(m.Template), HourlyPrice: m.Price.Hourly,
	}
}

// PriceOf returns what a node costs.
func (v *View) PriceOf(n *Node) prices.Price {
	pool := n.PoolName()
	if n.Pool == nil && n.Claim != nil {
		pool = n.Claim.Pool
	}
	return v.Pricer().Of(pool, n.Node)
}

func (v *View) newPricer() *prices.Pricer {
	pricer := prices.New(v.Settings)
	for _, n := range v.Nodes {
		pricer.Learn(n.PoolName(), n.Node)
	}
	return pricer
}

// HourlyPrice sums what some nodes cost.
func (v *View) HourlyPrice(nodes ...*Node) (sum float64) {
	for _, n := range nodes {
		if n.hourlyPrice == 0 {
			n.hourlyPrice = v.PriceOf(n).Hourly
		}
		sum += n.hourlyPrice
	}
	return sum
}

// WasLaunched reports whether a node is one that Ebb has launched within the last day.
func (v *View) WasLaunched(n *Node) bool { return v.State.WasLaunched(n.Name, v.Now) }

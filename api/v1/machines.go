package v1

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MachineAdvice is the answer of `ebb machines`.
type MachineAdvice struct {
	metav1.TypeMeta `json:",inline"`
	// Total sums the pools. Its Pool is empty.
	Total      PoolMachines   `json:"total"`
	Pools      []PoolMachines `json:"pools"`
	PriceLists []PriceList    `json:"priceLists,omitempty"`
	// Warnings say what the input lacks.
	Warnings []string `json:"warnings,omitempty"`
}

// PoolMachines compares what one pool's pods run on with what they could.
type PoolMachines struct {
	Pool  string `json:"pool,omitempty"`
	Today Priced `json:"today"`
	// RemovalAlone is the pool once Ebb has removed what it can, and launched nothing.
	RemovalAlone Priced `json:"removalAlone"`
	// Answers begin with "cheapest". Those for spot and for another architecture follow, if they were asked for.
	Answers []Fleet `json:"answers"`
}

// Priced is some machines with their cost.
type Priced struct {
	// Machines counts them by type.
	Machines     map[string]int `json:"machines"`
	HourlyPrice  float64        `json:"hourlyPrice"`
	MonthlyPrice float64        `json:"monthlyPrice"`
	// IsEstimate is true if any of their prices is.
	IsEstimate bool `json:"isEstimate,omitempty"`
}

// Rounded drops the noise of adding up prices, and works out the month's.
func (p Priced) Rounded() Priced {
	p.HourlyPrice = math.Round(p.HourlyPrice*1e4) / 1e4
	p.MonthlyPrice = math.Round(p.HourlyPrice*HoursPerMonth*100) / 100
	return p
}

func (p Priced) plus(other Priced) Priced {
	sum := Priced{Machines: map[string]int{}, HourlyPrice: p.HourlyPrice + other.HourlyPrice, IsEstimate: p.IsEstimate || other.IsEstimate}
	for _, machines := range []map[string]int{p.Machines, other.Machines} {
		for name, count := range machines {
			sum.Machines[name] += count
		}
	}
	return sum.Rounded()
}

// Sum works out the Total.
func (a *MachineAdvice) Sum() {
	a.Total = PoolMachines{Answers: []Fleet{}}
	for _, pool := range a.Pools {
		a.Total.Today, a.Total.RemovalAlone = a.Total.Today.plus(pool.Today), a.Total.RemovalAlone.plus(pool.RemovalAlone)
		for i, answer := range pool.Answers {
			if i == len(a.Total.Answers) {
				a.Total.Answers = append(a.Total.Answers, Fleet{Name: answer.Name})
			}
			a.Total.Answers[i].Priced = a.Total.Answers[i].plus(answer.Priced)
		}
	}
}

// Fleet is a pool's nodes that stay, with the machines that would replace the others.
type Fleet struct {
	// Name is "cheapest", "spot" or an architecture.
	Name string `json:"name"`
	Priced
	Create []NewGroup `json:"create,omitempty"`
	// CannotFollow are the pods that could move to no new machine.
	CannotFollow []LeftBehind `json:"cannotFollow,omitempty"`
}

// LeftBehind is a pod that has to stay on machines like today's.
type LeftBehind struct {
	// Pod is "namespace/name".
	Pod string `json:"pod"`
	// Cause follows the pod, as in "is held by RunningJob".
	Cause string `json:"cause"`
}

// NewGroup is a node group or a NodePool to create.
type NewGroup struct {
	Name  string   `json:"name"`
	Types []string `json:"types"`
	Zones []string `json:"zones,omitempty"`
	Spot  bool     `json:"spot,omitempty"`
	// Machines is how many of them the plan launches.
	Machines int `json:"machines"`
	// Node is what each would be. A NodePool has none.
	Node *NewNode `json:"node,omitempty"`
	// Command creates the group, from the Manifest if there is one. A Manifest alone is for kubectl.
	Command  string `json:"command,omitempty"`
	Manifest string `json:"manifest,omitempty"`
}

// NewNode is the node that a plan takes a new machine to become.
type NewNode struct {
	Labels      map[string]string   `json:"labels"`
	Taints      []corev1.Taint      `json:"taints,omitempty"`
	Capacity    corev1.ResourceList `json:"capacity"`
	Allocatable corev1.ResourceList `json:"allocatable"`
}

package clusterapitest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ebb-autoscaler/ebb/pools"
)

type machine struct{ *unstructured.Unstructured }

func (m machine) providerID() string {
	providerID, _, _ := unstructured.NestedString(m.Object, "spec", "providerID")
	return providerID
}

func (m machine) state() pools.InstanceState {
	switch _, hasNode, _ := unstructured.NestedMap(m.Object, "status", "nodeRef"); {
	case m.GetDeletionTimestamp() != nil:
		return pools.InstanceDeleting
	case hasNode:
		return pools.InstanceRunning
	}
	return pools.InstanceCreating
}

// deletionRank orders Machines as a MachineSet does, but at its worst for the
// back end: a node may be unhealthy, and so go before a Machine that has none.
func (m machine) deletionRank() int {
	switch _, marked := m.GetAnnotations()[DeleteMachine]; {
	case m.state() == pools.InstanceDeleting:
		return 0
	case marked:
		return 1
	}
	return 2
}

func (c *Cloud) machines(p *pool) []machine {
	list, err := c.objects(Machine).List(c.ctx(), metav1.ListOptions{LabelSelector: nameLabels[p.kind] + "=" + p.name})
	require.NoError(c.t, err)
	machines := make([]machine, len(list.Items))
	for i := range list.Items {
		machines[i] = machine{&list.Items[i]}
	}
	return machines
}

// Settle brings every pool to its replica count.
func (c *Cloud) Settle() {
	for _, p := range c.pools {
		c.settle(p)
	}
}

func (c *Cloud) settle(p *pool) {
	replicas := c.replicas(c.Get(p.kind, p.name))
	if p.kind == MachineDeployment {
		c.Patch(MachineSet, p.controller.GetName(), fmt.Sprintf("spec: {replicas: %d}", replicas))
	}
	machines := c.machines(p)
	slices.SortStableFunc(machines, func(a, b machine) int { return cmp.Compare(a.deletionRank(), b.deletionRank()) })
	for len(machines) > replicas || len(machines) > 0 && machines[0].state() == pools.InstanceDeleting {
		c.remove(machines[0])
		machines = machines[1:]
	}
	for len(machines) < replicas {
		machines = append(machines, c.launch(p))
	}
	if p.kind == MachinePool {
		c.listProviderIDs(p, machines)
	}
}

func (c *Cloud) remove(m machine) {
	if m.state() == pools.InstanceDeleting {
		c.Patch(Machine, m.GetName(), "metadata: {finalizers: null}")
		return
	}
	c.Delete(Machine, m.GetName())
}

// BeginDeleting deletes a Machine, which lingers until the next Settle.
func (c *Cloud) BeginDeleting(name string) {
	c.Patch(Machine, name, "metadata: {finalizers: [machine.cluster.x-k8s.io/drain]}")
	c.Delete(Machine, name)
}

func (c *Cloud) launch(p *pool) machine {
	c.serial++
	name := fmt.Sprintf("%s-%05d", p.name, c.serial)
	// The capitals catch a back end that normalises an ID.
	spec, status := c.machineSpec(p)+", providerID: 'test:///Zone-A/"+name+"'", "{nodeRef: {name: "+name+"}}"
	if p.exhausted {
		spec, status = c.machineSpec(p), "{failureReason: InsufficientResources, failureMessage: sold out}"
		if c.Version == V1Beta2 {
			status = "{deprecated: {v1beta1: " + status + "}}"
		}
	}
	return machine{c.Create(Machine, fmt.Sprintf("{metadata: {name: %s, labels: %s, ownerReferences: [%s]}, spec: {%s}, status: %s}",
		name, p.labels(), ownedBy(p.controller), spec, status))}
}

func (c *Cloud) listProviderIDs(p *pool, machines []machine) {
	var quoted []string
	for _, m := range machines {
		if providerID := m.providerID(); providerID != "" {
			quoted = append(quoted, "'"+providerID+"'")
		}
	}
	slices.Sort(quoted)
	c.Patch(MachinePool, p.name, "spec: {providerIDList: ["+strings.Join(quoted, ", ")+"]}")
}

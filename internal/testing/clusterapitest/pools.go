package clusterapitest

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

var nameLabels = map[Kind]string{
	MachineDeployment: Group + "/deployment-name",
	MachineSet:        Group + "/set-name",
	MachinePool:       Group + "/pool-name",
}

type pool struct {
	kind          Kind
	name, cluster string
	// controller is the object that owns the Machines.
	controller *unstructured.Unstructured
	exhausted  bool
}

func (p *pool) labels() string {
	return fmt.Sprintf("{%s/cluster-name: %s, %s: %s}", Group, p.cluster, nameLabels[p.kind], p.name)
}

func (p *pool) infrastructure() Kind {
	if p.kind == MachinePool {
		return InfraPool
	}
	return InfraTemplate
}

// AddPool creates a group with running Machines, named after it and numbered.
// A MachineDeployment's MachineSet has the suffix "-r1".
func (c *Cloud) AddPool(spec conformance.PoolSpec) pools.ID {
	p := &pool{kind: c.Kind, name: spec.Name, cluster: ClusterName}
	if spec.Foreign {
		p.cluster = "staging"
	}
	c.Create(p.infrastructure(), fmt.Sprintf("{metadata: {name: %s}, status: {capacity: {cpu: '%d', memory: %dGi}}}",
		p.name, conformance.MachineCPUs, conformance.MachineMemoryGiB))
	p.controller = c.Create(p.kind, fmt.Sprintf("{metadata: {name: %s, labels: %s, annotations: %s}, spec: %s}",
		p.name, p.labels(), annotationsFor(spec), c.groupSpec(p, spec.Size)))
	id := pools.ID(p.name)
	c.pools[id] = p
	if p.kind == MachineDeployment {
		p.controller = c.AddMachineSet(id, 1, spec.Size)
	}
	c.settle(p)
	return id
}

func annotationsFor(spec conformance.PoolSpec) string {
	var taints []string
	for _, taint := range spec.Taints {
		taints = append(taints, taint.ToString())
	}
	return fmt.Sprintf("{%s: '%d', %s: '%d', %[5]slabels: %[6]q, %[5]staints: %[7]q, %[5]sgpu-count: '%[8]d', %[5]sgpu-type: nvidia.com/gpu}",
		MinSize, spec.MinSize, MaxSize, spec.MaxSize, Capacity, labels.Set(spec.Labels), strings.Join(taints, ","), spec.GPUs)
}

// AddMachineSet gives a MachineDeployment a MachineSet, without Machines.
func (c *Cloud) AddMachineSet(id pools.ID, revision, replicas int) *unstructured.Unstructured {
	p := c.pools[id]
	return c.Create(MachineSet, fmt.Sprintf(
		"{metadata: {name: %s-r%d, labels: %s, annotations: {machinedeployment.clusters.x-k8s.io/revision: '%[2]d'}, ownerReferences: [%[4]s]}, spec: %[5]s}",
		p.name, revision, p.labels(), ownedBy(c.Get(p.kind, p.name)), c.groupSpec(p, replicas)))
}

func ownedBy(owner *unstructured.Unstructured) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %q, controller: true}", owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID())
}

func (c *Cloud) groupSpec(p *pool, replicas int) string {
	spec := fmt.Sprintf("clusterName: %s, replicas: %d, template: {metadata: {labels: %s}, spec: {%s}}", p.cluster, replicas, p.labels(), c.machineSpec(p))
	if p.kind != MachinePool {
		spec += ", selector: {matchLabels: " + p.labels() + "}"
	}
	return "{" + spec + "}"
}

func (c *Cloud) machineSpec(p *pool) string {
	api := "apiGroup: " + InfraGroup
	if c.Version == V1Beta1 {
		api = "apiVersion: " + InfraGroup + "/" + InfraVersion
	}
	return fmt.Sprintf("clusterName: %s, bootstrap: {dataSecretName: boot}, infrastructureRef: {%s, kind: %s, name: %s}", p.cluster, api, p.infrastructure(), p.name)
}

// State reads a pool. A node has the name of its Machine.
func (c *Cloud) State(id pools.ID) conformance.PoolState {
	p := c.pools[id]
	group := c.Get(p.kind, p.name)
	// A size that is missing or unreadable is zero.
	minSize, _ := strconv.Atoi(group.GetAnnotations()[MinSize])
	maxSize, _ := strconv.Atoi(group.GetAnnotations()[MaxSize])
	state := conformance.PoolState{MinSize: minSize, MaxSize: maxSize, TargetSize: c.replicas(group)}
	for _, m := range c.machines(p) {
		state.Machines = append(state.Machines, conformance.Machine{Node: pools.Node{Name: m.GetName(), ProviderID: m.providerID()}, State: m.state()})
	}
	return state
}

func (c *Cloud) replicas(group *unstructured.Unstructured) int {
	replicas, found, err := unstructured.NestedInt64(group.Object, "spec", "replicas")
	require.NoError(c.t, err)
	require.True(c.t, found, "%s has no replicas", group.GetName())
	return int(replicas)
}

// Exhaust makes the pool's new Machines fail.
func (c *Cloud) Exhaust(id pools.ID) { c.pools[id].exhausted = true }

// SetUpgrading sets the pool's RollingOut condition.
func (c *Cloud) SetUpgrading(id pools.ID, upgrading bool) {
	status := metav1.ConditionFalse
	if upgrading {
		status = metav1.ConditionTrue
	}
	conditions := fmt.Sprintf("{conditions: [{type: RollingOut, status: %q, reason: Test, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}]}", status)
	if c.Version == V1Beta1 {
		conditions = "{v1beta2: " + conditions + "}"
	}
	c.Patch(c.pools[id].kind, string(id), "status: "+conditions, "status")
}

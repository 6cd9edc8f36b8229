package azure_test

import (
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/testing/azuretest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

func TestConformance(t *testing.T) {
	const agentPoolLabel = "kubernetes.azure.com/agentpool"
	kinds := map[string]struct {
		build        func(conformance.PoolSpec) *azuretest.Pool
		aks          bool
		lateCapacity bool
		cannot       conformance.Limits
	}{
		"UniformScaleSet":  {build: uniformSet, lateCapacity: true},
		"FlexibleScaleSet": {build: flexibleSet},
		"TaggedAgentPool": {aks: true, lateCapacity: true, build: func(spec conformance.PoolSpec) *azuretest.Pool {
			return agentPool(spec, azuretest.Object{"tags": azuretest.Limits(spec.MinSize, spec.MaxSize)})
		}},
		"AutoscaledAgentPool": {
			aks: true,
			build: func(spec conformance.PoolSpec) *azuretest.Pool {
				return agentPool(spec, azuretest.Autoscaled(spec.MinSize, spec.MaxSize))
			},
			cannot: conformance.Limits{conformance.Grow: "the AKS autoscaler grows it"},
		},
		"FixedAgentPool": {
			aks:   true,
			build: func(spec conformance.PoolSpec) *azuretest.Pool { return agentPool(spec, azuretest.Object{}) },
			cannot: conformance.Limits{
				conformance.Grow:         "no autoscaler has it",
				conformance.StoreMinimum: "it has only a count",
				conformance.StoreMaximum: "it has only a count",
			},
		},
	}
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			suite := conformance.Suite{Cannot: kind.cannot, Start: func(t *testing.T, setup conformance.Setup) conformance.Cloud {
				f := newFixture(t, kind.aks)
				f.PageSize, f.LateCapacity = setup.PageSize, kind.lateCapacity
				f.wrap(func(next http.Handler) http.Handler { return setup.Faults.HTTP(dialect, next) })
				return &sideDoor{fixture: f, build: kind.build, pools: map[pools.ID]*azuretest.Pool{}}
			}}
			if kind.aks {
				suite.PoolLabel = agentPoolLabel
			}
			conformance.Run(t, suite)
		})
	}
}

var dialect = conformance.Dialect{
	Deny: azuretest.Deny,
	Throttle: func(w http.ResponseWriter, _ *http.Request) {
		azuretest.Refuse(w, http.StatusTooManyRequests, "Throttled", "There have been too many requests.")
	},
}

func uniformSet(spec conformance.PoolSpec) *azuretest.Pool {
	pool := flexibleSet(spec)
	pool.Flexible = false
	return pool
}

func flexibleSet(spec conformance.PoolSpec) *azuretest.Pool {
	pool := azuretest.ScaleSet(spec.Name, spec.Size, azuretest.Limits(spec.MinSize, spec.MaxSize))
	pool.Flexible = true
	pool.Properties = azuretest.Object{"upgradePolicy": azuretest.Object{"mode": "Rolling"}}
	for key, value := range spec.Labels {
		pool.Tags[templateTag+"label_"+strings.ReplaceAll(key, "/", "_")] = value
	}
	for _, taint := range spec.Taints {
		pool.Tags[templateTag+"taint_"+strings.ReplaceAll(taint.Key, "/", "_")] = taint.Value + ":" + string(taint.Effect)
	}
	if spec.Foreign {
		pool.Tags["cluster-autoscaler-name"] = "staging"
	}
	return pool
}

func agentPool(spec conformance.PoolSpec, properties azuretest.Object) *azuretest.Pool {
	var taints []string
	for _, taint := range spec.Taints {
		taints = append(taints, taint.ToString())
	}
	maps.Copy(properties, azuretest.Object{"nodeLabels": spec.Labels, "nodeTaints": taints})
	pool := azuretest.NodePool(spec.Name, spec.Size, properties)
	if spec.Foreign {
		// What is left is its scale set, in the resource group of this cluster's own resource.
		pool.Agent = nil
	}
	return pool
}

// sideDoor shows the suite the stand-in. Its clock stands still, so a back end
// that fails to notice a change is not saved by a listing that expires.
type sideDoor struct {
	*fixture
	build func(conformance.PoolSpec) *azuretest.Pool
	pools map[pools.ID]*azuretest.Pool
}

func (d *sideDoor) AddPool(spec conformance.PoolSpec) pools.ID {
	pool := d.build(spec)
	if spec.GPUs > 0 {
		pool.Size = "Standard_NC4as_T4_v3"
	}
	d.pools[pools.ID(spec.Name)] = d.Add(pool)
	return pools.ID(spec.Name)
}

func (d *sideDoor) Connect(*testing.T) pools.Backend { return d.connect() }

func (d *sideDoor) State(id pools.ID) (state conformance.PoolState) {
	d.Do(func() {
		pool := d.pools[id]
		sizes := azuretest.Sizes{Tags: pool.Tags}
		if pool.Agent != nil {
			sizes = pool.Agent.Sizes()
		}
		state = conformance.PoolState{MinSize: sizes.MinCount, MaxSize: sizes.MaxCount, TargetSize: pool.Target()}
		if sizes.Tags != nil {
			state.MinSize, _ = strconv.Atoi(sizes.Tags["min"])
			state.MaxSize, _ = strconv.Atoi(sizes.Tags["max"])
		}
		states := map[string]pools.InstanceState{
			"Succeeded": pools.InstanceRunning, "Creating": pools.InstanceCreating, "Failed": pools.InstanceCreating, "Deleting": pools.InstanceDeleting,
		}
		for _, m := range pool.Machines {
			state.Machines = append(state.Machines, conformance.Machine{
				Node: pools.Node{Name: pool.NodeName(m), ProviderID: pool.ProviderID(m)}, State: states[m.State],
			})
		}
	})
	return state
}

func (d *sideDoor) Exhaust(id pools.ID) {
	d.Do(func() { d.pools[id].LaunchFailure = "ZonalAllocationFailed" })
}

func (d *sideDoor) SetUpgrading(id pools.ID, upgrading bool) {
	d.Do(func() {
		if pool := d.pools[id]; pool.Agent != nil {
			pool.Agent.State = map[bool]string{true: "Upgrading", false: "Succeeded"}[upgrading]
		} else {
			pool.RollingUpgrade = map[bool]string{true: "RollingForward", false: "Completed"}[upgrading]
			// Nothing about the scale set itself shows it.
			d.clock.Step(time.Minute)
		}
	})
}

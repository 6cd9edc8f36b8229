package yandex_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/compute/v1/instancegroup"
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
	"github.com/ebb-autoscaler/ebb/pools/yandex"
)

func TestWhoScalesAGroup(t *testing.T) {
	type labels = map[string]string
	type bounds = map[string]kit.Bounds
	type view struct {
		min, max  int
		scaling   pools.Scaling
		lowerable bool
	}
	const minLabel, maxLabel = yandex.MinSizeLabel, yandex.MaxSizeLabel
	fixed := view{max: 4, scaling: pools.Fixed}
	for _, c := range []struct {
		name                     string
		autoScale                bool
		labels                   labels
		bounds                   bounds
		want                     view
		obstacle, keep, warnedOf string
	}{
		{name: "nobody", want: fixed},
		{name: "labels", labels: labels{minLabel: "2", maxLabel: "9"}, want: view{min: 2, max: 9, lowerable: true}, keep: `labels["ebb.dev/min-size"]`},
		{name: "a maximum alone", labels: labels{maxLabel: "9"}, want: view{max: 9, lowerable: true}, keep: "fixed_scale[0].size"},
		{name: "a minimum alone", labels: labels{minLabel: "2"}, want: fixed, obstacle: "ebb.dev/max-size is missing", warnedOf: "no bounds"},
		{name: "no number", labels: labels{maxLabel: "ten"}, want: fixed, obstacle: `ebb.dev/max-size is "ten"`, warnedOf: "no bounds"},
		{name: "crossed", labels: labels{minLabel: "5", maxLabel: "3"}, want: fixed, obstacle: "the minimum, 5, is above the maximum, 3", warnedOf: "no bounds"},
		{name: "configured by name", labels: labels{maxLabel: "9"}, bounds: bounds{"general": {Min: 3, Max: 6}}, want: view{min: 3, max: 6}},
		{name: "configured by ID", bounds: bounds{"cat00001": {Max: 6}}, want: view{max: 6}},
		{name: "configured for another", bounds: bounds{"typo": {Max: 6}}, want: fixed, warnedOf: "does not have"},
		{
			name: "the cloud, whatever else is said", autoScale: true, labels: labels{maxLabel: "9"}, bounds: bounds{"general": {Max: 6}},
			want: view{min: 1, max: 10, scaling: pools.CloudAutoscaled, lowerable: true}, obstacle: "own autoscaler", keep: "auto_scale[0].min", warnedOf: "are ignored",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, &standIn{autoScale: c.autoScale})
			f.edit(f.id, func(g *nodeGroup) { g.spec.Labels = c.labels })
			f.config.Bounds = c.bounds
			f.restart()
			f.read()
			pool := f.read()

			assert.Equal(t, c.want, view{pool.MinSize, pool.MaxSize, pool.Scaling, pool.MinimumLowerable})
			for _, text := range [][2]string{{c.obstacle, pool.Deletion.Obstacle().Cause}, {c.keep, pool.Advice.KeepMinimum}, {c.warnedOf, f.log.String()}} {
				if want, got := text[0], text[1]; want == "" {
					assert.Empty(t, got)
				} else {
					assert.Equal(t, 1, strings.Count(got, want), "%q in %q", want, got)
				}
			}
		})
	}
}

func TestTheTargetIsTheInstanceGroups(t *testing.T) {
	for _, autoScale := range []bool{true, false} {
		f := newFixture(t, &standIn{autoScale: autoScale})
		f.edit(f.id, func(g *nodeGroup) { g.target = 3 })
		assert.Equal(t, 3, f.read().TargetSize)
	}
}

func TestMachineStates(t *testing.T) {
	const badDisk = "[INVALID_ARGUMENT] Request validation error: the disk is too small"
	shortage := &pools.InstanceError{Code: "RESOURCE_EXHAUSTED", Message: quotaError, OutOfResources: true}
	f := newFixture(t, &standIn{})
	for _, c := range []struct {
		status    instancegroup.ManagedInstance_Status
		message   string
		state     pools.InstanceState
		err       *pools.InstanceError
		upgrading bool
	}{
		{status: instancegroup.ManagedInstance_PREPARING_RESOURCES, state: pools.InstanceCreating},
		{status: instancegroup.ManagedInstance_CREATING_INSTANCE, message: "Creating the disk", state: pools.InstanceCreating},
		{status: instancegroup.ManagedInstance_CREATING_INSTANCE, message: "[OK]", state: pools.InstanceCreating},
		{status: instancegroup.ManagedInstance_CREATING_INSTANCE, message: quotaError, state: pools.InstanceCreating, err: shortage},
		{status: instancegroup.ManagedInstance_CREATING_INSTANCE, message: badDisk, state: pools.InstanceCreating, err: &pools.InstanceError{Code: "INVALID_ARGUMENT", Message: badDisk}},
		{status: instancegroup.ManagedInstance_DELETED, message: quotaError, state: pools.InstanceCreating, err: shortage},
		{status: instancegroup.ManagedInstance_DELETED, state: pools.InstanceDeleting},
		{status: instancegroup.ManagedInstance_DELETING_INSTANCE, state: pools.InstanceDeleting},
		{status: instancegroup.ManagedInstance_CHECKING_HEALTH, state: pools.InstanceRunning},
		{status: instancegroup.ManagedInstance_RUNNING_ACTUAL, message: quotaError, state: pools.InstanceRunning},
		{status: instancegroup.ManagedInstance_RUNNING_OUTDATED, state: pools.InstanceRunning, upgrading: true},
		{status: instancegroup.ManagedInstance_UPDATING_INSTANCE, state: pools.InstanceRunning, upgrading: true},
		{status: instancegroup.ManagedInstance_STOPPED, state: pools.InstanceUnknown},
		{status: instancegroup.ManagedInstance_STARTING_INSTANCE, message: quotaError, state: pools.InstanceUnknown},
	} {
		f.edit(f.id, func(g *nodeGroup) { g.members[0].Status, g.members[0].StatusMessage = c.status, c.message })
		pool := f.read()
		assert.Equal(t, pools.Instance{ID: f.nodes[0].ProviderID, State: c.state, Error: c.err}, pool.Instances[0], "%s %s", c.status, c.message)
		assert.Equal(t, c.upgrading, pool.Upgrading, "%s", c.status)
	}
}

func TestAGroupWithNoInstanceGroup(t *testing.T) {
	f := newFixture(t, &standIn{})
	other := f.AddPool(conformance.PoolSpec{Name: "other", MaxSize: 2, Size: 1})
	f.edit(f.id, func(g *nodeGroup) { g.status = instancegroup.InstanceGroup_STATUS_UNSPECIFIED })

	all, err := f.backend.Pools(t.Context())
	var partial *pools.PartialError
	require.ErrorAs(t, err, &partial, "a running group must not look empty")
	require.ErrorContains(t, partial.Failed[f.id], "was not found")
	require.Len(t, all, 1)
	assert.Equal(t, other, all[0].ID)

	f.edit(f.id, func(g *nodeGroup) { g.spec.Status = k8s.NodeGroup_PROVISIONING })
	pool := f.read()
	assert.Equal(t, 4, pool.TargetSize)
	assert.Empty(t, pool.Instances)
	assert.ErrorContains(t, f.backend.IncreaseSize(t.Context(), f.id, 1), "no instance group yet")
}

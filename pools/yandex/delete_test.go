package yandex_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/compute/v1/instancegroup"
	k8s "github.com/yandex-cloud/go-genproto/yandex/cloud/k8s/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

// without returns the first nodes, less some.
func (f *fixture) without(gone ...pools.Node) []pools.Node {
	return slices.DeleteFunc(slices.Clone(f.nodes), func(node pools.Node) bool {
		return slices.ContainsFunc(gone, func(other pools.Node) bool { return other.ProviderID == node.ProviderID })
	})
}

func TestObstaclesToDeletion(t *testing.T) {
	for want, prepare := range map[string]func(*fixture, *nodeGroup){
		"--yandex-delete-instances": func(f *fixture, _ *nodeGroup) { f.config.DeleteInstances = false },
		"several zones":             func(_ *fixture, g *nodeGroup) { addZone(g) },
		"STOPPED":                   func(_ *fixture, g *nodeGroup) { g.spec.Status = k8s.NodeGroup_STOPPED },
		"PAUSED":                    func(_ *fixture, g *nodeGroup) { g.status = instancegroup.InstanceGroup_PAUSED },
		"machines replaced":         func(_ *fixture, g *nodeGroup) { g.members[0].Status = instancegroup.ManagedInstance_RUNNING_OUTDATED },
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, &standIn{})
			f.edit(f.id, func(g *nodeGroup) { prepare(f, g) })
			f.restart()
			obstacle := f.read().Deletion.Obstacle()
			assert.Contains(t, obstacle.Cause+obstacle.Fix, want)
			err := f.delete(f.nodes[1])
			require.ErrorIs(t, err, pools.ErrUnsupported)
			require.ErrorContains(t, err, want)
			assert.Zero(t, f.started())
		})
	}
}

func TestDeletionLowersTheSizeOfAFixedGroup(t *testing.T) {
	for sizeFollows, operations := range map[bool]int{true: 1, false: 2} {
		f := newFixture(t, &standIn{habits: habits{sizeFollows: sizeFollows}})
		f.edit(f.id, func(g *nodeGroup) { g.spec.Labels = nil })
		require.NoError(t, f.delete(f.nodes[1], f.nodes[1]))
		assert.Equal(t, 3, f.size())
		assert.Equal(t, operations, f.started())
		assert.Equal(t, f.without(f.nodes[1]), f.settled())
	}
}

func TestAStaleSize(t *testing.T) {
	for name, c := range map[string]struct {
		write func(*fixture) error
		size  int
	}{
		"is mended by a repeat":             {func(f *fixture) error { return f.delete(f.nodes[1]) }, 3},
		"does not come back with a minimum": {func(f *fixture) error { return f.backend.SetMinimum(t.Context(), f.id, 0) }, 3},
		"does not swallow growth":           {func(f *fixture) error { return f.backend.IncreaseSize(t.Context(), f.id, 1) }, 4},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, &standIn{})
			f.faults.Inject(conformance.OnWrite(2, conformance.Deny))
			require.NoError(t, f.delete(f.nodes[1]), "the machine is going all the same")
			require.Equal(t, 4, f.size())
			assert.Contains(t, f.log.String(), "k8s.editor")

			f.restart()
			require.NoError(t, c.write(f))
			assert.Equal(t, c.size, f.State(f.id).TargetSize)
			assert.Len(t, f.settled(), c.size)
			assert.Equal(t, c.size, f.size())
		})
	}
}

func TestTheSizeIsNeverSetAheadOfADeletion(t *testing.T) {
	f := newFixture(t, &standIn{habits: habits{lags: true}})
	require.NoError(t, f.delete(f.nodes[1]))
	assert.Contains(t, f.log.String(), "still has a target of 4")
	require.ErrorContains(t, f.backend.IncreaseSize(t.Context(), f.id, 1), "an earlier deletion")
	assert.Equal(t, 1, f.started())
	assert.Equal(t, f.without(f.nodes[1]), f.settled())
}

func TestDeletionKeepsASizeThatSomeoneSetsMeanwhile(t *testing.T) {
	f := newFixture(t, &standIn{})
	f.faults.Inject(func(r conformance.Request) conformance.Fault {
		if r.Write {
			f.edit(f.id, func(g *nodeGroup) { g.spec.GetScalePolicy().GetFixedScale().Size = 7 })
		}
		return conformance.None
	})
	require.NoError(t, f.delete(f.nodes[1]))
	assert.Equal(t, 7, f.size())
}

func TestDeletionWaitsForAResize(t *testing.T) {
	for name, c := range map[string]struct {
		size   int64
		target int
		want   string
	}{
		"growth that the instance group lacks":    {size: 6, target: 4, want: "shows the size 6"},
		"a shrink that the instance group lacks":  {size: 3, target: 4, want: "shows the size 3"},
		"a shrink that has yet to pick a machine": {size: 3, target: 3, want: "from 4 to 3"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, &standIn{})
			f.edit(f.id, func(g *nodeGroup) {
				g.spec.Status, g.spec.GetScalePolicy().GetFixedScale().Size, g.target = k8s.NodeGroup_RECONCILING, c.size, c.target
			})
			assert.EqualValues(t, c.size, f.read().TargetSize)
			require.ErrorContains(t, f.delete(f.nodes[1]), c.want)
			assert.Zero(t, f.started())
		})
	}
}

func TestARepeatMayGroupMachinesOtherwise(t *testing.T) {
	f := newFixture(t, &standIn{habits: habits{lags: true, sizeFollows: true}})
	require.NoError(t, f.delete(f.nodes[1], f.nodes[2]))
	f.restart()
	require.NoError(t, f.delete(f.nodes[2]))
	assert.Equal(t, f.without(f.nodes[1], f.nodes[2]), f.settled())
}

func TestAFailedDeletionCanBeTriedAgain(t *testing.T) {
	broken := status.Error(codes.Internal, "the zone is down")
	t.Run("not at once", func(t *testing.T) {
		f := newFixture(t, &standIn{habits: habits{lags: true, sizeFollows: true}})
		require.NoError(t, f.delete(f.nodes[1]))
		f.fail(broken, 0)
		assert.Equal(t, 4, f.read().TargetSize)
		require.ErrorContains(t, f.delete(f.nodes[1]), "the zone is down")
		assert.Equal(t, 1, f.started())
	})
	t.Run("later, and only once", func(t *testing.T) {
		f := newFixture(t, &standIn{habits: habits{lags: true, sizeFollows: true}})
		require.NoError(t, f.delete(f.nodes[1]))
		f.fail(broken, time.Hour)
		for range 2 {
			f.restart()
			require.NoError(t, f.delete(f.nodes[1]))
		}
		assert.Equal(t, f.without(f.nodes[1]), f.settled())
	})
}

func TestAMachineWithANodeIsNotDeletedAsUnregistered(t *testing.T) {
	f := newFixture(t, &standIn{})
	id := f.nodes[1].ProviderID
	madeUp := pools.Node{Name: id, ProviderID: id, Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": "unregistered"}}
	err := f.delete(madeUp)
	require.ErrorIs(t, err, pools.ErrInvalid)
	require.ErrorContains(t, err, f.nodes[1].Name)
	require.Zero(t, f.started())

	f.edit(f.id, func(g *nodeGroup) { g.members[1].Name = "" })
	require.NoError(t, f.delete(madeUp))
	assert.Equal(t, f.without(f.nodes[1]), f.settled())
}

func TestUnfinishedDeletionsAddOneCallToARead(t *testing.T) {
	f := newFixture(t, &standIn{habits: habits{sizeFollows: true}})
	calls := func() int {
		f.faults.Clear()
		f.read()
		return f.faults.Tally().Requests
	}
	f.read()
	idle := calls()
	assert.Equal(t, 3, idle)
	require.NoError(t, f.delete(f.nodes[1:]...))
	assert.Equal(t, idle+1, calls())
	f.Settle()
	f.read()
	assert.Equal(t, idle, calls())
}

func TestDeletionStopsAtTheMinimum(t *testing.T) {
	f := newFixture(t, &standIn{})
	require.ErrorIs(t, f.delete(f.nodes...), pools.ErrOutOfBounds)
	assert.Zero(t, f.started())
}

package state_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// pool plays a pool and its cloud against the record.
type pool struct {
	state.Sizes
	state.Departures
	leeway   state.Leeway
	lowering *state.Lowering
}

func newPool(size, backend, configured int) *pool {
	return &pool{
		Sizes:      state.Sizes{Backend: backend, Configured: configured, Target: size},
		Departures: state.Departures{Staying: size},
		leeway:     state.Leeway{MayLower: true, MayLowerBackend: true},
	}
}

func (p *pool) record() { p.lowering = p.lowering.Next(p.Sizes, p.Departures, p.leeway, ct.Now) }

func (p *pool) apply() {
	if p.lowering != nil {
		p.Backend = p.lowering.Requested
	}
}

func (p *pool) settle(t *testing.T) {
	t.Helper()
	for range 5 {
		before, backend := p.lowering, p.Backend
		p.record()
		p.apply()
		if ptr.Equal(before, p.lowering) && backend == p.Backend {
			return
		}
	}
	require.Fail(t, "the record keeps changing", "%+v", p.lowering)
}

func (p *pool) handOver(n int) { p.Leaving, p.Staying = p.Leaving+n, p.Staying-n }
func (p *pool) remove(n int)   { p.Leaving, p.Target = p.Leaving-n, p.Target-n }
func (p *pool) grow(n int)     { p.Staying, p.Target = p.Staying+n, p.Target+n }

// minimums are the pool's, a handed-over node's and the back end's.
func (p *pool) minimums() [3]int {
	return [3]int{p.lowering.Minimum(p.Sizes), p.lowering.HandedOverMinimum(p.Sizes), p.Backend}
}

func TestTheMinimumFollowsHandedOverNodesDownAndStaysThere(t *testing.T) {
	p := newPool(5, 5, 0)
	p.handOver(3)
	p.settle(t)
	assert.Equal(t, [3]int{5, 2, 2}, p.minimums())

	p.remove(1)
	assert.Equal(t, [3]int{4, 2, 2}, p.minimums(), "even before the record is written again")
	p.remove(2)
	p.settle(t)
	p.grow(4)
	p.settle(t)
	assert.Equal(t, [3]int{2, 2, 2}, p.minimums())
	assert.Equal(t, 5, p.lowering.Original())
}

func TestAnUndoPutsTheMinimumBackAsFarAsNoMachineStarts(t *testing.T) {
	p := newPool(5, 5, 0)
	p.handOver(2)
	p.settle(t)
	p.handOver(-2)
	p.settle(t)
	assert.Nil(t, p.lowering)
	assert.Equal(t, 5, p.Backend)

	p.handOver(2)
	p.settle(t)
	p.remove(1)
	p.handOver(-1)
	p.settle(t)
	assert.Equal(t, [3]int{4, 4, 4}, p.minimums())
}

func TestAStaleTargetDoesNotRaiseTheMinimum(t *testing.T) {
	p := newPool(5, 5, 0)
	p.handOver(3)
	p.settle(t)

	p.Leaving = 0 // The nodes are gone, through another Ebb, and the target has not been read since.
	p.settle(t)

	assert.Equal(t, [3]int{2, 2, 2}, p.minimums())
}

func TestNothingIsLoweredWithoutNeedOrLeave(t *testing.T) {
	above := newPool(5, 3, 0)
	forbidden := newPool(5, 5, 0)
	forbidden.leeway.MayLower = false
	for _, p := range []*pool{above, forbidden} {
		p.handOver(2)
		p.settle(t)
		assert.Nil(t, p.lowering)
	}
}

func TestAConfiguredMinimumGoesDownToTheBackEndsOwn(t *testing.T) {
	p := newPool(4, 2, 4)
	p.leeway.MayLowerBackend = false
	p.handOver(3)
	p.settle(t)
	assert.Equal(t, [3]int{4, 2, 2}, p.minimums())
}

func TestANewMinimumInTheSettingsReplacesTheLowering(t *testing.T) {
	p := newPool(4, 0, 4)
	p.handOver(2)
	p.settle(t)
	p.remove(2)
	p.settle(t)

	p.Configured = 3
	assert.Equal(t, 3, p.lowering.Minimum(p.Sizes))
	p.settle(t)
	assert.Nil(t, p.lowering)
}

func TestARefusedRequestIsDroppedWhenItsNodesComeBack(t *testing.T) {
	p := newPool(5, 5, 0)
	p.handOver(1)
	p.record()
	p.leeway.Refused = true
	p.handOver(-1)
	p.record()
	assert.Nil(t, p.lowering)
}

func TestARequestThatNeverShowsIsWithdrawnAndLaterForgotten(t *testing.T) {
	p := newPool(5, 5, 0)
	p.handOver(1)
	p.record()
	p.handOver(-1)
	p.record()

	assert.Equal(t, 5, p.lowering.Requested)
	assert.False(t, p.lowering.IsForeign(4), "it may yet show")
	assert.Nil(t, p.lowering.Next(p.Sizes, p.Departures, p.leeway, ct.Now.Add(2*time.Hour)))
}

func TestOnlyAValueThatEbbCannotHaveCausedIsForeign(t *testing.T) {
	p := newPool(5, 5, 0)
	p.handOver(2)
	p.record()
	assert.False(t, p.lowering.IsForeign(5), "not applied yet")
	assert.False(t, p.lowering.IsForeign(3))
	assert.True(t, p.lowering.IsForeign(2))
	p.settle(t)
	assert.True(t, p.lowering.IsForeign(5), "put back")
}

func TestMinimumsAreSafeInAnyOrderOfEvents(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := 1 + random.IntN(8)
		original := random.IntN(size + 1)
		p := newPool(size, original, random.IntN(size+1))
		for range 40 {
			switch event := random.IntN(6); {
			case event == 0 && p.Staying > 1:
				p.handOver(1)
			case event == 1 && p.Leaving > 0:
				p.handOver(-1)
			case event == 2 && p.Leaving > 0 && p.Target > p.minimums()[1] && (p.lowering == nil || p.Target > p.lowering.Requested):
				p.remove(1)
			case event == 3:
				p.grow(1)
			case event == 4:
				p.apply()
			default:
				p.record()
			}
			require.LessOrEqual(t, p.Backend, min(original, p.Target), "seed %d: a machine would start", seed)
			require.GreaterOrEqual(t, p.Backend, min(original, 1), "seed %d: lowered below one", seed)
			require.False(t, p.lowering.IsForeign(p.Backend), "seed %d: its own value looks foreign", seed)
			if p.Backend != original {
				require.Equal(t, original, p.lowering.BackendOriginal, "seed %d: the original is lost", seed)
			}
		}
		p.settle(t)
		require.LessOrEqual(t, p.minimums()[1], p.Staying, "seed %d: a handed-over node is kept", seed)
	}
}

package console

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
)

func TestSlowWorkIsDoneOnlyWhileSomeoneAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const takes = 20 * time.Second
		var (
			runs    int
			failure error
		)
		k := &kept[int]{maxAge: time.Second}
		ask := func(edition uint64) result[int] {
			return k.result(t.Context(), edition, func(context.Context) (int, error) {
				runs++
				time.Sleep(takes)
				return runs, failure
			})
		}

		began := time.Now()
		for range 3 {
			_, err := ask(0).get()
			require.ErrorIs(t, err, errPending)
		}
		assert.Equal(t, patience, time.Since(began), "only the first request should wait")

		time.Sleep(takes)
		began = time.Now()
		assert.True(t, ask(0).updating, "work that was slow once may only have hung")

		time.Sleep(3 * takes)
		assert.Equal(t, result[int]{value: 2, asOf: began}, ask(0), "slow work rests for longer than maxAge")
		assert.Equal(t, result[int]{value: 2, asOf: began, updating: true}, ask(1), "a new edition ends the rest")

		time.Sleep(time.Hour)
		assert.Equal(t, 3, k.peek(), "nobody has asked for an hour")

		failure = errors.New("the API server is away")
		ask(1)
		time.Sleep(takes)
		stale := ask(1)
		assert.Equal(t, 3, stale.value)
		assert.Equal(t, failure, stale.err)
	})
}

func TestWorkDoesNotQueueForItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lane := &sync.Mutex{}
		first, second := &kept[string]{lane: lane}, &kept[string]{lane: lane}
		work := func(context.Context) (string, error) {
			time.Sleep(time.Minute)
			panic("a bug")
		}
		first.result(t.Context(), 0, work)
		assert.True(t, second.result(t.Context(), 0, work).updating)

		time.Sleep(time.Minute)

		require.EqualError(t, first.result(t.Context(), 0, work).err, "a bug in Ebb: a bug")
		assert.Equal(t, "done", second.result(t.Context(), 0, func(context.Context) (string, error) { return "done", nil }).value)
	})
}

func TestFailedWorkRestsAsLongAsGoodWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &kept[int]{}
		work := func(context.Context) (int, error) {
			time.Sleep(time.Minute)
			return 0, errors.New("the list timed out")
		}
		k.result(t.Context(), 0, work)
		time.Sleep(time.Minute + retryAfter)
		k.result(t.Context(), 0, work)

		time.Sleep(restFactor * time.Minute)
		assert.False(t, k.result(t.Context(), 0, work).updating)
		time.Sleep(time.Minute)
		assert.True(t, k.result(t.Context(), 0, work).updating)
		time.Sleep(time.Minute)
	})
}

func TestTimeSpentHangingEarnsNoRest(t *testing.T) {
	for name, failure := range map[string]error{"it ends well": nil, "it fails": context.DeadlineExceeded} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const outage = 50 * time.Second
				k := &kept[int]{maxAge: surveyMaxAge}
				ask := func(takes time.Duration, err error) result[int] {
					return k.result(t.Context(), 0, func(context.Context) (int, error) {
						time.Sleep(takes)
						return 0, err
					})
				}
				ask(time.Second, nil)
				time.Sleep(surveyMaxAge)
				assert.False(t, ask(outage, failure).isLate)
				time.Sleep(outage / 2)
				assert.True(t, ask(time.Second, nil).isLate)
				time.Sleep(outage / 2)

				now := time.Now()
				assert.Equal(t, result[int]{asOf: now}, ask(time.Second, nil), "it should be read again at once")
				time.Sleep(surveyMaxAge)
				assert.True(t, ask(time.Second, nil).asOf.After(now), "and then as often as before")
			})
		})
	}
}

func TestSizesAreAsOldAsTheirSurvey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs int
		v := &visit{background: t.Context(), Console: New(Config{Recommend: func(context.Context, decide.Input) (*sizing.Report, error) {
			runs++
			return &sizing.Report{}, nil
		}})}
		plan := result[*survey]{value: &survey{}, asOf: time.Now().Add(-time.Minute)}
		assert.Equal(t, plan.asOf, v.sizesFrom(plan).asOf)

		time.Sleep(time.Hour)
		plan.updating = true
		assert.Equal(t, result[*sizing.Report]{value: &sizing.Report{}, asOf: plan.asOf, updating: true}, v.sizesFrom(plan))
		plan.updating, plan.err = false, errors.New("etcd is away")
		assert.Equal(t, result[*sizing.Report]{value: &sizing.Report{}, asOf: plan.asOf, err: plan.err}, v.sizesFrom(plan))
		assert.Equal(t, 1, runs, "an old survey should give no new sizes")

		plan.asOf, plan.err = time.Now(), nil
		assert.Equal(t, plan.asOf, v.sizesFrom(plan).asOf)
	})
}

func TestAPodTableSaysWhenItIsOlderThanItsPage(t *testing.T) {
	now := time.Now()
	old := derived[[]podRow]{[]podRow{{Pod: "default/web-0"}}, now.Add(-5 * time.Hour)}
	for want, fates := range map[string]result[derived[[]podRow]]{
		"": {value: derived[[]podRow]{old.value, now}, asOf: now},
		"Read 5h ago, for an earlier plan; updating": {value: old, asOf: now, updating: true},
		"Read 5h ago, and out of date: a bug":        {value: old, asOf: now, err: errors.New("a bug")},
	} {
		var detail nodeDetail
		detail.showPods(fates, now)
		assert.Equal(t, nodeDetail{Pods: old.value, PodsCaveat: want}, detail)
	}
}

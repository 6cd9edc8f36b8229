package kit_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

var errThrottled = errors.New("throttled")

// ask returns the memo's answer or error as text, given what the cloud would say now.
func ask(memo *kit.Memo[string, string], value string, failure error) string {
	answer, err := memo.Get("key", func() (string, error) { return value, failure })
	if err != nil {
		return err.Error()
	}
	return answer
}

func TestAZeroMemoKeepsItsFirstAnswerUntilItIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memo := &kit.Memo[string, string]{}
		assert.Equal(t, "permission denied", ask(memo, "", pools.ErrDenied))
		assert.Equal(t, "first", ask(memo, "first", nil))

		time.Sleep(1000 * time.Hour)
		memo.Forget(func(value string) bool { return value == "another" })
		assert.Equal(t, "first", ask(memo, "second", nil))

		memo.Forget(func(value string) bool { return value == "first" })
		assert.Equal(t, "second", ask(memo, "second", nil))
	})
}

func TestAnExpiredAnswerOutlastsThrottlingForFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memo := &kit.Memo[string, string]{Life: time.Minute}
		ask(memo, "first", nil)
		time.Sleep(time.Minute)
		assert.Equal(t, "second", ask(memo, "second", nil))

		time.Sleep(6*time.Minute - time.Second)
		assert.Equal(t, "second", ask(memo, "", errThrottled))
		time.Sleep(time.Second)
		assert.Equal(t, "throttled", ask(memo, "", errThrottled))
	})
}

func TestADenialIsKeptForItsOwnLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memo := &kit.Memo[string, string]{Life: time.Hour, DenialLife: time.Minute}
		ask(memo, "", pools.ErrDenied)
		assert.Equal(t, "permission denied", ask(memo, "granted", nil))
		time.Sleep(time.Minute)
		assert.Equal(t, "granted", ask(memo, "granted", nil))
	})
}

func TestANewVersionEndsAnAnswer(t *testing.T) {
	memo, fetches := &kit.Memo[string, string]{}, 0
	for _, version := range []string{"v1", "v1", "v2"} {
		answer, err := memo.GetVersion("key", version, func() (string, error) {
			fetches++
			return version, nil
		})
		require.NoError(t, err)
		assert.Equal(t, version, answer)
	}
	assert.Equal(t, 2, fetches)
}

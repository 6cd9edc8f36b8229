package placement

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARankingYieldsTheBestFirstAndEqualsByIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, size := range []int{0, 1, 2, 100} {
		var r ranking
		for _, index := range random.Perm(size) {
			r = append(r, ranked{index: index, score: -float64(index / 3)})
		}
		var got []int
		assert.True(t, r.useUp(func(index int) bool {
			got = append(got, index)
			return true
		}))
		assert.Len(t, got, size)
		assert.IsIncreasing(t, got)
	}
}

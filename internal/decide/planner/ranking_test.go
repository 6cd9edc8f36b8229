package planner

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARankingYieldsTheBestFirstAndEqualsByIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, size := range []int{0, 1, picksBeforeSorting, picksBeforeSorting + 1, 3 * picksBeforeSorting} {
		var r ranking
		for _, index := range random.Perm(size) {
			r = append(r, ranked{index: index, score: -float64(index / 3)})
		}
		got := slices.Collect(r.bestFirst)
		assert.Len(t, got, size)
		assert.IsIncreasing(t, got)
	}
}

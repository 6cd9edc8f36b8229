package console

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestAFixLeadsToTheNodesThatItCounts(t *testing.T) {
	var checked int
	for seed := range uint64(30) {
		s, err := New(Config{Dump: ct.Random(seed).Cluster()}).takeSurvey(t.Context())
		require.NoError(t, err)
		for _, set := range fixSetsOf(s.plan.Summary) {
			filter := s.filterIn(url.Values{"fix": {set.Title}})
			assert.Len(t, where(s.nodes, func(n surveyed) bool { return n.Verdict == ebbv1.Held && filter.admits(n) }), set.Holds, "seed %d: %s", seed, set.Title)
			checked++
		}
	}
	assert.Greater(t, checked, 20)
}

package control

import (
	"testing"

	"github.com/stretchr/testify/assert"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestANewLeaderClosesTheDrainsThatEndedUnseen(t *testing.T) {
	b := &ct.Builder{}
	b.Node("back")
	marks.Claim{}.Take(b.Node("draining"), ct.Now)
	actions := []ebbv1.Action{{Node: "closed", Outcome: ebbv1.OutcomeRemoved}}
	for _, node := range []string{"back", "draining", "long-gone", "just-gone"} {
		actions = append(actions, ebbv1.Action{Node: node, Outcome: ebbv1.OutcomeInProgress})
	}

	ends := map[string]ebbv1.EventKind{}
	for _, entry := range missedEnds(actions, b.Cluster(), map[string]string{"just-gone": "general", "back": "general"}) {
		ends[entry.Node] = entry.Kind
	}

	assert.Equal(t, map[string]ebbv1.EventKind{"back": ebbv1.EventUndone, "long-gone": ebbv1.EventRemoved}, ends)
}

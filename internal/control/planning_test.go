package control

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestNeededNodesTakeTurnsAtBeingExplained(t *testing.T) {
	b := &ct.Builder{}
	var nodes []*decide.Node
	for i := range explainedPerPlan + 8 {
		nodes = append(nodes, &decide.Node{Node: b.Node(fmt.Sprint("n", i))})
	}
	var queue explainQueue
	plan := func() []*decide.Node {
		picks := queue.next()
		return slices.DeleteFunc(slices.Clone(nodes), func(n *decide.Node) bool { return !picks(n) })
	}

	assert.Equal(t, nodes[:explainedPerPlan], plan())
	assert.Equal(t, nodes[explainedPerPlan:], plan())
	assert.Equal(t, nodes[:explainedPerPlan], plan(), "the next round")
}

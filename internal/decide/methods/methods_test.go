package methods_test

import (
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// Method removes the nodes that are over a month old.
type Method struct{}

func (Method) Name() ebbv1.Method                 { return "Aged" }
func (Method) Off(*decide.View) []ebbv1.Reason    { return nil }
func (Method) DryRun(*decide.View) []ebbv1.Reason { return nil }

func (Method) Wants(s *placement.Simulation, n *decide.Node) bool {
	return s.Now.Sub(n.CreationTimestamp.Time) > 30*24*time.Hour
}

func (m Method) Propose(s *placement.Simulation, candidates []*decide.Node) {
	for _, n := range candidates {
		s.TryToRemove(n, m.Name())
	}
}

func TestTheManualShowsThisMethod(t *testing.T) {
	page, err := os.ReadFile("../../../docs/develop/add-a-method.md")
	require.NoError(t, err)
	source, err := os.ReadFile("methods_test.go")
	require.NoError(t, err)

	example := regexp.MustCompile("(?s)```go\n(.+?)```").FindSubmatch(page)
	require.NotNil(t, example)
	assert.Contains(t, string(source), string(example[1]))
}

func TestAMethodNeedsOnlyItsPlaceInTheList(t *testing.T) {
	b := &ct.Builder{}
	b.Node("new")
	old := b.Node("old")
	old.CreationTimestamp.Time = ct.Now.AddDate(0, -2, 0)
	b.HeldNode("stays")
	b.App("web", "1", "old", "stays")
	view := func() *decide.View {
		input, err := decide.InputFrom(b.Cluster(), cluster.DefaultNamespace, nil, ct.Now)
		require.NoError(t, err)
		return decide.NewView(input)
	}
	next := func() string {
		v := view()
		decision, err := lifecycle.NewPass(v).Next(v.Node("old"))
		require.NoError(t, err)
		return decision.Due.String()
	}
	builtIn := methods.All
	t.Cleanup(func() { methods.All = builtIn })
	methods.All = slices.Concat([]methods.Method{Method{}}, builtIn)

	plan, err := explain.Plan(view())

	require.NoError(t, err)
	assert.Equal(t, []ebbv1.Step{
		{Node: "old", Pool: "general", By: "Aged", Moves: []ebbv1.Move{{Pod: "default/web-0", To: "stays"}}},
		{Node: "new", Pool: "general", By: ebbv1.NodeOptimization, Moves: []ebbv1.Move{}},
	}, plan.Steps)

	marks.Claim{Namespace: cluster.DefaultNamespace, By: "Aged", Pool: "general"}.Take(old, ct.Now.Add(-time.Second))
	assert.Equal(t, "evict pod default/web-0", next())

	methods.All = builtIn
	assert.Equal(t, `put it back in service. This Ebb has no method "Aged"`, next())
}

package planner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func requests(name corev1.ResourceName, amount string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.Containers[0].Resources.Requests[name] = resource.MustParse(amount) }
}

// choiceFixture has web-0 on n1, and room for it on the held nodes "full" and "light".
func choiceFixture(t *testing.T) (*fixture, ct.App) {
	s := newFixture(t)
	s.Node("n1")
	s.HeldNode("full")
	s.HeldNode("light")
	s.HeldNode("other").Spec.Unschedulable = true
	s.Pod("busy", "2", "full")
	return s, s.App("web", "1", "n1", "other")
}

func TestWhereAPodIsSent(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*fixture, ct.App)
		want    string
	}{
		"to the tightest fit":                     {func(*fixture, ct.App) {}, "full"},
		"unsteered, where the scheduler would go": {func(s *fixture, _ ct.App) { s.settings.Steering = false }, "light"},
		"not beside its only sibling":             {func(_ *fixture, web ct.App) { web.Pods[1].Spec.NodeName = "full" }, "light"},
		"beside it if no other node will do": {func(s *fixture, web ct.App) {
			web.Pods[1].Spec.NodeName = "full"
			s.Pod("fill", "4", "light")
		}, "full"},
		"not against a soft taint": {func(s *fixture, _ ct.App) {
			s.Nodes[1].Spec.Taints = []corev1.Taint{{Key: "fragile", Effect: corev1.TaintEffectPreferNoSchedule}}
		}, "light"},
		"to a node that it prefers": {func(_ *fixture, web ct.App) {
			preferred := []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: ct.NodesWith(corev1.LabelHostname, "light").NodeSelectorTerms[0]}}
			web.With(func(spec *corev1.PodSpec) {
				spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}}
			})
		}, "light"},
		"not where it strands memory": {func(s *fixture, _ ct.App) {
			requests(corev1.ResourceMemory, "12Gi")(&s.Pod("cache", "100m", "light").Spec)
		}, "light"},
		"not where it strands a GPU": {func(s *fixture, _ ct.App) {
			s.Nodes[1].Status.Allocatable[ct.GPU] = resource.MustParse("4")
			requests(ct.GPU, "1")(&s.Pods[0].Spec)
		}, "light"},
	} {
		t.Run(name, func(t *testing.T) {
			s, web := choiceFixture(t)
			tc.arrange(s, web)
			assert.Equal(t, []ebbv1.Move{{Pod: "default/web-0", To: tc.want}}, s.plan().Steps[0].Moves)
		})
	}
}

func TestADrainKeepsToItsPlannedNodeWhileThatFits(t *testing.T) {
	s, web := choiceFixture(t)
	planned := s.view().PlannedNodes([]decide.Move{{Pod: web.Pods[0], To: "light"}})
	marks.Claim{Namespace: cluster.DefaultNamespace, Planned: planned}.Take(s.Nodes[0], ct.Now)
	next := func() string {
		view := s.view()
		rest, stuck, err := restOf(view, view.Claimed[0])
		require.NoError(t, err)
		require.Empty(t, stuck)
		return rest[0].To
	}
	assert.Equal(t, "light", next())

	s.App("loner", "100m", "light").With(ct.Apart(web.Selector(), corev1.LabelHostname))
	assert.Equal(t, "full", next(), "the filters have the last word")
}

func TestTheNodeWhosePodsMindLeastGoes(t *testing.T) {
	for name, arrange := range map[string]func(s *fixture){
		"a lower priority": func(s *fixture) {
			s.App("vital", "2", "a", "away").With(ct.Priority(1000))
			s.App("web", "2", "b", "away")
		},
		"a spare replica": func(s *fixture) {
			s.App("solo", "2", "a")
			s.App("web", "2", "b", "away")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.nodes("a", "b")
			s.Node("away").Spec.Unschedulable = true
			arrange(s)
			assert.Equal(t, []string{"b"}, s.removed())
		})
	}
}

func TestScarceRoomIsSpentOnTheDearerNode(t *testing.T) {
	s := newFixture(t)
	s.Node("cheap")
	s.Node("dear").Labels[cluster.PoolLabel] = "large"
	s.HeldNode("x").Labels[cluster.PoolLabel] = "large"
	s.HeldNode("y")
	s.App("one", "3", "cheap", "x")
	s.App("two", "1500m", "dear", "dear")
	s.Pod("fill", "1", "y")
	s.settings.Pools = []settings.Pool{{Name: "general", HourlyPrice: 1}, {Name: "large", HourlyPrice: 1.8}}

	assert.Equal(t, []string{"dear"}, s.removed(), "although it frees less for each pod")
}

func TestAnEarlierMoveIsAmendedInsteadOfMadeTwice(t *testing.T) {
	arrange := func() (*fixture, ct.App) {
		s := newFixture(t)
		s.nodes("n1", "n2")
		// The forecast leaves the room of a tainted node out, so it expects n2 to stay.
		s.HeldNode("n3").Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
		s.Node("away").Spec.Unschedulable = true
		tolerates := func(spec *corev1.PodSpec) {
			spec.Tolerations = []corev1.Toleration{{Key: "team", Operator: corev1.TolerationOpExists}}
		}
		s.App("api", "1", "n2", "n2").With(tolerates)
		return s, s.App("web", "1", "n1", "away").With(tolerates)
	}
	s, _ := arrange()
	straight := ebbv1.Move{Pod: "default/web-0", To: "n3"}
	require.Equal(t, []string{"n1", "n2"}, s.removed())
	assert.Equal(t, []ebbv1.Move{straight}, s.plan().Steps[0].Moves)
	assert.Len(t, s.plan().Steps[1].Moves, 2)
	first, err := explain.Why(s.view(), "n1")
	require.NoError(t, err)
	assert.Equal(t, straight, first.Pods[0].Move)
	second, err := explain.Why(s.view(), "n2")
	require.NoError(t, err)
	assert.Len(t, second.Pods, 2)

	s, web := arrange()
	web.With(ct.Apart(web.Selector(), corev1.LabelHostname))
	assert.Equal(t, "Pod default/web-0, which this plan moves here, would have to move a second time.", s.verdictOn("n2").Reasons[0].Message)
}

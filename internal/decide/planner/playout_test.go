package planner_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// sidecar does to a cluster what the real one would, with every replacement
// landing where it is sent. Like an informer, it replaces objects and edits none.
type sidecar struct {
	t         testing.TB
	cluster   *cluster.Cluster
	steered   bool
	workspace simulator.Workspace
}

// lingering is how many emptied nodes await their deletion.
const lingering = 4

func (s *sidecar) view() *decide.View {
	input, err := decide.InputFrom(s.cluster, cluster.DefaultNamespace, nil, ct.Now)
	require.NoError(s.t, err)
	input.Steered, input.Workspace = s.steered, &s.workspace
	return decide.NewView(input)
}

func (s *sidecar) steps() []ebbv1.Step {
	steps, err := stepsOf(s.view())
	require.NoError(s.t, err)
	return steps
}

func edited[T interface {
	comparable
	DeepCopy() T
}](all []T, object T, edit func(T)) []T {
	all = slices.Clone(all)
	i := slices.Index(all, object)
	all[i] = object.DeepCopy()
	edit(all[i])
	return all
}

func (s *sidecar) editNode(name string, edit func(*corev1.Node)) {
	objects := s.cluster.Objects
	objects.Nodes = edited(objects.Nodes, s.cluster.Node(name), edit)
	s.cluster = cluster.New(objects)
}

func (s *sidecar) claim(step ebbv1.Step) {
	claim := marks.Claim{Namespace: cluster.DefaultNamespace, By: step.By, Pool: step.Pool, Planned: map[string]string{}}
	for _, move := range step.Moves {
		if claim.Planned[move.Pod] = move.To; move.From != "" {
			claim.Displaced = append(claim.Displaced, move.Pod)
		}
	}
	s.editNode(step.Node, func(n *corev1.Node) {
		claim.Take(n, ct.Now)
		marks.SetTaint(n, marks.CordonTaint, true)
	})
}

// drain returns the moves that it made.
func (s *sidecar) drain(node string) (moves []ebbv1.Move) {
	for {
		view := s.view()
		claimed := view.Node(node)
		rest, stuck, err := restOf(view, claimed)
		require.NoError(s.t, err)
		require.Empty(s.t, stuck, "the drain of %s would be undone", node)
		if len(rest) == 0 {
			s.editNode(node, func(n *corev1.Node) { claimed.Claim.Enter(n, ebbv1.Waiting, ct.Now) })
			return moves
		}
		move, objects := rest[0].Public(), s.cluster.Objects
		objects.Pods = edited(objects.Pods, rest[0].Pod, func(p *corev1.Pod) {
			marks.GatePod(p, cluster.DefaultNamespace, marks.Steered{To: move.To})
			p.Spec.NodeName, p.Spec.SchedulingGates = move.To, nil
		})
		s.cluster, moves = cluster.New(objects), append(moves, move)
	}
}

func (s *sidecar) delete(node string) {
	objects := s.cluster.Objects
	objects.Nodes = slices.DeleteFunc(slices.Clone(objects.Nodes), func(n *corev1.Node) bool { return n.Name == node })
	objects.Pods = slices.DeleteFunc(slices.Clone(objects.Pods), func(p *corev1.Pod) bool { return p.Spec.NodeName == node })
	s.cluster = cluster.New(objects)
}

// settle takes the first step of one plan after another, and returns the steps as they happened.
func (s *sidecar) settle() (done []ebbv1.Step) {
	for steps := s.steps(); len(steps) > 0; steps = s.steps() {
		s.claim(steps[0])
		done = append(done, ebbv1.Step{Node: steps[0].Node, Moves: s.drain(steps[0].Node)})
		if len(done) > lingering {
			s.delete(done[len(done)-lingering-1].Node)
		}
	}
	return done
}

func movedPods(steps []ebbv1.Step) (pods []string) {
	for _, step := range steps {
		for _, move := range step.Moves {
			pods = append(pods, move.Pod)
		}
	}
	return pods
}

func requireSingleMoves(t *testing.T, steps []ebbv1.Step) {
	t.Helper()
	pods := slices.Sorted(slices.Values(movedPods(steps)))
	require.Equal(t, slices.Compact(slices.Clone(pods)), pods, "no pod moves twice")
}

func TestASteeredPlanComesTrueOneDrainAtATime(t *testing.T) {
	t.Parallel()
	for _, family := range []ct.Family{ct.Uniform, ct.Mixed} {
		t.Run(string(family), func(t *testing.T) {
			t.Parallel()
			s := &sidecar{t: t, cluster: ct.Large(family, 60, 1).Cluster(), steered: true}
			promised := s.steps()
			require.GreaterOrEqual(t, len(promised), 20, "a third of the cluster is spare")
			requireSingleMoves(t, promised)

			done := s.settle()

			assert.GreaterOrEqual(t, float64(len(done)), 0.95*float64(len(promised)))
			assert.InEpsilon(t, len(movedPods(promised)), len(movedPods(done)), 0.1)
			assert.Equal(t, promised[0].Moves, done[0].Moves, "a drain keeps to its step")
		})
	}
}

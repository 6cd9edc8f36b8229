package planner_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/simulator"
)

const seeds = 150

func randomFixture(t *testing.T, seed uint64, steering bool) *fixture {
	s := newFixture(t)
	s.Builder, s.settings.Steering = ct.Random(seed), steering
	return s
}

// replay carries a step out on the objects themselves. Every move is put to a
// newly built scheduler, so nothing that the planner keeps between moves is trusted.
func (s *fixture) replay(step ebbv1.Step) {
	t := s.t
	marks.Cordon(s.Cluster().Node(step.Node))
	for _, move := range step.Moves {
		c := s.Cluster()
		pod, to := c.PodOn(cmp.Or(move.From, step.Node), move.Pod), c.Node(move.To)
		require.NotNil(t, pod, "%s is not where step %s has it", move.Pod, step.Node)
		require.Empty(t, pod.Labels[ct.Pinned], "%s is held", move.Pod)
		require.True(t, cluster.IsNodeReady(to))

		others := s.Pods
		if !move.ReplacementFirst {
			others = slices.DeleteFunc(slices.Clone(others), func(p *corev1.Pod) bool { return p == pod })
		}
		scheduler, err := simulator.New(simulator.Objects{
			Nodes: s.Nodes, Pods: others, PersistentVolumes: s.PersistentVolumes, PersistentVolumeClaims: s.PersistentVolumeClaims,
		})
		require.NoError(t, err)
		unbound := pod.DeepCopy()
		unbound.Spec.NodeName = ""
		require.Nil(t, scheduler.Try(unbound).Refusal(scheduler.Node(move.To)), "%s to %s", move.Pod, move.To)
		pod.Spec.NodeName = move.To
	}
	require.False(t, slices.ContainsFunc(s.Cluster().PodsOn(step.Node), cluster.MustMove), "%s is not empty", step.Node)
}

func (s *fixture) poolsInService() map[string]bool {
	pools := map[string]bool{}
	for _, node := range s.Nodes {
		if cluster.IsNodeReady(node) && !node.Spec.Unschedulable {
			pools[node.Labels[cluster.PoolLabel]] = true
		}
	}
	return pools
}

func TestEveryMovePassesTheFiltersAndNoHeldPodMoves(t *testing.T) {
	eachWay(t, func(t *testing.T, steering bool) {
		var total ebbv1.Summary
		for seed := range uint64(seeds) {
			s := randomFixture(t, seed, steering)
			plan, pools := s.plan(), s.poolsInService()
			total.Moves, total.Held, total.Needed = total.Moves+plan.Summary.Moves, total.Held+plan.Summary.Held, total.Needed+plan.Summary.Needed
			t.Logf("seed %d", seed)

			if steering {
				requireSingleMoves(t, plan.Steps)
			}
			for _, step := range plan.Steps {
				s.replay(step)
			}
			require.Equal(t, pools, s.poolsInService(), "every pool keeps a node")
			for _, node := range plan.Nodes {
				require.Equal(t, node.Verdict == ebbv1.Remove, len(node.Reasons) == 0, "%+v", node)
			}
		}
		assert.Greater(t, min(total.Moves, total.Held, total.Needed), seeds/2, "the clusters should exercise every verdict: %+v", total)
	})
}

func TestEveryMoveThatMakesRoomPassesTheFilters(t *testing.T) {
	t.Parallel()
	displaced := 0
	for seed := range uint64(seeds / 5) {
		s := newFixture(t)
		s.Builder, s.settings.NodeOptimization.RolloutRoom = ct.Crowded(seed), false
		plan := s.plan()
		t.Logf("seed %d", seed)

		requireSingleMoves(t, plan.Steps)
		for _, step := range plan.Steps {
			s.replay(step)
			others := slices.DeleteFunc(step.Moves, func(move ebbv1.Move) bool { return move.From == "" })
			require.LessOrEqual(t, len(others), s.settings.NodeOptimization.MaxMovesToMakeRoom)
			displaced += len(others)
		}
		for _, node := range plan.Nodes {
			require.Equal(t, node.Verdict == ebbv1.Remove, len(node.Reasons) == 0, "%+v", node)
		}
	}
	assert.Greater(t, displaced, seeds/20, "the clusters should call for it")
}

func TestThePlanDependsOnNothingButItsInput(t *testing.T) {
	eachWay(t, func(t *testing.T, steering bool) {
		for seed := range uint64(seeds / 3) {
			s := randomFixture(t, seed, steering)
			plan := s.plan()
			require.Equal(t, ct.Random(seed).Objects, s.Objects, "seed %d: planning changed its input", seed)

			random := rand.New(rand.NewPCG(seed, 1))
			random.Shuffle(len(s.Pods), func(i, j int) { s.Pods[i], s.Pods[j] = s.Pods[j], s.Pods[i] })
			slices.Reverse(s.Nodes)
			require.Equal(t, plan, s.plan(), "seed %d", seed)

			steps, err := stepsOf(s.view())
			require.NoError(t, err)
			require.Equal(t, plan.Steps, steps, "seed %d: the sidecar's steps are the command's", seed)
		}
	})
}

func TestAPauseOnlyReplacesRemove(t *testing.T) {
	eachWay(t, func(t *testing.T, steering bool) {
		for seed := range uint64(seeds / 3) {
			s := randomFixture(t, seed, steering)
			running := s.plan()
			s.state.Paused = &ebbv1.Pause{}
			paused := s.plan()

			require.Empty(t, paused.Steps)
			require.Equal(t, running.Summary.Fixes, paused.Summary.Fixes, "seed %d", seed)
			for i, node := range running.Nodes {
				if node.Verdict == ebbv1.Remove {
					require.Equal(t, ebbv1.Paused, paused.Nodes[i].Reasons[0].Code, "seed %d", seed)
				} else {
					require.Equal(t, node, paused.Nodes[i], "seed %d", seed)
				}
			}
		}
	})
}

func TestAPlanExplainedOnTwoCoresIsRepeatable(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.Builder = ct.Large(ct.Mixed, 80, 2)

	plan := s.plan()

	require.Greater(t, plan.Summary.Needed, 32, "there should be more than one batch to explain")
	assert.Equal(t, plan, s.plan())
	requireSingleMoves(t, plan.Steps)
	for _, node := range plan.Nodes {
		assert.Equal(t, node.Verdict == ebbv1.Remove, len(node.Reasons) == 0, node.Name)
	}
}

package act_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// awaitingJob has n1 closed, with a pod of web and the running pod of a Job.
func awaitingJob(t *testing.T) (*fixture, *corev1.Pod) {
	s := newFixture(t)
	s.App("web", "500m", "n1", "n2")
	export := s.App("export", "500m", "n1")
	s.Job(export)
	s.connect()
	plan, err := planner.Plan(s.view(), planner.Options{AfterJobs: true})
	require.NoError(t, err)
	require.Len(t, plan.AfterJobs, 1)
	require.NoError(t, s.executor.Start(t.Context(), s.view(), plan.AfterJobs[0]))
	require.Equal(t, ebbv1.AwaitingJobs, s.after(30*time.Minute))
	require.Empty(t, s.evictions)
	return s, export.Pods[0]
}

func TestANodeIsDrainedOnceItsJobHasEnded(t *testing.T) {
	s, job := awaitingJob(t)
	assert.Contains(t, s.said("n1"), "AwaitingJobs: Pod default/export-0 has not ended")

	job.Status.Phase = corev1.PodSucceeded

	assert.Equal(t, ebbv1.Draining, s.after(time.Second))
	assert.Equal(t, []string{"web-0"}, s.evicted())
}

func TestANodeThatAwaitsAJobComesBack(t *testing.T) {
	for cause, happen := range map[string]func(*fixture){
		"Its Jobs did not end within 1h":         func(s *fixture) { s.now = s.now.Add(30 * time.Minute) },
		"Pod default/big could run nowhere else": func(s *fixture) { s.Pod("filler", "3", "n2"); s.Pod("big", "2", "") },
		"Dry run is on":                          func(s *fixture) { s.settings.DryRun = true },
		"default/bare":                           func(s *fixture) { s.Pod("bare", "100m", "n1") },
	} {
		t.Run(cause, func(t *testing.T) {
			s, _ := awaitingJob(t)

			happen(s)

			require.Equal(t, inService, s.after(time.Second))
			assert.Contains(t, s.messages(ebbv1.EventUndone)[0], cause)
			assert.Empty(t, s.evictions)
		})
	}
}

func TestNoJobIsAwaitedOnANodeThatCouldNotGoAfterIt(t *testing.T) {
	for name, arrange := range map[string]func(*fixture){
		"no room":      func(s *fixture) { s.Pod("filler", "3800m", "n2") },
		"another hold": func(s *fixture) { s.Pod("bare", "100m", "n1") },
		"switched off": func(s *fixture) { s.settings.NodeOptimization.MaxWaitForJobs.Duration = 0 },
		"too young":    func(s *fixture) { s.Nodes[0].CreationTimestamp.Time = s.now },
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.Job(s.App("export", "500m", "n1"))
			arrange(s)
			s.connect()

			plan, err := planner.Plan(s.view(), planner.Options{AfterJobs: true})

			require.NoError(t, err)
			assert.Empty(t, plan.AfterJobs)
		})
	}
}

func TestANodeThatAwaitsAJobComesBackOnceItsRoomHasGone(t *testing.T) {
	s, _ := awaitingJob(t)
	s.Pod("filler", "3", "n2")

	require.Equal(t, ebbv1.AwaitingJobs, s.after(time.Second))

	assert.Equal(t, inService, s.after(s.settings.NodeOptimization.WaitBeforeRemoving.Duration+time.Second))
}

func TestANodeWhoseJobHasEndedWaitsLikeAnyOtherAndNotForEver(t *testing.T) {
	s, job := awaitingJob(t)
	broken := s.App("api", "100m", "n2", "n2")
	broken.Pods[1].Status.Conditions = nil
	owner, _ := cluster.ControllerOf(broken.Pods[0])
	require.NoError(t, s.guarded.UpdateState(t.Context(), func(stored *state.State) {
		stored.BackOffFrom("n9", state.BackOff{Disrupted: []marks.Disrupted{{Owner: owner, Ready: 2}}}, 2*time.Hour, s.now)
	}))
	job.Status.Phase = corev1.PodSucceeded

	require.Equal(t, ebbv1.AwaitingJobs, s.after(time.Second))
	assert.Contains(t, s.said("n1"), "has not recovered: pod default/api-1 is not Ready")

	assert.Equal(t, inService, s.after(time.Hour))
	assert.Empty(t, s.evictions)
}

package clusterapi_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	capi "github.com/ebb-autoscaler/ebb/internal/testing/clusterapitest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

// stopBetweenTheSteps leaves a Machine marked and the replica count as it was.
func (f *fixture) stopBetweenTheSteps(index int) {
	f.t.Helper()
	f.faults.Inject(conformance.OnWrite(2, conformance.LoseRequest))
	require.Error(f.t, f.delete(index))
	f.faults.Clear()
	require.Contains(f.t, f.annotations(index), capi.DeleteMachine)
}

func TestTheIntentIsRecordedBeforeTheCountFalls(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.stopBetweenTheSteps(2)
	assert.JSONEq(t, `{"replicas": 3, "generation": 1}`, f.annotations(2)[intentAnnotation])

	pool := f.pool()
	assert.Equal(t, 4, pool.TargetSize)
	assert.Equal(t, pools.InstanceRunning, pool.Instances[2].State, "the deletion must be tried again")
	assert.Zero(t, pool.Deletion)
}

func TestDeletionsNeedNotWaitForEachOther(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	require.NoError(t, f.delete(3))
	pool := f.pool()
	assert.Equal(t, pools.InstanceDeleting, pool.Instances[3].State)
	assert.Zero(t, pool.Deletion)

	require.NoError(t, f.delete(2, 2))
	f.BeginDeleting(f.nodes[3].Name)
	require.NoError(t, f.delete(3, 2, 1))
	f.requireOutcome(1, 0)
}

func TestDeletionStopsAtTheMinimum(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	require.ErrorIs(t, f.delete(0, 1, 2, 3), pools.ErrOutOfBounds)
	require.NoError(t, f.backend.SetMinimum(t.Context(), general, 0))
	require.NoError(t, f.delete(0, 1, 2, 3))
	f.requireOutcome(0)
}

func TestAnAbandonedMarkDoesNotCompete(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.stopBetweenTheSteps(1)
	require.NoError(t, f.delete(2))
	f.requireOutcome(3, 0, 1, 3)
	assert.Empty(t, f.annotations(1))
}

func TestARepeatHeedsWhatHappenedMeanwhile(t *testing.T) {
	t.Run("the pool grew before the second step", func(t *testing.T) {
		f := newFixture(t, capi.MachineDeployment)
		f.stopBetweenTheSteps(2)
		require.NoError(t, f.backend.IncreaseSize(t.Context(), general, 2))
		f.Settle()
		require.NoError(t, f.delete(2))
		f.requireOutcome(5, 0, 1, 3)
	})
	t.Run("the pool grew after the second step", func(t *testing.T) {
		f := newFixture(t, capi.MachineSet)
		require.NoError(t, f.delete(2))
		f.BeginDeleting(f.nodes[2].Name)
		require.NoError(t, f.backend.IncreaseSize(t.Context(), general, 1))
		require.NoError(t, f.delete(2))
		f.requireOutcome(4, 0, 1, 3)
	})
	t.Run("someone put the count back", func(t *testing.T) {
		f := newFixture(t, capi.MachineDeployment)
		require.NoError(t, f.delete(2))
		f.Patch(capi.MachineDeployment, general, "spec: {replicas: 4}")
		assert.Equal(t, pools.InstanceRunning, f.pool().Instances[2].State)
		require.NoError(t, f.delete(2))
		f.requireOutcome(3, 0, 1, 3)
	})
	t.Run("someone took the mark off", func(t *testing.T) {
		f := newFixture(t, capi.MachineDeployment)
		f.stopBetweenTheSteps(2)
		f.Patch(capi.Machine, f.nodes[2].Name, "metadata: {annotations: {"+capi.DeleteMachine+": null}}")
		require.NoError(t, f.delete(2))
		f.requireOutcome(3, 0, 1, 3)
	})
	t.Run("another Machine went in its place", func(t *testing.T) {
		f := newFixture(t, capi.MachineDeployment)
		require.NoError(t, f.delete(2))
		f.BeginDeleting(f.nodes[0].Name)
		f.Settle()
		assert.Equal(t, pools.InstanceRunning, f.pool().Instances[1].State)

		require.ErrorContains(t, f.delete(2), "has shrunk already")
		f.requireOutcome(3, 1, 2, 3)
		assert.Empty(t, f.annotations(2))
	})
}

func TestAChangeBetweenTheStepsIsNotOverwritten(t *testing.T) {
	t.Run("a status update", func(t *testing.T) {
		f := newFixture(t, capi.MachineDeployment)
		f.before("/scale", func() { f.SetUpgrading(general, false) })
		require.NoError(t, f.delete(2))
		f.requireOutcome(3, 0, 1, 3)
	})
	t.Run("growth", func(t *testing.T) {
		f := newFixture(t, capi.MachineDeployment)
		f.before("/scale", func() {
			f.Patch(capi.MachineDeployment, general, "spec: {replicas: 7}")
			f.Settle()
		})
		require.NoError(t, f.delete(2))
		f.requireOutcome(6, 0, 1, 3)
	})
	t.Run("a rollout", func(t *testing.T) {
		f := newFixture(t, capi.MachineDeployment)
		f.before("/scale", func() { f.SetUpgrading(general, true) })
		require.ErrorContains(t, f.delete(2), "is rolling out")
		f.requireOutcome(4, 0, 1, 2, 3)
		assert.Empty(t, f.annotations(2))
	})
	t.Run("a provider that deletes a Machine as soon as it is marked", func(t *testing.T) {
		f := newFixture(t, capi.MachinePool)
		f.before("/scale", func() {
			f.BeginDeleting(f.nodes[2].Name)
			f.SetUpgrading(general, false)
		})
		require.NoError(t, f.delete(2))
		f.requireOutcome(3, 0, 1, 3)
	})
}

func TestARefusedSecondStepTakesOffOnlyEbbsMarks(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.Annotate(capi.Machine, f.nodes[2].Name, capi.DeleteMachine, "yes")
	f.faults.Inject(conformance.OnWrite(3, conformance.Deny))

	require.ErrorIs(t, f.delete(1, 2), pools.ErrDenied)
	assert.Empty(t, f.annotations(1))
	assert.Equal(t, map[string]string{capi.DeleteMachine: "yes"}, f.annotations(2))
}

func TestASecondStepInDoubtKeepsTheMark(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.intercept("/scale", 1, func(w http.ResponseWriter, _ *http.Request) bool {
		refuse(w, apierrors.NewTimeoutError("the request may yet be carried out", 0))
		return true
	})
	require.Error(t, f.delete(2))

	f.Patch(capi.MachineDeployment, general, "spec: {replicas: 3}", "scale")
	f.requireOutcome(3, 0, 1, 3)
}

// The client repeats a request by itself when a server error names a time to wait.
func TestTheClientsOwnRepeatChangesTheCountOnce(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	timeOutOnceDone := func() {
		f.intercept("/scale", 1, func(w http.ResponseWriter, r *http.Request) bool {
			f.server.ServeHTTP(httptest.NewRecorder(), r)
			w.Header().Set("Retry-After", "0")
			refuse(w, apierrors.NewTimeoutError("etcd was slow", 0))
			return true
		})
	}
	timeOutOnceDone()
	require.NoError(t, f.backend.IncreaseSize(t.Context(), general, 3))
	require.Equal(t, 7, f.State(general).TargetSize)
	timeOutOnceDone()
	require.NoError(t, f.backend.DecreaseTargetSize(t.Context(), general, -1))
	f.requireOutcome(6, 0, 1, 2, 3)
	timeOutOnceDone()
	require.NoError(t, f.delete(2))
	f.requireOutcome(5, 0, 1, 3)
}

func TestWithdrawalTakesWhatIsFurthestFromRunning(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.Patch(capi.Machine, f.nodes[1].Name, "status: null")
	f.Patch(capi.Machine, f.nodes[2].Name, "{spec: {providerID: null}, status: null}")
	require.NoError(t, f.backend.IncreaseSize(t.Context(), general, 1))

	require.NoError(t, f.backend.DecreaseTargetSize(t.Context(), general, -2))
	f.requireOutcome(3, 0, 1, 3)
	require.NoError(t, f.backend.DecreaseTargetSize(t.Context(), general, -1))
	f.requireOutcome(2, 0, 3)
}

func TestWithdrawalSparesANodeThatIsNotListed(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.Patch(capi.Machine, f.nodes[1].Name, "spec: {providerID: null}")
	require.ErrorIs(t, f.backend.DecreaseTargetSize(t.Context(), general, -1), pools.ErrOutOfBounds)
}

func TestAPlaceholderDoesNotNameTheNodeThatItBecame(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	placeholder := pools.Node{ProviderID: "clusterapi-pending://fleet/" + f.nodes[1].Name}
	require.ErrorIs(t, f.backend.DeleteNodes(t.Context(), general, []pools.Node{placeholder}), pools.ErrInvalid)
}

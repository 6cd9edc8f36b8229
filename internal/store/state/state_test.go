package state_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// storeWith stands on a fake clientset. The end-to-end tests use the store on a real API server.
func storeWith(stored string) (state.Store, *fake.Clientset) {
	client := fake.NewClientset(&corev1.ConfigMap{ObjectMeta: ct.Meta("ebb", cluster.StateConfigMap), Data: map[string]string{"state.json": stored}})
	return state.Store{Client: client, Namespace: "ebb"}, client
}

// This is format version 1. Every later release has to read it.
const storedState = `{
  "version": 1,
  "paused": {"since": "2026-03-02T12:00:00Z", "cause": "release day"},
  "pools": {"general": {
    "enabled": false,
    "paused": {"since": "2026-03-02T12:00:00Z", "cause": "bought back"},
    "lowering": {"backendOriginal": 5, "configured": 0, "reported": 4, "floor": 2, "requested": 2, "requestedAt": "2026-03-02T12:00:00Z", "applied": 3, "lowest": 2, "highest": 3},
    "loweringBarred": {"until": "2026-03-03T12:00:00Z", "cause": "put back"},
    "expiredHandOvers": 1, "lastRemoval": "2026-03-02T11:00:00Z", "buyBacks": ["2026-03-02T10:00:00Z"]
  }},
  "backOffs": {"n1": {"until": "2026-03-02T13:00:00Z", "attempts": 2, "cause": "uncordoned", "claimedAt": "2026-03-02T11:00:00Z"}},
  "lastScaleUp": "2026-03-02T09:00:00Z",
  "lastFailedDeletion": "2026-03-02T08:00:00Z"
}`

func TestStoredStateOpensWhole(t *testing.T) {
	store, _ := storeWith(storedState)
	stored, err := store.Get(t.Context())
	require.NoError(t, err)
	read, err := json.Marshal(stored)
	require.NoError(t, err)
	assert.JSONEq(t, storedState, string(read))
}

func TestANewerEbbsStateIsLeftAlone(t *testing.T) {
	const stored = `{"version": 2, "pools": []}`
	store, client := storeWith(stored)

	_, err := store.Update(t.Context(), (*state.State).Resume)

	require.ErrorContains(t, err, "format version 2")
	after, err := client.CoreV1().ConfigMaps("ebb").Get(t.Context(), cluster.StateConfigMap, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"state.json": stored}, after.Data)
}

func TestAnEditIsMadeAgainAfterAConflict(t *testing.T) {
	store, client := storeWith("")
	conflicts := 2
	client.PrependReactor("update", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		conflicts--
		return conflicts >= 0, nil, apierrors.NewConflict(corev1.Resource("configmaps"), cluster.StateConfigMap, assert.AnError)
	})

	written, err := store.Update(t.Context(), func(s *state.State) { s.EditPool("general", func(p *state.Pool) { p.ExpiredHandOvers++ }) })

	require.NoError(t, err)
	read, err := state.Read(written)
	require.NoError(t, err)
	assert.Equal(t, 1, read.Pools["general"].ExpiredHandOvers)
}

func TestBackOffDoublesUpToADayAndIsForgotten(t *testing.T) {
	var s state.State
	var delays []time.Duration
	for range 4 {
		s.BackOffFrom("n1", state.BackOff{}, 5*time.Hour, ct.Now)
		delays = append(delays, s.BackOffs["n1"].Until.Sub(ct.Now)/time.Hour)
	}
	assert.Equal(t, []time.Duration{5, 10, 20, 24}, delays)

	s.BackOffFrom("n2", state.BackOff{}, time.Hour, ct.Now.Add(72*time.Hour))
	assert.NotContains(t, s.BackOffs, "n1")
}

func TestSwitchesOverrideTheSettingsAndKeepLoweredMinimums(t *testing.T) {
	s, err := state.Read(&corev1.ConfigMap{Data: map[string]string{"state.json": storedState}})
	require.NoError(t, err)
	on, off := settings.Pool{Name: "general", Enabled: new(true)}, settings.Pool{Name: "general", Enabled: new(false)}

	s.Resume()
	assert.Nil(t, s.Paused)
	assert.Nil(t, s.Pools["general"].Paused)
	assert.Empty(t, s.BackOffs)
	assert.False(t, s.IsPoolEnabled(on), "resuming is not enabling")

	s.SwitchPool("general", true)
	assert.True(t, s.IsPoolEnabled(off))
	assert.Equal(t, 5, s.Pools["general"].Lowering.BackendOriginal)
}

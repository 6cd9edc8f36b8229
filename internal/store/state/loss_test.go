package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func holding(stored string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: ct.Meta("ebb", cluster.StateConfigMap), Data: map[string]string{"state.json": stored}}
}

func TestTheFirstWriteAfterALossPutsTheStateBack(t *testing.T) {
	const deleted = "deleted"
	known := state.ReadIntact(holding(storedState))
	for source, arrange := range map[string]func(*state.Store){
		"memory": func(s *state.Store) {
			s.Memory = &state.Memory{}
			s.Memory.See(holding(storedState))
		},
		"status": func(s *state.Store) { require.NoError(t, s.Publish(t.Context(), state.Status{State: known.Lasting()})) },
	} {
		for stored, isKept := range map[string]bool{
			deleted: false, "": false, "{}": false, "null\n": false,
			`{"version": 1,,}`: true, `{"version": 1, "pools": 3}`: true, `{"version": 1, "replacement": {}}`: true,
		} {
			t.Run(source+"/"+stored, func(t *testing.T) {
				store, client := storeWith(stored)
				if stored == deleted {
					require.NoError(t, client.CoreV1().ConfigMaps("ebb").Delete(t.Context(), cluster.StateConfigMap, metav1.DeleteOptions{}))
				}
				arrange(&store)

				written, err := store.Update(t.Context(), func(s *state.State) { s.LastScaleUp = ct.Now })

				require.NoError(t, err)
				after := state.ReadIntact(written)
				assert.Equal(t, known.Lasting(), after.Lasting())
				assert.Equal(t, ct.Now, after.LastScaleUp)
				assert.Contains(t, after.Lost.Cause, "`ebb resume`")
				assert.Equal(t, isKept, written.Data["state.json.damaged"] == stored && stored != "")
			})
		}
	}
}

func TestAStateWithNoCopyIsLostOnlyIfSomethingShowsIt(t *testing.T) {
	for name, test := range map[string]struct {
		stored string
		logged ebbv1.EventKind
		isLost bool
	}{
		"a new installation": {"", ebbv1.EventLeading, false},
		"a lowered minimum":  {"", ebbv1.EventMinimumLowered, true},
		"a pause":            {"", ebbv1.EventPaused, true},
		"damage":             {`{"version": 1, "paused": tr`, ebbv1.EventLeading, true},
	} {
		store, client := storeWith(test.stored)
		require.NoError(t, journal.Append(t.Context(), client, "ebb", ebbv1.Event{Kind: test.logged}))

		written, err := store.Update(t.Context(), func(*state.State) {})

		require.NoError(t, err, name)
		after := state.ReadIntact(written)
		assert.Equal(t, test.isLost, after.IsStopped(), name)
		assert.Equal(t, test.isLost, after.Lost != nil, name)
		after.Resume()
		assert.Nil(t, after.Lost, name)
	}
}

func TestMemoryKeepsTheNewestIntactState(t *testing.T) {
	older, newer := holding(`{"version": 1}`), holding(storedState)
	older.ResourceVersion, newer.ResourceVersion = "9", "10"
	var memory state.Memory

	for _, intact := range []*corev1.ConfigMap{newer, older} {
		assert.Same(t, intact, memory.See(intact))
	}

	assert.Same(t, newer, memory.See(holding("{")))
	assert.Same(t, newer, memory.See(nil))
}

func TestADamagedStatusCountsAsNone(t *testing.T) {
	configMap := &corev1.ConfigMap{Data: map[string]string{"status.json": `{"version": 1,`}}
	status, err := state.ReadStatus(configMap)
	require.NoError(t, err)
	assert.Nil(t, status)
	require.ErrorContains(t, state.DamageToStatus(configMap), "unexpected end")

	configMap.Data["status.json"] = `{"version": 2}`
	_, err = state.ReadStatus(configMap)
	require.ErrorContains(t, err, "newer Ebb")
}

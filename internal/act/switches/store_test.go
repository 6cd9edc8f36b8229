package switches

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// The fake client has no versions, so the end-to-end tests cover writers that race.
func TestOverridesAreStoredLoggedAndCleared(t *testing.T) {
	store := Store{Client: fake.NewClientset(), Namespace: "ebb"}
	flip := func(change Change) error {
		_, err := store.Flip(t.Context(), change)
		return err
	}
	stored := func() *state.State {
		configMap, err := store.Client.CoreV1().ConfigMaps("ebb").Get(t.Context(), cluster.StateConfigMap, metav1.GetOptions{})
		require.NoError(t, err)
		s, err := state.Read(configMap)
		require.NoError(t, err)
		return s
	}
	wait, err := Override(settings.WaitBeforeRemoving, "600s")
	require.NoError(t, err)
	for _, change := range []Change{wait, Pool("a.b", false), NodeDeletion(true), Pause("", time.Now()), Resume()} {
		require.NoError(t, flip(change))
	}
	all := []ebbv1.Override{
		{Key: "deleteFixedPoolNodes", Value: "true", File: "false"},
		{Key: "nodeOptimization.waitBeforeRemoving", Value: "10m", File: "5m"},
		{Key: "pools.a.b.enabled", Value: "false", File: "true"},
	}
	assert.Equal(t, all, stored().Overrides(settings.Default()))

	require.EqualError(t, flip(Clear(all[0].Key, "pools.typo.enabled")), `nothing overrides "pools.typo.enabled"`)
	assert.Equal(t, all, stored().Overrides(settings.Default()))

	require.NoError(t, flip(Clear(all[0].Key, all[1].Key, all[2].Key)))
	assert.Empty(t, stored().Overrides(settings.Default()))
	log, err := journal.List(t.Context(), store.Client, "ebb")
	require.NoError(t, err)
	require.Len(t, log, 6)
	assert.Equal(t, ebbv1.EventOverrideCleared, log[0].Kind)
	assert.Equal(t, "The setting nodeOptimization.waitBeforeRemoving is now 10m, whatever the file says.", log[5].Message)
}

func TestASwitchThatWouldReachNothingIsCaught(t *testing.T) {
	store := Store{Client: fake.NewClientset(), Namespace: "ebb"}
	warnings, err := store.Flip(t.Context(), Pool("general", false))
	require.NoError(t, err)
	assert.Equal(t, []string{"no Ebb has run in namespace ebb. If yours is in another, pass --namespace."}, warnings)

	require.NoError(t, state.Store(store).Publish(t.Context(), state.Status{Pools: []state.PoolFacts{{Name: "general"}}}))
	_, err = store.Flip(t.Context(), Pool("generl", false))
	require.EqualError(t, err, `there is no pool "generl"; Ebb knows general`)
}

package switches

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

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

	require.NoError(t, state.Store{Client: store.Client, Namespace: "ebb"}.Publish(t.Context(), state.Status{Pools: []state.PoolFacts{{Name: "general"}}}))
	_, err = store.Flip(t.Context(), Pool("generl", false))
	require.EqualError(t, err, `there is no pool "generl"; Ebb knows general`)
}

func TestAPauseRecordsWhoMadeIt(t *testing.T) {
	for want, answer := range map[string]error{"ada": nil, "": assert.AnError} {
		client := fake.NewClientset()
		client.PrependReactor("create", "selfsubjectreviews", func(clienttesting.Action) (bool, runtime.Object, error) {
			review := &authenticationv1.SelfSubjectReview{}
			review.Status.UserInfo.Username = "ada"
			return true, review, answer
		})

		_, err := Store{Client: client, Namespace: "ebb"}.Flip(t.Context(), Pause("a sale", time.Now()))

		require.NoError(t, err)
		stored, err := state.Store{Client: client, Namespace: "ebb"}.Get(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, stored.Paused.By)
		log, err := journal.List(t.Context(), client, "ebb")
		require.NoError(t, err)
		assert.Contains(t, log[0].Message, want+". Claimed nodes go back in service. Reason: a sale")
	}
}

func TestAResumeThatFindsTheStateDamagedOnlyPutsItBack(t *testing.T) {
	store := Store{Namespace: "ebb", Client: fake.NewClientset(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ebb", Name: cluster.StateConfigMap}, Data: map[string]string{"state.json": `{"version": 1,,}`},
	})}
	isStopped := func() bool {
		stored, err := state.Store{Client: store.Client, Namespace: "ebb"}.Get(t.Context())
		require.NoError(t, err)
		return stored.IsStopped()
	}

	_, err := store.Flip(t.Context(), Resume())
	require.ErrorContains(t, err, "invalid character ','")
	require.ErrorContains(t, err, "run `ebb resume` again")
	assert.True(t, isStopped())

	_, err = store.Flip(t.Context(), Resume())
	require.NoError(t, err)
	assert.False(t, isStopped())
}

package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestAReleasedTicketAndRestartAreMigrated(t *testing.T) {
	const owner = `{"group":"apps","kind":"ReplicaSet","namespace":"shop","name":"web"}`
	store, _ := storeWith(`{"version":1,
			"steering":{"misses":2,"ticket":{"replaces":"u1","owner":` + owner + `,"to":"n2","expires":"2026-03-02T12:00:00Z","stamp":"s"}},
			"restart":{"pod":"shop/web-0","uid":"u2","owner":` + owner + `,"workload":` + owner + `,"since":"2026-03-02T12:00:00Z","ready":3,"misfits":2}}`)
	web := cluster.Ref{Group: "apps", Kind: "ReplicaSet", Namespace: "shop", Name: "web"}

	stored, err := store.Get(t.Context())

	require.NoError(t, err)
	assert.Equal(t, state.Steering{Misses: 2, Tickets: []state.Ticket{{Replaces: "u1", Owner: web, To: "n2", Expires: ct.Now, Stamp: "s"}}}, stored.Steering)
	assert.Equal(t, &state.Restart{
		Move: marks.Move{Namespace: "shop", Name: "web-0", UID: "u2", Phase: marks.Evicting, Owner: &web, Ready: 3}, Workload: web, Since: ct.Now, WrongSize: 2,
	}, stored.Restart)

	_, err = store.Update(t.Context(), func(s *state.State) { s.Steering.End(s.Steering.Tickets[0]) })
	require.NoError(t, err)
	stored, err = store.Get(t.Context())
	require.NoError(t, err)
	assert.Empty(t, stored.Steering.Tickets, "one that has ended does not come back")
}

package kit_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

func TestAPanicCancelsTheOtherRepeats(t *testing.T) {
	err := kit.Repeat(t.Context(), 3, func(ctx context.Context, i int) error {
		if i == 1 {
			panic("a bug")
		}
		<-ctx.Done()
		return ctx.Err()
	})
	require.EqualError(t, err, "panic: a bug")
}

func TestAReadWhereEveryGroupFails(t *testing.T) {
	groups := []pools.ID{"a", "b"}
	id := func(group pools.ID) pools.ID { return group }
	deny := func(pools.ID) (pools.Pool, error) { return pools.Pool{}, pools.ErrDenied }

	_, err := kit.ReadEach(t.Context(), groups, id, deny)
	require.EqualError(t, err, `pool "a": permission denied; pool "b": permission denied`)
	_, err = kit.ReadPools(t.Context(), groups, id, deny)
	require.ErrorIs(t, err, pools.ErrDenied)
}

func TestSelectLive(t *testing.T) {
	machines := []pools.Instance{{ID: "live"}, {ID: "going", State: pools.InstanceDeleting}, {ID: ""}}
	self := func(m pools.Instance) pools.Instance { return m }

	live, err := kit.SelectLive("general", []pools.Node{{ProviderID: "live"}, {ProviderID: "going"}, {ProviderID: "live"}}, machines, self)
	require.NoError(t, err)
	assert.Equal(t, machines[:1], live)

	for _, providerID := range []string{"foreign", ""} {
		_, err := kit.SelectLive("general", []pools.Node{{ProviderID: "live"}, {ProviderID: providerID}}, machines, self)
		require.ErrorIs(t, err, pools.ErrInvalid)
	}
}

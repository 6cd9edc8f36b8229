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

func TestParseBounds(t *testing.T) {
	parse := func(minimum, maximum string) (kit.Bounds, error) {
		return kit.ParseBounds(kit.Size{Name: "min", Text: minimum}, kit.Size{Name: "max", Text: maximum})
	}
	bounds, err := parse("3", "3")
	require.NoError(t, err)
	assert.Equal(t, kit.Bounds{Min: 3, Max: 3}, bounds)

	for texts, want := range map[[2]string]string{
		{"", "3"}:    "min is missing",
		{"-1", "3"}:  `min is "-1", not a number of machines`,
		{"0", "ten"}: `max is "ten", not a number of machines`,
		{"4", "3"}:   "the minimum, 4, is above the maximum, 3",
	} {
		_, err := parse(texts[0], texts[1])
		assert.EqualError(t, err, want)
	}
}

//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
	"github.com/ebb-autoscaler/ebb/pools/wire"
)

func TestTheExpanderGrowsTheCheaperPool(t *testing.T) {
	t.Parallel()
	prices := func(cheap, dear string) rig.Settings {
		return rig.Settings(fmt.Sprintf(`
nodeOptimization: {enabled: false}
pools: [{name: %s, hourlyPrice: 0.1}, {name: %s, hourlyPrice: 0.2}]`, cheap, dear))
	}
	c := newCluster(t, rig.Pool{Name: "east", Size: 1}, rig.Pool{Name: "west", Size: 1})
	c.anchor("east-0")
	c.anchor("west-0")

	address, err := c.ReserveAddress(t.Context())
	require.NoError(t, err)
	files := wiretest.NewAuthority(t).Issue(t, t.TempDir())
	c.ebb = c.startEbbWith(rig.EbbOptions{
		Settings: c.settings(prices("west", "east")),
		Flags:    []string{"--expander-address=" + address, "--expander-tls-cert=" + files.Cert, "--expander-tls-key=" + files.Key},
	})
	options := addsOnly
	options.Expander = rig.Expander{Address: address, CAFile: files.CA}
	c.startAutoscaler(options)

	// Each of these pods needs a node of its own, and the pools differ only in price.
	poolFor := func(app string) string {
		return c.node(c.run(rig.App{Name: app, MilliCPU: 3500})).Labels[kwok.PoolLabel]
	}
	assert.Equal(t, "west", poolFor("first"))

	c.reconfigure(prices("east", "west"))
	c.waitForNodePrice("east-0", 0.1)
	assert.Equal(t, "east", poolFor("second"))

	// An autoscaler whose expander fails picks at random, and could be right by luck.
	log, err := c.ebb.Log()
	require.NoError(t, err)
	assert.GreaterOrEqual(t, strings.Count(log, "Chose the cheapest way to grow"), 2)
	assert.Len(t, c.history.Subjects(rig.NodeAdded), 2)
}

// waitForNodePrice waits until the pricing RPC gives a node's price for an hour.
func (c *testCluster) waitForNodePrice(name string, want float64) {
	c.t.Helper()
	conn, err := c.ebb.Dial()
	require.NoError(c.t, err)
	defer func() { assert.NoError(c.t, conn.Close()) }()

	now := time.Now()
	request := wire.EncodeNodePrice(pools.Node{Name: name, ProviderID: c.node(name).Spec.ProviderID}, wire.Period{Start: now, End: now.Add(time.Hour)})
	c.waitFor(fmt.Sprint(name, " to cost ", want), func(ctx context.Context) error {
		reply, err := protos.NewCloudProviderClient(conn).PricingNodePrice(ctx, request)
		if err == nil && reply.GetPrice() != want {
			return fmt.Errorf("it costs %v", reply.GetPrice())
		}
		return err
	})
}

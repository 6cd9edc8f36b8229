//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const replacing rig.Settings = `
replacement: {enabled: true}
nodeOptimization: {rolloutRoom: false}
pools:
- {name: dear, hourlyPrice: 1}
- {name: cheap, hourlyPrice: 0.6}
- {name: cheaper, hourlyPrice: 0.5}
- {name: cheapest, hourlyPrice: 0.4}
`

// heavy needs a node for each replica.
var heavy = rig.App{Name: "heavy", MilliCPU: 3100}

// newDearCluster has an anchored node and two that could be replaced, and the other pools empty.
func newDearCluster(t *testing.T, emptyPools ...string) steeringCluster {
	t.Helper()
	pools := []rig.Pool{{Name: "dear", Size: 3, Min: 1}}
	for _, name := range emptyPools {
		pools = append(pools, rig.Pool{Name: name})
	}
	c := steeringCluster{testCluster: newCluster(t, pools...)}
	c.proxy = c.proxyForEbb()
	require.NoError(t, c.CreateDaemonSet(t.Context(), rig.App{Name: "agent", MilliCPU: 100}))
	c.anchor("dear-0")
	c.deploy(heavy, "dear-1", "dear-2")
	return c
}

func launchIn(pool string) rig.Match {
	return func(c rig.Call) bool {
		return c.Verb == "create" && c.Resource == "nodes" && strings.HasPrefix(c.Name, pool+"-")
	}
}

// waitForPools waits until the nodes are of these pools, and nothing is under way.
func (c *testCluster) waitForPools(want ...string) {
	c.t.Helper()
	c.waitFor(fmt.Sprint("unmarked nodes of the pools ", want), func(ctx context.Context) error {
		nodes, err := c.Nodes(ctx)
		var got []string
		for i := range nodes {
			pool, _, _ := strings.Cut(nodes[i].Name, "-")
			got = append(got, strings.Join(append([]string{pool}, rig.MarksOn(&nodes[i])...), " "))
		}
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("they are %q", got)
		}
		return err
	})
	c.waitForState(`"replacement"`, false)
}

func (c *testCluster) waitForSaving(hourly float64) {
	c.t.Helper()
	c.waitFor(fmt.Sprint("a saving of ", hourly), func(ctx context.Context) error {
		var report ebbv1.SavingsReport
		output, err := c.RunEbb(ctx, "savings", "-o", "json", "--kubeconfig="+c.Kubeconfig(rig.UserTest))
		if err == nil {
			err = json.Unmarshal([]byte(output), &report)
		}
		if err == nil && report.Rate.HourlyPrice != hourly {
			return fmt.Errorf("it is %+v", report.Rate)
		}
		return err
	})
}

func TestACheaperPoolGrowsFromZeroInPlaceOfDearNodes(t *testing.T) {
	t.Parallel()
	c := newDearCluster(t, "cheap")
	c.startSteering(replacing)
	c.startAutoscaler(rig.AutoscalerOptions{})

	c.waitForPools("cheap", "cheap", "dear")
	assert.Len(t, c.history.Subjects(rig.NodeAdded), 2)
	assert.Len(t, c.audit().Evictions(), 2)
	assert.Empty(t, c.history.Subjects(rig.PodUnschedulable))
	c.waitForSaving(0.8)

	c.bounceEbb()
	c.run(rig.App{Name: "late", MilliCPU: 3100, Pool: "dear", Annotations: map[string]string{rig.RemovalDisabled: "true"}})
	c.waitForSaving(0)
}

func TestTheNextTypeIsTriedAfterALaunchThatFailsOrHangs(t *testing.T) {
	t.Parallel()
	c := newDearCluster(t, "cheap", "cheaper", "cheapest")
	refused := c.proxy.Refuse(launchIn("cheapest"), http.StatusForbidden)
	c.proxy.Annotate(launchIn("cheaper"), rig.NeverReady, "true")
	c.startSteering(replacing, "replacement: {launchTimeout: 15s}")
	c.startAutoscaler(rig.AutoscalerOptions{})

	c.waitForPools("cheap", "cheap", "dear")
	assert.Equal(t, 1, refused.Hits())
	assert.Len(t, c.history.Subjects(rig.NodeAdded), 4)
	assert.Len(t, c.audit().Evictions(), 2)
	assert.Empty(t, c.history.Subjects(rig.PodUnschedulable))
}

func TestAMachineIsHandedOverIfItsNodesCannotGoAfterAKill(t *testing.T) {
	t.Parallel()
	c := newDearCluster(t, "cheap")
	c.startSteering(replacing, "dryRun: true")
	c.startAutoscaler(addsOnly) // Or it would take the empty machine away by itself.
	killed := make(chan error, 1)
	c.proxy.After(launchIn("cheap"), func(rig.Call, int) { killed <- c.ebb.Kill() })
	c.reconfigure(replacing)
	require.NoError(t, <-killed)
	for _, node := range []string{"dear-1", "dear-2"} {
		require.NoError(t, c.AnnotateNode(t.Context(), node, rig.RemovalDisabled, "true"))
	}
	require.NoError(t, c.ebb.Start())

	c.waitForState(`"replacement"`, false)
	added := c.history.Subjects(rig.NodeAdded)
	require.Len(t, added, 1)
	c.waitForStep(rig.HandedOver, added[0])
	assert.Empty(t, c.audit().Evictions())
}

func TestANodePoolsMachinesAreReplacedThroughNodeClaims(t *testing.T) {
	t.Parallel()
	c := steeringCluster{testCluster: newCluster(t)}
	c.proxy = c.proxyForEbb()
	karpenter := c.startKarpenter()
	for _, name := range []string{"old-0", "old-1", "old-2"} {
		karpenter.provision(name, "r6i.xlarge")
	}
	c.anchor("old-0")
	c.deploy(heavy, "old-1", "old-2")
	c.startSteering("replacement: {enabled: true}", "nodeOptimization: {rolloutRoom: false}")

	c.waitForPools("general", "general", "old")
	for _, name := range c.nodesOf(heavy) {
		// The NodePool rules out c6i.xlarge, and c6a.xlarge has no capacity.
		assert.Equal(t, "m6i.xlarge", c.node(name).Labels[corev1.LabelInstanceTypeStable])
		c.waitForNode(name, "Karpenter's to disrupt", func(node *corev1.Node) bool { return node.Annotations[doNotDisrupt] == "" })
	}
	assert.ElementsMatch(t, c.nodeNames(), karpenter.claimNames())
	assert.Len(t, c.audit().Evictions(), 2)
	assert.Empty(t, c.history.Subjects(rig.PodUnschedulable))
	c.waitForSaving(0.12)
}

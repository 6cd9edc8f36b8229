//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// expiredDrainTimeout ends a drain that is stuck. Tests set it once the drain
// has got that far, so a slow machine cannot cut one short.
const expiredDrainTimeout rig.Settings = "nodeOptimization: {drainTimeout: 1s}"

// subtest runs a subtest on the same control plane. Each builds on those before
// it, so a failure ends the test.
func (c *testCluster) subtest(name string, play func(*testing.T, *testCluster)) {
	c.t.Helper()
	passed := c.t.Run(name, func(t *testing.T) {
		scoped := *c
		scoped.t = t
		play(t, &scoped)
	})
	if !passed {
		c.t.FailNow()
	}
}

// startVerboseEbb starts an Ebb that logs each plan, for [testCluster.letEbbPlan].
func (c *testCluster) startVerboseEbb(pieces ...rig.Settings) {
	c.t.Helper()
	c.ebb = c.startEbbWith(rig.EbbOptions{Settings: c.settings(pieces...), Flags: []string{"--log-level=debug"}})
}

// letEbbPlan gives Ebb the chance to start a drain that it should not. The
// first plan may predate the call, and the third shows that the second was acted on.
func (c *testCluster) letEbbPlan() {
	c.t.Helper()
	const planned = `"msg":"Planned"`
	c.waitForOutput(c.ebb.Process, planned, c.countOutput(c.ebb.Process, planned)+3)
}

func (c *testCluster) countOutput(process *rig.Process, text string) int {
	c.t.Helper()
	log, err := process.Log()
	require.NoError(c.t, err)
	return strings.Count(log, text)
}

func (c *testCluster) waitForOutput(process *rig.Process, text string, times int) {
	c.t.Helper()
	c.waitFor(fmt.Sprintf("%s to write %s %d times", process.Name, text, times), func(context.Context) error {
		if count := c.countOutput(process, text); count < times {
			return fmt.Errorf("it has done so %d times", count)
		}
		return nil
	})
}

// reconfigureAndWait returns once the new settings, which must differ from the last, are in force.
func (c *testCluster) reconfigureAndWait(pieces ...rig.Settings) {
	c.t.Helper()
	const loaded = `"event":"SettingsLoaded"`
	before := c.countOutput(c.ebb.Process, loaded)
	c.reconfigure(pieces...)
	c.waitForOutput(c.ebb.Process, loaded, before+1)
}

// bounceEbb stops Ebb in good order, so that the next process gets the Lease at once.
func (c *testCluster) bounceEbb() {
	c.t.Helper()
	require.NoError(c.t, c.ebb.Stop())
	require.NoError(c.t, c.ebb.Start())
	require.NoError(c.t, c.ebb.WaitUntilServing(c.t.Context()))
}

func (c *testCluster) watchReadiness(app rig.App) *rig.Readiness {
	c.t.Helper()
	readiness, err := c.WatchReadiness(c.t.Context(), app)
	require.NoError(c.t, err)
	return readiness
}

func (c *testCluster) setCordon(name string, cordoned bool) {
	c.t.Helper()
	require.NoError(c.t, c.EditNode(c.t.Context(), name, func(node *corev1.Node) { node.Spec.Unschedulable = cordoned }))
}

// evictionsOf counts Ebb's evictions of an app's pods, their replacements included.
func (c *testCluster) evictionsOf(app rig.App) int {
	c.t.Helper()
	isApps := func(request rig.Request) bool { return strings.HasPrefix(request.Name, app.Name+"-") }
	return len(c.audit().By(rig.UserEbb).Evictions().Where(isApps))
}

// rollOut replaces the annotations in an app's pod template, which starts a rollout.
func (c *testCluster) rollOut(app rig.App, annotations map[string]string) {
	c.t.Helper()
	deployments := c.Client.AppsV1().Deployments(corev1.NamespaceDefault)
	require.NoError(c.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		deployment, err := deployments.Get(c.t.Context(), app.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		deployment.Spec.Template.Annotations = annotations
		_, err = deployments.Update(c.t.Context(), deployment, metav1.UpdateOptions{})
		return err
	}))
}

// manualAutoscaler makes the autoscaler's calls at the moment that a test chooses.
type manualAutoscaler struct {
	protos.CloudProviderClient
	c *testCluster
}

func (c *testCluster) manualAutoscaler() manualAutoscaler {
	c.t.Helper()
	conn, err := c.ebb.Dial()
	require.NoError(c.t, err)
	c.t.Cleanup(func() { assert.NoError(c.t, conn.Close()) })
	provider := protos.NewCloudProviderClient(conn)
	c.waitFor("Ebb to have read its back end", func(ctx context.Context) error {
		_, err := provider.NodeGroups(ctx, &protos.NodeGroupsRequest{})
		return err
	})
	return manualAutoscaler{provider, c}
}

// addNode grows a pool by one node, and returns its name.
func (a manualAutoscaler) addNode(pool string) (name string) {
	a.c.t.Helper()
	before := len(a.c.history.Subjects(rig.NodeAdded))
	_, err := a.NodeGroupIncreaseSize(a.c.t.Context(), &protos.NodeGroupIncreaseSizeRequest{Id: pool, Delta: 1})
	require.NoError(a.c.t, err)
	a.c.waitFor("a new node", func(context.Context) error {
		added := a.c.history.Subjects(rig.NodeAdded)
		if len(added) == before {
			return fmt.Errorf("only %q have been added", added)
		}
		name = added[before]
		return nil
	})
	return name
}

func (a manualAutoscaler) deleteNode(ctx context.Context, pool, name string) error {
	_, err := a.NodeGroupDeleteNodes(ctx, &protos.NodeGroupDeleteNodesRequest{
		Id: pool, Nodes: []*protos.ExternalGrpcNode{{Name: name, ProviderID: kwok.ProviderIDPrefix + name}},
	})
	return err
}

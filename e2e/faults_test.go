//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

const (
	// autoscalerDeadline is how long the autoscaler waits for any answer.
	autoscalerDeadline = 5 * time.Second

	unparsableSettings rig.Settings = "nodeOptimization: {enabled: ["
)

// reservePool takes the scale-ups that a test asks for. No pod can run in it,
// and it stays under its minimum, so the autoscaler deletes none of its nodes.
var reservePool = rig.Pool{Name: "reserve", Min: 10, Max: 10, Taints: []corev1.Taint{{Key: "reserve", Effect: corev1.TaintEffectNoSchedule}}}

func TestOneDrainOutlastsEveryFault(t *testing.T) {
	t.Parallel()
	faults := []func(*faultyDrain){
		func(d *faultyDrain) { d.refuseEvictions(http.StatusTooManyRequests) },
		func(d *faultyDrain) { d.refuseEvictions(http.StatusInternalServerError) },
		(*faultyDrain).hangBackend,
		(*faultyDrain).breakSettings,
		(*faultyDrain).restartAutoscaler,
		(*faultyDrain).restartAPIServer,
	}
	d := startFaultyDrain(t, 1+len(faults))
	d.waitForMoves(1)
	for i, fault := range faults {
		fault(d)
		d.waitForMoves(2 + i)
	}
	assert.Empty(t, d.history.Subjects(rig.NodeGivenBack))

	d.failDeletion()

	d.waitForRemovals(1)
	assert.Equal(t, []string{spare}, d.history.Subjects(rig.NodeRemoved))
	assert.Empty(t, d.history.Subjects(rig.PodUnschedulable))
	assert.Len(t, d.audit().Evictions(), 1+len(faults))
	assert.Empty(t, rig.MarksOn(d.node(anchored)))
}

func TestEbbDrainsWhereDeviceClaimsAreNotServed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 2})
	c.makeSpare(web)
	proxy := c.proxyForEbb()
	operators, err := c.StartProxy(t.Context(), rig.UserTest)
	require.NoError(t, err)
	isForDevices := func(call rig.Call) bool { return strings.HasPrefix(call.Path, "/apis/resource.k8s.io") }
	absent := proxy.Refuse(isForDevices, http.StatusNotFound)
	operators.Refuse(isForDevices, http.StatusNotFound)
	c.ebb = c.startEbbWith(rig.EbbOptions{Settings: c.settings("dryRun: true"), Flags: []string{proxy.Flag()}})

	plan, err := c.ebb.Plan(t.Context(), operators.Flag())
	require.NoError(t, err)
	assert.Equal(t, 1, plan.Summary.Remove)

	c.reconfigure()
	c.waitForStep(rig.HandedOver, spare)
	assert.Equal(t, []string{anchored, anchored}, c.nodesOf(web))
	assert.Positive(t, absent.Hits())
}

func (c *testCluster) proxyForEbb() *rig.Proxy {
	c.t.Helper()
	proxy, err := c.StartProxy(c.t.Context(), rig.UserEbb)
	require.NoError(c.t, err)
	return proxy
}

// faultyDrain is a drain of [stuckWeb]. Each fault unsticks it once, and so lets
// one more pod move. All the while a prober calls Ebb as the autoscaler does.
type faultyDrain struct {
	*testCluster
	proxy    *rig.Proxy
	provider providerCaller
	// probes counts the prober's rounds.
	probes atomic.Int64
}

const faultSettings rig.Settings = `
nodeOptimization: {backOff: 1s}
pools: [{name: reserve, enabled: false}]`

func startFaultyDrain(t *testing.T, pods int) *faultyDrain {
	t.Helper()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 2}, reservePool)
	app := stuckWeb
	app.MilliCPU = 2 * web.MilliCPU / int64(pods)
	c.anchor(anchored)
	c.deploy(app, slices.Repeat([]string{spare}, pods)...)
	d := &faultyDrain{testCluster: c, proxy: c.proxyForEbb()}
	c.ebb = c.startEbbWith(rig.EbbOptions{Settings: c.settings(faultSettings), Flags: []string{d.proxy.Flag(), "--lease-duration=4s"}})
	c.startAutoscaler(rig.AutoscalerOptions{})
	d.provider = c.callerOf(c.ebb)

	var prober sync.WaitGroup
	prober.Go(func() { wait.UntilWithContext(t.Context(), d.probe, 200*time.Millisecond) })
	t.Cleanup(prober.Wait)
	return d
}

func (d *faultyDrain) probe(ctx context.Context) {
	if _, err := d.provider.survey(ctx, anchored); ctx.Err() == nil {
		assert.NoError(d.t, err)
	}
	d.probes.Add(1)
}

// checkAnswers waits for the prober to have called during a fault, and asks for more nodes.
func (d *faultyDrain) checkAnswers(delta int32, want codes.Code) {
	d.t.Helper()
	enough := d.probes.Load() + 2
	d.waitFor("a whole round of the prober's", func(context.Context) error {
		if d.probes.Load() < enough {
			return errors.New("it has not ended")
		}
		return nil
	})
	err := d.provider.increase(d.t.Context(), reservePool.Name, delta)
	assert.Equal(d.t, want, status.Code(err), "the answer to a scale-up was %v", err)
}

func (d *faultyDrain) waitForMoves(count int) {
	d.t.Helper()
	d.waitFor(fmt.Sprint(count, " pods to move"), func(context.Context) error {
		nodes := d.nodesOf(stuckWeb)
		if moved := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return node != anchored }); len(moved) != count {
			return fmt.Errorf("the pods are on %q", nodes)
		}
		return nil
	})
}

// moveOnePod lets the drain go on, and waits until it has.
func (d *faultyDrain) moveOnePod() {
	d.t.Helper()
	evictions := len(d.audit().Evictions())
	d.unstick()
	d.waitForMoves(evictions + 1)
}

func (d *faultyDrain) waitForHits(fault *rig.Fault, count int) {
	d.t.Helper()
	d.waitFor(fmt.Sprint(count, " calls to meet the fault"), func(context.Context) error {
		if hits := fault.Hits(); hits < count {
			return fmt.Errorf("%d have", hits)
		}
		return nil
	})
}

func (d *faultyDrain) refuseEvictions(code int) {
	d.t.Log("Evictions return", code)
	fault := d.proxy.Refuse(rig.IsEviction, code)
	defer fault.Lift()
	before := d.nodesOf(stuckWeb)
	d.unstick()
	d.waitForHits(fault, 1)
	d.checkAnswers(1, codes.OK)
	assert.Equal(d.t, before, d.nodesOf(stuckWeb), "no pod should go in any other way")
}

func (d *faultyDrain) hangBackend() {
	d.t.Log("The back end hangs")
	fault := d.proxy.Hang(rig.From(rig.AgentBackend))
	defer fault.Lift()
	d.waitForHits(fault, 1)
	// Only a refusal can do without the back end.
	d.checkAnswers(100, codes.FailedPrecondition)
	require.ErrorContains(d.t, d.provider.increase(d.t.Context(), reservePool.Name, 1), "the back end has not answered yet",
		"Ebb should answer, with the cause, before the autoscaler gives up")
	d.moveOnePod()
}

func (d *faultyDrain) breakSettings() {
	d.t.Log("The settings go bad")
	require.NoError(d.t, d.ebb.WriteSettings(unparsableSettings))
	defer d.reconfigure(faultSettings)
	d.waitForOutput(d.ebb.Process, "The last good settings stay in force", 1)
	d.checkAnswers(1, codes.OK)
	d.moveOnePod()
}

func (d *faultyDrain) restartAutoscaler() {
	d.t.Log("The autoscaler restarts")
	require.NoError(d.t, d.autoscaler.Stop())
	require.NoError(d.t, d.autoscaler.Start())
	require.NoError(d.t, d.autoscaler.WaitForLoops(d.t.Context(), 1))
	d.checkAnswers(1, codes.OK)
	d.unstick()
}

func (d *faultyDrain) restartAPIServer() {
	d.t.Log("The API server restarts")
	const leaseLost = "No longer acting"
	losses := d.countOutput(d.ebb.Process, leaseLost)
	require.NoError(d.t, d.APIServer.Kill())
	d.waitForOutput(d.ebb.Process, leaseLost, losses+1)
	// The kwok back end keeps its machines in the API server.
	d.checkAnswers(1, codes.Internal)
	require.NoError(d.t, d.APIServer.Start())
	require.NoError(d.t, d.WaitForAPIServer(d.t.Context()))
	d.unstick()
}

// failDeletion makes the autoscaler give the node up for a while. Its uncordon lets no pod on, as Ebb's taint stays.
func (d *faultyDrain) failDeletion() {
	d.t.Log("The deletion fails")
	fault := d.proxy.Refuse(func(call rig.Call) bool { return call.Verb == "delete" && call.Resource == "nodes" }, http.StatusInternalServerError)
	defer fault.Lift()
	d.unstick()
	d.waitForState(`"lastFailedDeletion"`, true)
	d.checkAnswers(1, codes.OK)
	assert.Positive(d.t, fault.Hits())
}

// providerCaller calls an Ebb with the autoscaler's deadline.
type providerCaller struct{ client protos.CloudProviderClient }

func (c *testCluster) callerOf(ebb *rig.Ebb) providerCaller {
	c.t.Helper()
	conn, err := ebb.Dial()
	require.NoError(c.t, err)
	c.t.Cleanup(func() { assert.NoError(c.t, conn.Close()) })
	return providerCaller{protos.NewCloudProviderClient(conn)}
}

// providerAnswers are what the autoscaler learns in a loop.
type providerAnswers struct {
	groupMinimums, targets, nodeMinimums map[string]int32
}

// survey makes the calls of one loop, all within one deadline. An empty answer is an error.
func (p providerCaller) survey(ctx context.Context, nodes ...string) (providerAnswers, error) {
	ctx, cancel := context.WithTimeout(ctx, autoscalerDeadline)
	defer cancel()
	answers := providerAnswers{map[string]int32{}, map[string]int32{}, map[string]int32{}}
	_, refreshErr := p.client.Refresh(ctx, &protos.RefreshRequest{})
	groups, groupsErr := p.client.NodeGroups(ctx, &protos.NodeGroupsRequest{})
	errs := []error{refreshErr, groupsErr}
	if len(groups.GetNodeGroups()) == 0 {
		errs = append(errs, errors.New("there is no group"))
	}
	for _, group := range groups.GetNodeGroups() {
		target, err := p.client.NodeGroupTargetSize(ctx, &protos.NodeGroupTargetSizeRequest{Id: group.GetId()})
		answers.groupMinimums[group.GetId()], answers.targets[group.GetId()] = group.GetMinSize(), target.GetTargetSize()
		errs = append(errs, err)
	}
	for _, name := range nodes {
		node := &protos.ExternalGrpcNode{Name: name, ProviderID: kwok.ProviderIDPrefix + name}
		reply, err := p.client.NodeGroupForNode(ctx, &protos.NodeGroupForNodeRequest{Node: node})
		if err == nil && reply.GetNodeGroup().GetId() == "" {
			err = fmt.Errorf("node %s is in no group", name)
		}
		answers.nodeMinimums[name] = reply.GetNodeGroup().GetMinSize()
		errs = append(errs, err)
	}
	return answers, errors.Join(errs...)
}

func (p providerCaller) increase(ctx context.Context, group string, delta int32) error {
	ctx, cancel := context.WithTimeout(ctx, autoscalerDeadline)
	defer cancel()
	_, err := p.client.NodeGroupIncreaseSize(ctx, &protos.NodeGroupIncreaseSizeRequest{Id: group, Delta: delta})
	return err
}

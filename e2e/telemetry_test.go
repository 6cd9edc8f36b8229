//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/internal/testing/otlptest"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

func TestADrainShowsInSpansCallsAndMetrics(t *testing.T) {
	t.Parallel()
	receiver := otlptest.Start(t)
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 2, Max: 5})
	c.makeSpare(stuckWeb)
	memory := c.node(spare).Status.Allocatable.Memory().AsApproximateFloat64()
	settings := c.settings("pools: [{name: general, hourlyPrice: 0.25}]")
	c.ebb = c.startEbbWith(rig.EbbOptions{Settings: settings, Env: []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.GRPCEndpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_BSP_SCHEDULE_DELAY=100",
	}})

	// One process begins the drain, and another ends it.
	c.waitUntilMidDrain()
	c.waitForMetrics(c.ebb, "ebb_leader 1", `ebb_claimed_nodes{step="Draining"} 1`, `ebb_evictions_total{result="evicted"} 1`, `ebb_nodes{verdict="remove"} 1`)
	c.waitForTrace(receiver, "evict", "evict")
	c.bounceEbb()
	c.letDrainFinish()
	c.waitForStep(rig.HandedOver, spare)
	c.startAutoscaler(rig.AutoscalerOptions{})
	c.waitForRemovals(1)

	deletion := c.waitForTrace(receiver, "NodeGroupDeleteNodes", "NodeGroupDeleteNodes(backend DeleteNodes)")
	c.subtest("spans", func(t *testing.T, c *testCluster) {
		drain := c.waitForTrace(receiver, "drain", "drain(Draining(evict evict) Waiting HandingOver(backend SetMinimum backend Pools) HandedOver)")
		spans := receiver.Spans()
		assert.Subset(t, drain.Attributes, map[string]string{"k8s.node.name": spare, "ebb.outcome": "removed"})
		evictions := spans.Named("evict")
		assert.NotEqual(t, evictions[0].Resource["service.instance.id"], evictions[1].Resource["service.instance.id"])

		assert.Equal(t, []string{drain.ID}, deletion.Links)
		assert.Subset(t, spans.Children(deletion)[0].Attributes, map[string]string{"ebb.pool": "general", "ebb.nodes": spare})
		assert.NotEmpty(t, spans.Named("plan").With("ebb.plan.first_node", spare))
		letGo := spans.Named("NodeGroupForNode").With("ebb.altered", "NodeMinimum").With("ebb.nodes", spare)
		require.NotEmpty(t, letGo)
		assert.Subset(t, letGo[0].Attributes, map[string]string{"ebb.minimum.real": "1", "ebb.minimum.pool": "2", "ebb.minimum.reported": "1"})
		assert.Equal(t, 1, c.countOutput(c.ebb.Process, `"traceID":"`+deletion.TraceID))
	})

	c.subtest("ebb trace", func(t *testing.T, c *testCluster) {
		o := c.operator()
		listed := o.waitForCalls("change", "NodeGroupDeleteNodes")
		require.Len(t, listed, 1)
		assert.Equal(t, deletion.TraceID, listed[0].TraceID)
		polling := o.waitForCalls("polling", "Refresh")
		require.Len(t, polling, 1)
		assert.Greater(t, polling[0].Count, 1)
		assert.True(t, polling[0].First.Before(polling[0].Time))

		table := o.run("trace")
		t.Log("\n" + table)
		assert.Regexp(t, `NodeGroupForNode +OK .* general +`+spare+`: reported minimum 1, real 1, rest of the pool 2\n`, table)
		assert.Regexp(t, `NodeGroups +OK .* general +reported minimum 2, real 1\n`, table)
		assert.Regexp(t, `NodeGroupDeleteNodes +OK +1 .* general +target -1: `+spare, table)
	})

	page := c.waitForMetrics(c.ebb,
		`ebb_drains_total{outcome="removed"} 1`, `ebb_drains_total{outcome="undone"} 0`, `ebb_evictions_total{result="evicted"} 1`,
		"ebb_freed_cpu_cores_total 4", fmt.Sprint("ebb_freed_memory_bytes_total ", memory), "ebb_freed_hourly_price_total 0.25",
		`ebb_saving_hourly_price{pool="general"} 0.25`,
		`ebb_nodes{verdict="held"} 1`, `ebb_nodes{verdict="remove"} 0`, `ebb_node_reasons{code="NoController",verdict="held"} 1`,
		`ebb_pool_minimum_lowered_nodes{pool="general"} 1`, "ebb_oldest_claim_age_seconds 0",
		`ebb_rpcs_total{code="OK",method="NodeGroupDeleteNodes"} 1`, `ebb_rpc_duration_seconds_count{method="NodeGroupDeleteNodes"} 1`,
		"ebb_backend_failing 0", "ebb_settings_rejected 0", "ebb_dry_run 0", "ebb_paused 0")
	assert.NotContains(t, page, "_timestamp_seconds 0\n")
	c.subtest("promtool", func(_ *testing.T, c *testCluster) { c.runTool(page, "promtool", "check", "metrics") })

	c.subtest("grpcurl", func(t *testing.T, c *testCluster) {
		service := protos.CloudProvider_ServiceDesc.ServiceName
		assert.Contains(t, strings.Fields(c.runTool("", "grpcurl", "-plaintext", c.ebb.Address, "list")), service)
		assert.Contains(t, c.runTool("", "grpcurl", "-plaintext", c.ebb.Address, "list", service), service+".NodeGroupDeleteNodes")

		const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
		request := fmt.Sprintf(`{"node": {"name": %q, "providerID": %q}}`, anchored, kwok.ProviderIDPrefix+anchored)
		reply := c.runTool(request, "grpcurl", "-plaintext", "-H", "traceparent: 00-"+traceID+"-00f067aa0ba902b7-01", "-d", "@", c.ebb.Address, service+"/NodeGroupForNode")
		assert.Regexp(t, `"id": "general",\s+"minSize": 1,\s+"maxSize": 5`, reply)
		c.waitFor("the call to join its caller's trace", func(context.Context) error {
			if joined := receiver.Spans().Children(otlptest.Span{TraceID: traceID, ID: "00f067aa0ba902b7"}); len(joined) != 1 {
				return fmt.Errorf("it has the spans %v", joined)
			}
			return nil
		})
	})

	c.subtest("a standby with a bad endpoint", func(t *testing.T, c *testCluster) {
		c.ebb = c.startEbbWith(rig.EbbOptions{Settings: settings, User: rig.UserSecondEbb, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + strings.TrimPrefix(receiver.HTTPEndpoint, "http://")}})
		assert.Equal(t, 1, c.countOutput(c.ebb.Process, "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL"))
		waitForLine := c.operator().watchCalls()
		waitForLine("target -1: " + spare)
		require.Error(t, c.manualAutoscaler().deleteNode(t.Context(), "nope", anchored))
		waitForLine(anchored + `: unknown pool "nope"`)

		c.operator().run("pause")
		assert.NotContains(t, c.waitForMetrics(c.ebb, "ebb_leader 0", "ebb_paused 1"), "ebb_nodes")
		require.NoError(t, c.APIServer.Kill())
		assert.Equal(t, "ok\nok\n", c.get(c.ebb, "/healthz")+c.get(c.ebb, "/readyz"))
	})
}
